"""How a product is cut into blocks and warps, and what each cut costs."""

import math
from dataclasses import dataclass, replace

from oarlock.backends.cuda.kernel import power_of_two_from
from oarlock.backends.cuda.kernels.operands import Product
from oarlock.backends.cuda.kernels.slabs import copies_in_background
from oarlock.backends.cuda.program import MULTIPROCESSORS
from oarlock.codegen.gpu import CHUNK_BYTES, WARP
from oarlock.ir import Size
from oarlock.ir.sizes import bounds, ceil_divide, evaluate, maximum, symbols_of

# What a warp multiplies in one step: so many lines of each operand, each two chunks long.
FRAGMENT_LINES, FRAGMENT_CHUNKS = 16, 2
# Keeps the sums of neighbouring rows in different banks of shared memory.
ROW_PADDING = 8

# Those of an H100. Other cards differ, but not enough to change which tile is best.
_TYPICAL_MULTIPROCESSORS, _SHARED_BYTES, _REGISTERS = 132, 227 << 10, 1 << 16


@dataclass(frozen=True)
class Tile:
    """A block's share of the result. It goes through the sum in slabs, `stages` of which are in shared memory."""

    rows: int
    columns: int
    warp_rows: int
    warp_columns: int
    # The length of a slab.
    chunks: int = 8
    stages: int = 3
    # Warps that split each slab between them. This is how a small result keeps many threads busy.
    slices: int = 1

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}" + f"x{self.slices}" * (self.slices > 1)

    @property
    def threads(self) -> int:
        return WARP * (self.rows // self.warp_rows) * (self.columns // self.warp_columns) * self.slices

    @property
    def stage_bytes(self) -> int:
        return (self.rows + self.columns) * self.chunks * CHUNK_BYTES

    @property
    def shared_bytes(self) -> int:
        """The sums pass through the same memory, once the last slab is done."""
        return max(self.stages * self.stage_bytes, self.slices * self.rows * (self.columns + ROW_PADDING) * 4)

    def resident_blocks(self, precision: str) -> int:
        sums = self.warp_rows * self.warp_columns // WARP * (2 if precision == "fp32" else 1)
        registers = min(sums * 3 // 2 + 64, 256)
        return max(min(_SHARED_BYTES // (self.shared_bytes + 1024), _REGISTERS // (registers * self.threads)), 1)

    def slabs(self, product: Product) -> Size:
        return ceil_divide(product.a.length, self.chunks * product.per_chunk)

    def grid(self, product: Product) -> tuple[Size, Size, Size]:
        return product.batches, ceil_divide(product.a.lines, self.rows), ceil_divide(product.b.lines, self.columns)


# For each use, from the widest to the narrowest.
_LARGE = (Tile(128, 128, 64, 64), Tile(128, 64, 64, 32), Tile(128, 32, 32, 32), Tile(128, 16, 32, 16))
_MEDIUM = (Tile(64, 64, 32, 32, stages=4), Tile(64, 32, 16, 32, stages=4), Tile(64, 16, 16, 16, stages=4))
_SMALL = (Tile(32, 32, 32, 16, chunks=16, stages=4, slices=4), Tile(32, 16, 16, 16, chunks=16, stages=4, slices=4))


def choose_tiles(product: Product, precision: str) -> list[Tile]:
    families = _large_tiles(product, precision), _MEDIUM, _SMALL
    tiles = [_shortened(_narrowed(family, product), product) for family in families]
    tiles = [tile for tile in tiles[:-1] if tile.rows < 2 * bounds(product.a.lines)[1]] + tiles[-1:]
    costs = {tile: tile_cost(tile, product, precision) for tile in tiles}
    if all(symbols_of(cost) <= {MULTIPROCESSORS} for cost in costs.values()):
        return [min(tiles, key=lambda tile: evaluate(costs[tile], {MULTIPROCESSORS: _TYPICAL_MULTIPROCESSORS}))]
    return list(costs)


def tile_cost(tile: Tile, product: Product, precision: str) -> Size:
    """Roughly, in cycles: the work of the busiest multiprocessor, and the waits that other blocks cannot fill."""
    batches, rows, columns = tile.grid(product)
    blocks = ceil_divide(batches * rows * columns, MULTIPROCESSORS.size)
    multiplying = tile.rows * tile.columns * tile.chunks * (3 if precision == "fp32" else 1) // 150
    slab = max(multiplying, tile.stage_bytes // 40)
    work = tile.slabs(product) * slab + tile.rows * tile.columns * (3 + tile.slices) // 32
    waiting = 1500 + tile.slabs(product) * 100
    return blocks * work + maximum(blocks // tile.resident_blocks(precision), 1) * waiting


def _large_tiles(product: Product, precision: str) -> tuple[Tile, ...]:
    """Those whose sums fit the registers. With its corrections, float32 holds two sums for each result."""
    if precision != "fp32":
        return _LARGE
    if copies_in_background(product, product.a) and copies_in_background(product, product.b):
        return _LARGE[1:]
    return tuple(replace(tile, warp_rows=32) for tile in _LARGE[1:])


def _narrowed(family: tuple[Tile, ...], product: Product) -> Tile:
    """A narrow tile computes fewer columns in vain, but reads `a` more often."""
    columns = product.b.lines
    if not isinstance(columns, int):
        return family[0]
    return min(family, key=lambda tile: math.ceil(columns / tile.columns) * (tile.columns + 48))


def _shortened(tile: Tile, product: Product) -> Tile:
    """A short sum needs less shared memory, which leaves room for more blocks."""
    if not isinstance(product.a.length, int):
        return tile
    needed = power_of_two_from(math.ceil(product.a.length / product.per_chunk))
    chunks = min(max(needed, FRAGMENT_CHUNKS), tile.chunks)
    slabs = math.ceil(product.a.length / (chunks * product.per_chunk))
    slices = min(tile.slices, chunks // FRAGMENT_CHUNKS)
    return replace(tile, chunks=chunks, slices=slices, stages=min(tile.stages, slabs))
