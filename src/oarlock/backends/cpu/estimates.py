"""Guesses that steer choices of speed and memory. Results never depend on them."""

from collections.abc import Mapping

from oarlock.ir import Size, Symbol
from oarlock.ir.sizes import evaluate, symbols_of

_TYPICAL_EXTENT = 224


def typical(size: Size, extent: int = _TYPICAL_EXTENT, known: Mapping[Symbol, int] | None = None) -> int:
    """The size for a batch of one, where every other unknown extent is that of a common image."""
    values = {symbol: 1 if symbol.name.endswith(".dim0") else extent for symbol in symbols_of(size)}
    return evaluate(size, {**values, **(known or {})})
