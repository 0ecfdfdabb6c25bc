"""Chooses the register tile of a matrix product, and packs constant weights in the order it reads them."""

import math
from dataclasses import dataclass

import numpy as np

from oarlock.codegen.targets import Target
from oarlock.ir import Array

# What a core is assumed to do in a cycle, and how long an FMA takes.
_FMAS_PER_CYCLE = 2
_LOADS_PER_CYCLE = 2
_FMA_LATENCY = 4
_STREAMED_BYTES_PER_CYCLE = 20
_INSTRUCTIONS_PER_CYCLE = 4
# Weights up to this size stay in the first-level cache, next to the rows that they multiply.
RESIDENT_BYTES = 20_000


@dataclass(frozen=True)
class Tile:
    rows: int
    vectors: int
    width: int

    @property
    def columns(self) -> int:
        return self.vectors * self.width

    def panel_starts(self, columns: int) -> list[int]:
        """The last panel steps back to end at the last column, so that only a lone panel needs a mask."""
        return [max(0, min(start, columns - self.columns)) for start in range(0, columns, self.columns)]


def choose_tile(target: Target, width: int, most_rows: int, columns: int, depth: int) -> Tile:
    """The tile with the fewest estimated cycles for one row of the result."""

    def cycles(tile: Tile) -> float:
        fmas, loads = tile.rows * tile.vectors, tile.rows + tile.vectors
        panel_bytes = 4 * tile.columns * depth
        streamed = 4 * tile.columns if panel_bytes > RESIDENT_BYTES else 0
        step = max(
            fmas / _FMAS_PER_CYCLE,
            loads / _LOADS_PER_CYCLE,
            (fmas + loads + 3) / _INSTRUCTIONS_PER_CYCLE,
            streamed / _STREAMED_BYTES_PER_CYCLE,
            _FMA_LATENCY,
        )
        # Loads are never quite free, which settles ties in favour of square tiles.
        return (step + loads / 20) * math.ceil(columns / tile.columns) / tile.rows

    # One register holds the broadcast operand, and without FMA another holds each product.
    free = target.registers - (1 if target.has_fma else 2)
    most_sums = target.registers * 3 // 4 + 1
    candidates = [
        Tile(rows, vectors, width)
        for vectors in range(1, min(math.ceil(columns / width), 8) + 1)
        for rows in range(1, most_rows + 1)
        if (rows + 1) * vectors <= free and rows * vectors <= most_sums
    ]
    return min(candidates, key=cycles)


def pack_panels(weights: Array, tile: Tile) -> Array:
    """From [batch, depth, columns] to [batch, panel, depth, the tile's columns], with zeros past the end."""
    batch, depth, columns = weights.shape
    starts = tile.panel_starts(columns)
    packed = np.zeros((batch, len(starts), depth, tile.columns), np.float32)
    for panel, start in enumerate(starts):
        packed[:, panel, :, :columns] = weights[:, :, start : start + tile.columns]
    return packed
