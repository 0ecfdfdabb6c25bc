"""Shows what a compilation is doing, where someone is watching."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from oarlock.backends.interface import Progress


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda activity: None
        return
    from rich.console import Console

    with Console(stderr=True).status("Compiling the model, once: reading it") as status:
        yield lambda activity: status.update(f"Compiling the model, once: {activity}")
