"""`oarlock check`."""

from typing import Annotated

import typer

from oarlock.cli import parameters
from oarlock.cli.feeds import gather_feeds
from oarlock.cli.output import show
from oarlock.engine.loading import load
from oarlock.engine.options import check_options
from oarlock.engine.source import ModelSource


def check(
    model: parameters.Model,
    inputs: parameters.Inputs = None,
    input: parameters.InputOptions = None,
    shape: parameters.Shapes = None,
    tolerance: Annotated[float, typer.Option(min=0, help="The largest error, as a share of the largest value.")] = 1e-3,
    seed: parameters.Seed = 0,
    threads: parameters.Threads = None,
    target: parameters.Target = None,
) -> None:
    """Compare the compiled model with the reference back end. If they differ, name the first node that does."""
    # Imported here so that the other commands start without the compiler.
    from oarlock.engine.comparison import first_difference, relative_error

    engine = load(model, threads=threads, target=target)
    feeds = gather_feeds(engine.inputs, [*(inputs or ()), *(input or ())], shape, seed)
    actual, expected = engine.run(feeds), load(model, backend="reference").run(feeds)
    errors = {name: relative_error(actual[name], expected[name]) for name in expected}
    for name, error in errors.items():
        show(f"{name}: error {error:.2g} of the largest value, {'ok' if error <= tolerance else 'DIFFERS'}")
    if max(errors.values()) <= tolerance:
        return
    program, options = ModelSource(model).read(), check_options(target=target)
    origin, error = first_difference(program, feeds, options, engine.threads, tolerance)
    show(f"the first node that differs is {origin}, with error {error:.2g}")
    raise typer.Exit(1)
