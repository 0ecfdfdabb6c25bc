"""C programs against Python: their size, the time to their first result, and the time of a run.

python -m benchmarks.c_library [--models cls rec] [--threads 1 2] [--rounds 5]
"""

import argparse
import subprocess
import tempfile
import time
import timeit
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import oarlock
from benchmarks.machine import describe_cpu
from benchmarks.report import format_table
from modelzoo.catalog import MODELS, Model
from modelzoo.processes import run_python

HEADER = ["model", "threads", "program, kB", "weights, kB", "first result, ms", "C, ms", "Python, ms"]
RUNS_PER_ROUND = 20


def measure(model: Model, thread_counts: Sequence[int], rounds: int, folder: Path) -> Iterator[list[str]]:
    def call(*command: object) -> str:
        return subprocess.check_output(list(map(str, command)), cwd=folder, text=True)

    run_python("-m", "oarlock", "compile", model.folder(), "--emit", "c", "-o", folder)
    call("cc", "example.c", "model.o", "-lm", "-lpthread")
    call("cc", "-I.", Path(__file__).with_name("time_library.c"), "model.o", "-lpthread", "-o", "time_library")
    sample = model.sample(model.bench_shape)
    sample.tofile(folder / "in.raw")
    sizes = [f"{(folder / name).stat().st_size / 1e3:.0f}" for name in ("a.out", "model.weights")]
    for threads in thread_counts:
        run = partial(oarlock.load(model.folder(), threads=threads).run, {model.input_name: sample})
        (expected,) = run().values()
        starts, in_c, in_python = [], [], []
        # In turns, so that a noisy neighbour slows both.
        for _ in range(rounds):
            began = time.perf_counter()
            call("./a.out", "-t", threads, "in.raw", "x".join(map(str, sample.shape)), "out.raw")
            starts.append(time.perf_counter() - began)
            in_c += map(float, call("./time_library", threads, RUNS_PER_ROUND, "in.raw", *sample.shape).split())
            in_python += timeit.repeat(run, repeat=RUNS_PER_ROUND, number=1)
        np.testing.assert_array_equal(np.fromfile(folder / "out.raw", expected.dtype), expected.ravel())
        yield [model.name, str(threads), *sizes, *(f"{median(each) * 1e3:.2f}" for each in (starts, in_c, in_python))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["cls", "rec", "det"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    arguments, rows = parser.parse_args(), []
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(MODELS[name], arguments.threads, arguments.rounds, Path(folder))
    print(f"{describe_cpu()}\n\nThe first result is timed from the start of the process to its end.\n")
    print(format_table(HEADER, rows))


if __name__ == "__main__":
    main()
