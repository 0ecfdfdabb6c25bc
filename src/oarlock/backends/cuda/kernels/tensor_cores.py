"""A warp's sums, and the steps that add to them, in each precision."""

import math

from oarlock.backends.cuda.kernel import Kernel
from oarlock.backends.cuda.kernels.operands import Operand, Product
from oarlock.backends.cuda.kernels.slabs import chunk_place
from oarlock.backends.cuda.kernels.tiles import FRAGMENT_CHUNKS, FRAGMENT_LINES, ROW_PADDING, Tile
from oarlock.codegen.function import Variable
from oarlock.codegen.gpu import CHUNK_BYTES, WARP
from oarlock.codegen.lanes import from_lanes
from oarlock.codegen.registers import Reg, select
from oarlock.codegen.types import F32, I32
from oarlock.codegen.vector_math import absolute

_TF32_BITS = -1 << 13
# One instruction gives 16 rows by this many columns, four sums to a thread.
_COLUMNS, _SUMS = 8, 4

_Sums = dict[tuple[int, int], list[Variable]]


class WarpSums:
    """In float32, each operand is split into what TF32 holds and the rest, and the rests' products are corrections.

    Tensor cores add by truncating, which would shrink a long sum. So the main sum is added outside of them.
    """

    def __init__(self, kernel: Kernel, product: Product, tile: Tile, precision: str) -> None:
        self._f, self._product, self._tile, self._precision = kernel.f, product, tile, precision
        grid = tile.slices, tile.rows // tile.warp_rows, tile.columns // tile.warp_columns
        self._slice, row, column = kernel.place(kernel.f.thread // WARP, grid)
        self._row, self._column = row * tile.warp_rows, column * tile.warp_columns
        self._lane = lane = kernel.f.thread % WARP
        # The line and the chunk that this thread names, so that the words arrive in the instruction's order.
        self._a_start = self._row + lane % 16, lane // 16
        self._b_start = self._column + lane // 16 * 8 + lane % 8, lane // 8 % 2
        self._sums = self._zeros()
        self._corrections = self._zeros() if precision == "fp32" else {}

    def add_slab(self, stage: Reg) -> None:
        tile, product = self._tile, self._product
        b_stage = stage + tile.rows * tile.chunks * CHUNK_BYTES
        steps = tile.chunks // tile.slices
        for step in range(0, steps, FRAGMENT_CHUNKS):
            chunk = self._slice * steps + step
            a = self._fragments(product.a, stage, self._a_start, chunk, tile.warp_rows)
            b = self._fragments(product.b, b_stage, self._b_start, chunk, tile.warp_columns)
            for row, column in self._sums:
                self._add((row, column), a[row], b[column // 2][column % 2 * 2 :][:2])

    def store(self) -> None:
        """To shared memory, as [slice, row, padded column]."""
        pitch = self._tile.columns + ROW_PADDING
        top = self._slice * self._tile.rows + self._row + self._lane // 4
        start = self._f.shared(0, F32) + (top * pitch + self._column + self._lane % 4 * 2)
        for row, column in self._sums:
            sums = self._results((row, column))
            for half in range(2):
                place = start + ((row * FRAGMENT_LINES + half * 8) * pitch + column * _COLUMNS)
                place.aligned_for(2).store(from_lanes(sums[2 * half :][:2]).splat(2))

    def _zeros(self) -> _Sums:
        rows, columns = range(self._tile.warp_rows // FRAGMENT_LINES), range(self._tile.warp_columns // _COLUMNS)
        zero = self._f.constant(0, F32)
        return {(row, column): [self._f.variable(zero) for _ in range(_SUMS)] for row in rows for column in columns}

    def _fragments(
        self, operand: Operand, stage: Reg, start: tuple[Reg, Reg], chunk: Reg, lines: int
    ) -> list[list[Reg]]:
        chunks = self._tile.chunks
        first = chunk_place(start[0], start[1] + chunk, chunks) + stage
        found = [
            self._f.load_fragments(first + line * chunks * CHUNK_BYTES) for line in range(0, lines, FRAGMENT_LINES)
        ]
        if self._precision != "tf32" or operand.is_rounded:
            return found
        return [list(map(self._f.round_to_tf32, words)) for words in found]

    def _add(self, key: tuple[int, int], a: list[Reg], b: list[Reg]) -> None:
        if self._precision != "fp32":
            self._accumulate(self._sums[key], a, b)
            return
        terms = self._f.multiply_tiles(32, a, b, [self._f.constant(0, F32)] * _SUMS)
        for total, term in zip(self._sums[key], terms, strict=True):
            total.value += term
        self._accumulate(self._corrections[key], list(map(_rest, a)), b)
        self._accumulate(self._corrections[key], a, list(map(_rest, b)))

    def _accumulate(self, totals: list[Variable], a: list[Reg], b: list[Reg]) -> None:
        sums = self._f.multiply_tiles(self._product.element.bits, a, b, [total.value for total in totals])
        for total, new in zip(totals, sums, strict=True):
            total.value = new

    def _results(self, key: tuple[int, int]) -> list[Reg]:
        sums = [total.value for total in self._sums[key]]
        if not self._corrections:
            return sums
        # The rest of an infinity is NaN.
        pairs = zip(sums, self._corrections[key], strict=True)
        return [select(absolute(main).equals(math.inf), main, main + rest.value) for main, rest in pairs]


def _rest(word: Reg) -> Reg:
    return (word.bits_as(F32) - (word & _TF32_BITS).bits_as(F32)).bits_as(I32)
