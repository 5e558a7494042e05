"""The daemon and tessera-ctl: a wheel's own, else those on PATH."""

import json
import os
import subprocess
import sys
from typing import Any, NoReturn

from tessera import _c
from tessera._errors import Error, UnavailableError


def path_of(program: str) -> str:
    bundled = _c.NATIVE / "bin" / program
    return str(bundled) if bundled.exists() else program


def status(directory: _c.StrPath = "", owner: int | None = None) -> dict[str, Any]:
    """What `tessera-ctl status --json` prints. It starts no daemon."""
    command = [path_of("tessera-ctl"), "status", "--json"]
    if directory:
        command.append(f"--dir={os.fspath(directory)}")
    if owner is not None:
        command.append(f"--owner={owner}")
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except OSError as error:
        raise Error(f"tessera-ctl cannot be run: {error}") from error
    if done.returncode != 0:
        raise UnavailableError(os.fsdecode(done.stderr).strip())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def _become(program: str) -> NoReturn:
    os.execv(_c.NATIVE / "bin" / program, [program, *sys.argv[1:]])


def tesserad() -> NoReturn:
    _become("tesserad")


def tessera_ctl() -> NoReturn:
    _become("tessera-ctl")
