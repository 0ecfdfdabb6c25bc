"""Fills Oarlock's cache, and the driver's, for one model: python -m benchmarks.gpu_warm MODEL PRECISION BATCH..."""

import sys

import numpy as np

import oarlock
from modelzoo import MODELS


def load(name: str, precision: str) -> oarlock.Engine:
    return oarlock.load(MODELS[name].folder(), backend="cuda", precision=precision)


def sample(name: str, batch: int) -> np.ndarray:
    return MODELS[name].sample((batch, *MODELS[name].bench_shape[1:]))


def main(name: str, precision: str, *batches: str) -> None:
    engine = load(name, precision)
    if elsewhere := [f"{step.op} ({step.reason})" for step in engine.explain() if step.backend != "cuda"]:
        sys.exit(f"not on the GPU: {', '.join(elsewhere)}")
    for batch in batches:
        engine.run({MODELS[name].input_name: sample(name, int(batch))})


if __name__ == "__main__":
    main(*sys.argv[1:])
