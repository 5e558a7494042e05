#!/usr/bin/env bash
# Runs a test program as the user `nobody`, with the usual limit on open files. 77 means skipped.
set -euo pipefail

as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
if [ "$(id -u)" != 0 ] || ! "${as_user[@]}" test -x "$1"; then
  echo "skipped: this is not root, or another user cannot reach $1"
  exit 77
fi
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
chown 65534 "$home"
ulimit -Sn 1024
"${as_user[@]}" env -C "$home" -u XDG_RUNTIME_DIR -u XDG_CACHE_HOME HOME="$home" "$@"
