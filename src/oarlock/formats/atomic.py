"""Writes a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a file to write beside `path`. It takes the place of `path` if the block succeeds, and goes if not."""
    partial = path.parent / f".{os.urandom(8).hex()}.partial"
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()
