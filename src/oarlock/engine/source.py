"""A model's files, held open."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from oarlock.errors import ModelError
from oarlock.formats.files import ModelFiles, find_model
from oarlock.ir import Graph

_BLOCK_BYTES = 1 << 20


class ModelSource:
    """A rare input needs a variant, compiled long after the load.

    Open files can still be read then, even if they were moved or deleted, and cost no memory meanwhile.
    """

    def __init__(self, path: str | os.PathLike[str] | ModelFiles) -> None:
        with _reporting(path.graph if isinstance(path, ModelFiles) else Path(path)):
            self.files = path if isinstance(path, ModelFiles) else find_model(path)
            has_weights = self.files.weights.exists()
        self._graph = _HeldFile(self.files.graph)
        self._weights = _HeldFile(self.files.weights) if has_weights else None
        self.digest = self._graph.digest + (self._weights.digest if self._weights else "")

    def read(self) -> Graph:
        from oarlock.formats.program import read_program  # A warm start never imports protobuf.

        return read_program(self.files, self._graph.read(), self._weights.read() if self._weights else None)


class _HeldFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        hasher = xxhash.xxh3_128()
        with _reporting(path):
            self._file = path.open("rb", buffering=0)
            weakref.finalize(self, self._file.close)
            while block := self._file.read(_BLOCK_BYTES):
                hasher.update(block)
        self.digest = hasher.hexdigest()

    def read(self) -> bytes:
        with self._lock, _reporting(self._path):
            self._file.seek(0)
            content = self._file.readall()
        if xxhash.xxh3_128_hexdigest(content) != self.digest:
            raise ModelError(f"{self._path} has been overwritten since the model was loaded; load it again")
        return content


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from None
