"""Measures what tessera.mujoco.install() changes for many processes that render one scene.

It compares the pictures with stock MuJoCo's first. Nothing else should use the GPU meanwhile.
"""

import argparse
import contextlib
import json
import logging
import math
import multiprocessing
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import numpy as np

import tessera.mujoco

os.environ.setdefault("MUJOCO_GL", "egl")
import mujoco  # noqa: E402

LEAST_DECIBELS = {"stock": 45, "shared": 45, "compressed": 30}
LATER_PROCESSES = 5
ROUNDS = 3


class FailOnFallback(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        sys.exit(record.getMessage())


def work(pipe: Connection, parents_end: Connection, mode: str, model: Any,
         options: argparse.Namespace) -> None:
    """Sends its time to a first frame and its pictures, and then a frame rate for each request."""
    parents_end.close()  # So that it ends with its parent.
    logging.getLogger("tessera").addHandler(FailOnFallback())
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)

    def render(camera: int | str) -> Any:
        renderer.update_scene(data, camera)
        return renderer.render()

    started = time.perf_counter()
    if mode != "stock":
        tessera.mujoco.install(compress=mode == "compressed")
    renderer = mujoco.Renderer(model, options.height, options.width)
    render(options.camera)
    pipe.send((time.perf_counter() - started, [render(camera) for camera in range(-1, model.ncam)]))
    while True:
        seconds, started, frames = pipe.recv(), time.perf_counter(), 0
        while time.perf_counter() < started + seconds:
            render(options.camera)
            frames += 1
        pipe.send(frames / (time.perf_counter() - started))


def decibels(pictures: list[Any], stock: list[Any]) -> float:
    """The PSNR of the worst camera."""
    error = max(np.mean(np.square(a.astype(np.float32) - b)) for a, b in zip(pictures, stock))
    return 10 * math.log10(255 ** 2 / max(float(error), 255 ** 2 / 1e10))


class Fleet:
    """Processes of one mode. The first of them starts their daemon, as a user's would."""

    def __init__(self, mode: str, model: Any, options: argparse.Namespace) -> None:
        self.mode = mode
        self._arguments = (mode, model, options)
        self.workers: list[tuple[BaseProcess, Connection]] = []

    def add(self, count: int) -> list[tuple[float, list[Any]]]:
        context = multiprocessing.get_context("fork")
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=work, args=(theirs, ours, *self._arguments))
            process.start()
            theirs.close()
            self.workers.append((process, ours))
        return [pipe.recv() for _, pipe in self.workers[len(self.workers) - count:]]

    def remove(self, count: int) -> None:
        leaving = [self.workers.pop()[0] for _ in range(count)]
        for process in leaving:
            process.kill()
        for process in leaving:
            process.join()

    def frames_per_second(self, seconds: float) -> float:
        for _, pipe in self.workers:
            pipe.send(seconds)
        return float(sum(pipe.recv() for _, pipe in self.workers))

    def daemon(self) -> list[int]:
        with contextlib.suppress(tessera.UnavailableError):
            return [tessera.status()["pid"]]
        return []

    def pids(self) -> list[int | None]:
        return [*(process.pid for process, _ in self.workers), *self.daemon()]


def is_running(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@contextlib.contextmanager
def fleet_of(mode: str, model: Any, options: argparse.Namespace) -> Iterator[Fleet]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TESSERA_DIR"] = folder
        fleet = Fleet(mode, model, options)
        try:
            yield fleet
        finally:
            fleet.remove(len(fleet.workers))
            for pid in fleet.daemon():
                os.kill(pid, signal.SIGTERM)
                while is_running(pid):
                    time.sleep(0.01)


def used_mib(pids: list[int | None]) -> float:
    """By NVIDIA's driver, on all GPUs. Else the processes' memory, which is a software driver's."""
    if shutil.which("nvidia-smi"):
        return sum(map(float, subprocess.check_output(
            ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]).split()))
    maps = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(map(int, re.findall(r"^Pss: +(\d+)", maps, re.MULTILINE))) / 1024


def check(mode: str, started: list[tuple[float, list[Any]]], stock: list[Any]) -> float:
    worst = min((decibels(pictures, stock) for _, pictures in started), default=math.inf)
    if worst < LEAST_DECIBELS[mode]:
        sys.exit(f"{mode}: a picture agrees with stock's to only {worst:.1f} dB")
    return worst


def measure(fleet: Fleet, stock: list[Any], options: argparse.Namespace) -> dict[str, Any]:
    idle = used_mib([])
    first = fleet.add(1)
    result: dict[str, Any] = {"decibels": check(fleet.mode, first, stock),
                              "first_context_ms": first[0][0] * 1000, "fleets": []}
    later = []
    for _ in range(LATER_PROCESSES):
        later += fleet.add(1)
        fleet.remove(1)
    check(fleet.mode, later, stock)
    result["later_context_ms"] = statistics.median(seconds for seconds, _ in later) * 1000
    for count in sorted(options.processes):
        check(fleet.mode, fleet.add(count - len(fleet.workers)), stock)
        rates = [fleet.frames_per_second(options.seconds / ROUNDS) for _ in range(ROUNDS)]
        result["fleets"].append({"processes": count, "mib": used_mib(fleet.pids()) - idle,
                                 "frames_per_second": statistics.median(rates),
                                 "slowest_round": min(rates), "fastest_round": max(rates)})
    return result


def show(mode: str, result: dict[str, Any]) -> None:
    print(f"{mode}: {result['decibels']:.1f} dB; a context and its first frame take "
          f"{result['first_context_ms']:.0f} ms, and {result['later_context_ms']:.0f} ms in a "
          "later process")
    for row in result["fleets"]:
        print("  {processes:3} processes {mib:7.0f} MiB {frames_per_second:9.1f} frames/s "
              "({slowest_round:.1f} to {fastest_round:.1f})".format(**row), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("scene", help="an MJCF file")
    parser.add_argument("--processes", type=int, nargs="+", default=[8], help="the fleets' sizes")
    parser.add_argument("--seconds", type=float, default=6, help="of rendering, for each fleet")
    parser.add_argument("--camera", default=-1, help="the one that is timed; -1 is the free one",
                        type=lambda name: int(name) if name.lstrip("-").isdigit() else name)
    parser.add_argument("--width", type=int, default=256, help="of the pictures")
    parser.add_argument("--height", type=int, default=256, help="of the pictures")
    parser.add_argument("--json", type=Path, help="also writes the results there")
    options = parser.parse_args()
    if min(options.processes) < 1 or options.seconds <= 0:
        parser.error("--processes and --seconds must be positive")

    model = mujoco.MjModel.from_xml_path(options.scene)
    memory = "GPU memory by nvidia-smi" if shutil.which("nvidia-smi") else "main memory (PSS)"
    print(f"MuJoCo {mujoco.__version__}, {model.ntex} textures of {model.ntexdata / 2**20:.0f} MiB."
          f" MiB are {memory}, with the daemon's. 100 dB stands for equal pictures.", flush=True)
    with fleet_of("stock", model, options) as fleet:
        stock = fleet.add(1)[0][1]
    results = {}
    for mode in LEAST_DECIBELS:
        with fleet_of(mode, model, options) as fleet:
            results[mode] = measure(fleet, stock, options)
        show(mode, results[mode])
    if options.json:
        options.json.write_text(json.dumps({"memory": memory, **results}, indent=2) + "\n")


if __name__ == "__main__":
    try:
        main()
    except EOFError:
        sys.exit("a process failed")
