"""Writes to the terminal. Names come from model files, so they are shown as text and never interpreted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oarlock.errors import OarlockError


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def show(text: str = "") -> None:
    print(printable(text))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> None:
    """The columns named in `numeric` are aligned right."""
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(header, line, widths, strict=True)
        print("  ".join(cell.rjust(n) if name in numeric else cell.ljust(n) for name, cell, n in cells).rstrip())


@contextmanager
def writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OarlockError(f"cannot write {output}: {error.strerror}") from None
