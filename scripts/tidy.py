"""Runs clang-tidy on the given sources, with the compile commands of build/.

Most of its time goes to the system's headers, so a target's sources are read together. Those that
such a batch complains of, perhaps only because two use one name, are then checked alone.
"""
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BATCH_SIZE = 12
# The compiler reports deprecations; clang would also report one inside GCC 12's std::stable_sort.
WARNINGS = ["error", "no-unknown-warning-option", "no-deprecated-declarations",
            "no-unused-command-line-argument"]
TIDY = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy",
        "--extra-arg=-fno-caret-diagnostics", *(f"--extra-arg=-W{name}" for name in WARNINGS)]


def tidy(*arguments: str) -> str:
    """Returns the complaints, or nothing."""
    run = subprocess.run([*TIDY, *arguments], capture_output=True, text=True)
    return f"{run.stdout}{run.stderr}exit status {run.returncode}\n" if run.returncode else ""


def check(flags: tuple[str, ...], files: list[str]) -> str:
    if len(files) < 2:
        return "".join(tidy("-p", "build", file) for file in files)
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as batch:
        for file in files:
            print(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)', file=batch)
        batch.flush()
        complaints = tidy(batch.name, "--", *flags)
    if not complaints:
        return ""
    named = re.findall(r"^(.*?):\d+:\d+: error", complaints, re.MULTILINE)
    alone = [file for file in files if file in named] or files
    return ("".join(check(flags, [file]) for file in alone) +
            check(flags, [file for file in files if file not in alone]))


def main() -> int:
    commands = {entry["file"]: entry["command"]
                for entry in json.loads(Path("build/compile_commands.json").read_text())}
    targets: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for file in (str(Path(name).absolute()) for name in sys.argv[1:]):
        if file in commands and file.endswith(".cc"):
            _, *flags, _, output, _, _ = shlex.split(commands[file])  # c++ ... -o OUTPUT -c FILE
            targets[output.partition(".dir/")[0], tuple(flags)].append(file)
        else:
            targets[file, ()].append(file)
    batches = [(flags, files[first:first + BATCH_SIZE]) for (_, flags), files in targets.items()
               for first in range(0, len(files), BATCH_SIZE)]
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for complaints in pool.map(check, *zip(*batches)):
            print(complaints, end="", flush=True)
            failed = failed or bool(complaints)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
