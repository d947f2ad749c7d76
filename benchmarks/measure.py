"""Timing whole processes, and printing a ratio against its target."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Run(NamedTuple):
    seconds: float
    peak_bytes: int  # of the process and its children together
    output: str


def run(*command: object) -> Run:
    peak, ended = 0, threading.Event()

    def watch(process: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(min(0.1, 0.01 + (time.perf_counter() - started) / 10)):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        child = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True)
        threading.Thread(target=watch, args=(child,), daemon=True).start()
        output, _ = child.communicate()
        seconds = time.perf_counter() - started
        ended.set()
        if child.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()}")
    return Run(seconds, peak, output)


def bigcooc(*arguments: object) -> Run:
    return run(sys.executable, "-m", "bigcooc", *arguments)


def peer(*arguments: object) -> Run:
    return run(sys.executable, Path(__file__).with_name("peers.py"), *arguments)


def median(measure: Callable[[], float]) -> float:
    """The median of three calls' seconds, or one call's where that takes a minute or more."""
    first = measure()
    return first if first >= 60 else statistics.median([first, measure(), measure()])


def show(job: str, ours: float, theirs: float, target: float) -> None:
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{job}: {ours:.2f} s against {theirs:.2f} s, {ratio:.1f}x (target {target}x, {verdict})")
