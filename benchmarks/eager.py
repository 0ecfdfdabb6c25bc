"""Race Oarlock's eager mode against real Paddle's, on one thread, and print the results as Markdown."""

import os
import subprocess
import sys
from contextlib import ExitStack
from statistics import geometric_mean

import numpy as np

from benchmarks.contestant import REPOSITORY
from benchmarks.eager_work import MODELS, SMALL_OPS
from benchmarks.report import format_table

FRAMEWORKS = ("oarlock", "paddle")
ROUNDS = 15
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def start(framework: str) -> "subprocess.Popen[str]":
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.eager_work", framework]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=REPOSITORY, env=os.environ | ONE_THREAD, stdin=pipe, stdout=pipe, text=True)


def answer(worker: "subprocess.Popen[str]", question: str | None = None) -> str:
    assert worker.stdout is not None
    if question is not None:
        print(question, file=worker.stdin, flush=True)
    return worker.stdout.readline() or sys.exit(f"{worker.args[-1]} failed: see its messages above")


def main() -> None:
    with ExitStack() as stack:
        workers = [stack.enter_context(start(framework)) for framework in FRAMEWORKS]
        for worker in workers:
            answer(worker)
        times = {
            name: np.quantile(
                [[float(answer(worker, name)) for worker in workers] for _ in range(ROUNDS)], 0.25, axis=0
            )
            for name in (*SMALL_OPS, *MODELS)
        }
    rows = []
    for name, (ours, theirs) in times.items():
        label, scale, unit = (f"`{name}`", 1e6, "µs") if name in SMALL_OPS else (name, 1e3, "ms")
        rows.append([label, f"{ours * scale:.1f} {unit}", f"{theirs * scale:.1f} {unit}", f"{ours / theirs:.2f}"])
    costs = [times[name][0] / times[name][1] for name in SMALL_OPS]
    print("\n### Single calls on 1 thread (float32, lower quartile)\n")
    print(format_table(["call", "Oarlock", "Paddle", "cost"], rows))
    summary = f"geometric mean {geometric_mean(costs):.2f}, worst {max(costs):.2f}"
    print(f"\nCost of an op on 4x4 tensors, over Paddle's: {summary}.")


if __name__ == "__main__":
    main()
