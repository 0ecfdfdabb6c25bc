"""A file that is kept open, with a digest of its content."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import xxhash

from oarlock.errors import ModelError

_BLOCK_BYTES = 1 << 20


class HeldFile:
    """It can still be read after it was moved or deleted, and costs no memory meanwhile."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        with reporting(path):
            self._file = path.open("rb", buffering=0)
            weakref.finalize(self, self._file.close)
            self.digest = self._hash()

    def read(self) -> bytes:
        with self._lock, reporting(self._path):
            self._file.seek(0)
            content = self._file.readall()
        self._expect(xxhash.xxh3_128_hexdigest(content))
        return content

    @contextmanager
    def borrowed(self) -> Iterator[IO[bytes]]:
        """For reading parts of it."""
        with self._lock, reporting(self._path):
            self._file.seek(0)
            try:
                yield self._file
            finally:
                self._expect(self._hash())

    def _hash(self) -> str:
        hasher = xxhash.xxh3_128()
        self._file.seek(0)
        while block := self._file.read(_BLOCK_BYTES):
            hasher.update(block)
        return hasher.hexdigest()

    def _expect(self, digest: str) -> None:
        if digest != self.digest:
            raise ModelError(f"{self._path} has been overwritten since the model was loaded; load it again")


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from None
