"""The process that holds one engine: it loads the model, then times a burst of runs whenever asked."""

import resource
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from benchmarks.engines import Run

MIN_RUNS_PER_BURST = 2  # The first run after a pause finds cold caches and sleeping threads.


def time_burst(run: Run, sample: np.ndarray, seconds: float) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < MIN_RUNS_PER_BURST or time.perf_counter() < deadline:
        start = time.perf_counter()
        run(sample)
        times.append(time.perf_counter() - start)
    return times


def time_each(run: Run, sample: np.ndarray, shapes: list[tuple[int, ...]]) -> list[float]:
    times = []
    for array in [np.resize(sample, shape) for shape in shapes]:
        start = time.perf_counter()
        run(array)
        times.append(time.perf_counter() - start)
    return times


def peak_rss_bytes() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage would include the parent's peak from before exec.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def serve(parent: Connection) -> None:
    load, job = parent.recv()
    start = time.perf_counter()
    run = load(job)
    load_seconds = time.perf_counter() - start
    parent.send((load_seconds, run(job.sample), peak_rss_bytes()))
    while True:
        order = parent.recv()
        if isinstance(order, np.ndarray):
            parent.send(run(order))
            continue
        times = time_each(run, job.sample, order) if isinstance(order, list) else time_burst(run, job.sample, order)
        parent.send((times, peak_rss_bytes()))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
