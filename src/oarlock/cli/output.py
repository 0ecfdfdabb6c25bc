"""Writes to the terminal. Names come from model files, so they are shown as text and never interpreted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oarlock.engine.text import format_table, printable
from oarlock.errors import OarlockError


def show(text: str = "") -> None:
    print(printable(text))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> None:
    print(format_table(header, rows, numeric))


@contextmanager
def writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OarlockError(f"cannot write {output}: {error.strerror}") from None
