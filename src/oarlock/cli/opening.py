"""Opens the model that a command names."""

from oarlock.engine.engine import Engine
from oarlock.engine.loading import load_source
from oarlock.engine.options import check_options, check_threads
from oarlock.engine.source import ModelSource


def open_model(model: str, threads: int | None, backend: str, target: str | None) -> tuple[ModelSource, Engine]:
    """With its source, so that a command that reads it again does not ask the Hub again."""
    options, thread_count = check_options(backend, target=target), check_threads(threads)
    source = ModelSource(model)
    return source, load_source(source, options, thread_count)
