"""`oarlock bench`."""

import time
from typing import Annotated

import numpy as np
import typer

from oarlock.cli import parameters
from oarlock.cli.feeds import gather_feeds
from oarlock.cli.opening import open_model
from oarlock.cli.output import show, show_table


def bench(
    model: parameters.Model,
    inputs: parameters.Inputs = None,
    input: parameters.InputOptions = None,
    shape: parameters.Shapes = None,
    preprocess: parameters.Preprocess = None,
    runs: Annotated[int, typer.Option(min=1, help="How many runs to time.")] = 20,
    seed: parameters.Seed = 0,
    threads: parameters.Threads = None,
    backend: parameters.Backend = "cpu",
    target: parameters.Target = None,
) -> None:
    """Time a model, and each of its kernels. All figures are medians."""
    source, engine = open_model(model, threads, backend, target)
    feeds = gather_feeds(source, engine.inputs, [*(inputs or ()), *(input or ())], shape, seed, preprocess)
    engine.run(feeds)
    totals, profiles = [], []
    for _ in range(runs):
        started = time.perf_counter()
        engine.run(feeds)
        totals.append(time.perf_counter() - started)
        profiles.append(engine._time_steps(feeds))
    steps = profiles[0]
    medians = np.maximum(np.median([[step.seconds for step in profile] for profile in profiles], axis=0), 1e-9)
    rows = [
        (
            str(number),
            timing.step.op,
            timing.step.kernel,
            "x".join(map(str, timing.shape)),
            f"{seconds * 1e3:.3f}",
            f"{seconds / medians.sum():.1%}",
            f"{timing.flops / seconds / 1e9:.1f}" if timing.flops else "",
        )
        for number, (timing, seconds) in enumerate(zip(steps, medians, strict=True))
    ]
    header = ("step", "op", "kernel", "result", "ms", "share", "GFLOP/s")
    show_table(header, rows, numeric=("step", "ms", "share", "GFLOP/s"))
    total, gigaflops = float(np.median(totals)), sum(step.flops for step in steps) / 1e9
    show()
    show(
        f"{total * 1e3:.3f} ms a run (best {min(totals) * 1e3:.3f} of {runs}), threads: {engine.threads}, "
        f"{gigaflops:.3g} GFLOP at {gigaflops / total:.1f} GFLOP/s"
    )
