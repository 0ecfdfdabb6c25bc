"""Chooses the register tile of a matrix product, and packs constant weights in the order it reads them."""

import math
from dataclasses import dataclass

from oarlock.backends.cpu.storage import Buffer, Weights
from oarlock.codegen.targets import Target
from oarlock.ir import Array, DType

# What a core is assumed to do in a cycle, and how long an FMA takes.
_FMAS_PER_CYCLE = 2
_LOADS_PER_CYCLE = 2
_FMA_LATENCY = 4
_STREAMED_BYTES_PER_CYCLE = 32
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

    @property
    def shifts(self) -> range:
        """The first column of each vector."""
        return range(0, self.columns, self.width)

    @property
    def least_cost(self) -> int:
        """In rows: a tile with fewer takes as long, since its sums wait for each other."""
        return math.ceil(_FMAS_PER_CYCLE * _FMA_LATENCY / self.vectors)

    @property
    def short_rows(self) -> int:
        """The height of the tiles for leftover rows."""
        return max(min(self.least_cost, self.rows // 2, 3), 1)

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


def pack_panels(weights: Weights, matrices: Array, tile: Tile, dtype: DType) -> Buffer:
    """From [batch, ..., columns] to [batch, panel, ..., the tile's columns], with zeros past the end."""
    batch, *depth, columns = matrices.shape
    starts = tile.panel_starts(columns)
    shape = (batch, len(starts), *depth, tile.columns)

    def write(out: Array) -> None:
        packed = out.view(dtype).reshape(shape)
        for panel, start in enumerate(starts):
            packed[:, panel, ..., :columns] = matrices[..., start : start + tile.columns]

    return weights.reserve(dtype.itemsize * math.prod(shape), write)
