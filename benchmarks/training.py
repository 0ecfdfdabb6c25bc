"""Race a step of training on Oarlock, eagerly and under to_static, against real Paddle. Prints Markdown."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.contestant import REPOSITORY
from benchmarks.eager import ONE_THREAD, answer
from benchmarks.report import format_table, megabytes
from modelzoo.ocr_clients import PADDLEOCR_3, Interpreter

SHAPES = {"recogniser": "3x48x320", "detector": "3x320x320", "resnet18": "3x224x224"}
# Real Paddle's threads spin for this long after their work.
PAUSE_SECONDS = 0.25


def start(python: Interpreter, arguments: list[str], threads: int, home: Path) -> "subprocess.Popen[str]":
    command, pipe = [python.path, "-W", "ignore", "-m", "benchmarks.training_work", *arguments], subprocess.PIPE
    variables = python.variables() | dict.fromkeys(ONE_THREAD, str(threads))
    variables |= {"PADDLE_PDX_CACHE_HOME": str(home), "OARLOCK_CACHE_DIR": tempfile.mkdtemp(dir=home)}
    return subprocess.Popen(command, cwd=REPOSITORY, env=variables, stdin=pipe, stdout=pipe, text=True)


def step_of(worker: "subprocess.Popen[str]") -> list[float]:
    time.sleep(PAUSE_SECONDS)
    return [float(word) for word in answer(worker, "step").split()]


def race(name: str, options: argparse.Namespace, home: Path) -> np.ndarray:
    """For each step and contestant: the seconds, the loss and the peak memory. They take turns.

    Real Paddle can be faster on one thread than on several, so it runs both ways, and the faster one counts.
    """
    ours, real = PADDLEOCR_3.without_paddle(), PADDLEOCR_3.with_real_paddle(home)
    contestants = [(real, "eager", threads) for threads in (1, options.threads)]
    contestants += [(ours, mode, options.threads) for mode in ("eager", "to_static")]
    with ExitStack() as stack:
        workers = [
            stack.enter_context(start(python, [name, mode, str(options.batch)], threads, home))
            for python, mode, threads in contestants
        ]
        steps = np.array([list(map(step_of, workers)) for _ in range(options.warm_up + options.steps)])
    if not np.allclose(losses := steps[:2, :, 1], losses[:, :1], rtol=1e-3):
        sys.exit(f"{name}: the losses of the first two steps differ: {losses.tolist()}")
    return np.delete(steps, np.median(steps[options.warm_up :, :2, 0], axis=0).argmax(), axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--warm-up", type=int, default=5, help="steps that are reported apart")
    parser.add_argument("--steps", type=int, default=5)
    options = parser.parse_args()
    speeds, starts = [], []
    for name in options.models:
        with tempfile.TemporaryDirectory() as home:
            steps = race(name, options, Path(home))
        title, seconds = f"{name} {options.batch}x{SHAPES[name]}", np.median(steps[options.warm_up :, :, 0], axis=0)
        speeds.append([title, *(f"{x * 1e3:.0f}" for x in seconds), *(f"{seconds[0] / x:.2f}" for x in seconds[1:])])
        warming = (f"{x:.1f}" for x in steps[: options.warm_up, :, 0].sum(axis=0))
        starts.append([name, *warming, *map(megabytes, steps[-1, :, 2])])
    print(f"\n### Milliseconds for a step with threads={options.threads}\n")
    print(format_table(["network", "Paddle", "eager", "to_static", "speed-up: eager", "to_static"], speeds))
    print(f"\n### The first {options.warm_up} steps, from an empty cache, and the peak memory\n")
    heads = ["seconds: Paddle", "eager", "to_static", "MB: Paddle", "eager", "to_static"]
    print(format_table(["network", *heads], starts))


if __name__ == "__main__":
    main()
