"""Guesses that steer choices of speed and memory. Results never depend on them."""

from oarlock.ir import Size
from oarlock.ir.sizes import evaluate, symbols_of

_TYPICAL_EXTENT = 224


def typical(size: Size) -> int:
    """The size for a batch of one, where every other unknown extent is that of a common image."""
    values = {symbol: 1 if symbol.name.endswith(".dim0") else _TYPICAL_EXTENT for symbol in symbols_of(size)}
    return evaluate(size, values)
