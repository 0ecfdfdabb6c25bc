"""A segment's optimisation profile, from the bounds of its symbols."""

from collections.abc import Iterable, Sequence

from oarlock.backends.tensorrt.building import Range
from oarlock.ir import Size, Symbol
from oarlock.ir.sizes import evaluate, symbols_of


def unprofiled(sizes: Iterable[Size]) -> list[Symbol]:
    found = {symbol for size in sizes for symbol in symbols_of(size) if symbol.likely is None}
    return sorted(found, key=lambda symbol: symbol.name)


def range_of(sizes: Sequence[Size]) -> Range:
    """With all symbols at their least, usual and greatest. A size may shrink as they grow, hence the sorting."""
    symbols = {symbol for size in sizes for symbol in symbols_of(size)}
    points = (
        {symbol: int(symbol.low) for symbol in symbols},
        {symbol: symbol.likely or 0 for symbol in symbols},
        {symbol: int(symbol.high) for symbol in symbols},
    )
    rows = [sorted(evaluate(size, point) for point in points) for size in sizes]
    return Range(*(tuple(row[place] for row in rows) for place in range(3)))
