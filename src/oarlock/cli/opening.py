"""Opens the model that a command names."""

from collections.abc import Sequence

from oarlock.cli.profiles import parse_profiles
from oarlock.engine.engine import Engine
from oarlock.engine.loading import load_source
from oarlock.engine.options import Options, check_options, check_threads
from oarlock.engine.source import ModelSource


def options_from(
    backend: str,
    precision: str,
    target: str | None,
    profile: Sequence[str] | None,
    values: Sequence[str] | None,
    min_subgraph_size: int,
    disable_op: Sequence[str] | None,
    float_op: Sequence[str] | None,
) -> Options:
    return check_options(
        backend,
        precision,
        target,
        shapes=parse_profiles(profile, values),
        min_subgraph_size=min_subgraph_size,
        disabled_ops=disable_op or (),
        float_ops=float_op or (),
    )


def open_model(model: str, threads: int | None, options: Options) -> tuple[ModelSource, Engine]:
    """With its source, so that a command that reads it again does not ask the Hub again."""
    thread_count, source = check_threads(threads), ModelSource(model)
    return source, load_source(source, options, thread_count)
