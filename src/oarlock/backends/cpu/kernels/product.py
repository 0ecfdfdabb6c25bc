"""Dense convolutions and matrix products, as one kernel.

A tile of sums stays in registers: a few rows (pixels) by a few vectors of columns (output channels). Each step
loads one row of a weight panel and broadcasts one input element for each row. A convolution reads its input
in place, through one pointer for each row and tap; outside the image that pointer aims at zeros.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from oarlock.backends.cpu.estimates import typical
from oarlock.backends.cpu.fused import Fused
from oarlock.backends.cpu.kernel import Bindings, Kernel, Lanes
from oarlock.backends.cpu.kernels.operands import Extent, describe_product
from oarlock.backends.cpu.kernels.tiles import RESIDENT_BYTES, choose_tile, pack_panels
from oarlock.backends.cpu.kernels.vectors import vector_width
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, fma, select, smaller
from oarlock.codegen.types import BYTE, F32
from oarlock.ir import Node, Size
from oarlock.ir.shapes import flatten_index
from oarlock.ir.sizes import ceil_divide, maximum, product, stride_of, substitute

# Below this many vector FMAs for a row, dividing to find the row's pixel is a cost worth avoiding.
_CHEAP_ROW = 400
# Rows at a constant stride share one address register. Others need one each.
_MOST_STRIDED_ROWS, _MOST_SCATTERED_ROWS = 12, 8
# Weights that outgrow this are streamed from memory, so each should serve as many rows as possible.
_CACHED_BYTES = 400_000
_UNROLLED = 4


def emit_product(kernel: Kernel, node: Node) -> None:
    _Product(kernel, node).emit()


class _Product:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel, self.f = kernel, kernel.f
        self._describe(node, row_by_row=False)
        length = product(extent.count for extent in self.problem.depth)
        depth, columns = typical(length), max(typical(self.problem.columns.count), 1)
        row = self.problem.rows.symbol
        divides = any(
            stride_of(offset, row) is None for offset in (self.problem.a_offset, *self.fused.offsets())
        )
        if (
            divides
            and depth * columns < _CHEAP_ROW * kernel.target.lanes
            and typical(node.output.shape[-2]) >= 16
        ):
            self._describe(node, row_by_row=True)
        problem = self.problem

        self.weight_bytes = 4 * depth * columns
        strided = isinstance(stride_of(problem.a_offset, problem.rows.symbol), int) and not problem.a_bounds
        most_rows = _MOST_STRIDED_ROWS if strided else _MOST_SCATTERED_ROWS
        if isinstance(problem.rows.count, int):
            most_rows = max(1, min(most_rows, problem.rows.count))
        elif typical(problem.rows.count) == 1 and self.weight_bytes < _CACHED_BYTES:
            most_rows = 1
        width = vector_width(kernel, problem.columns.count)
        self.tile = choose_tile(kernel.target, width, most_rows, columns, depth)
        self.panels = ceil_divide(problem.columns.count, self.tile.columns)
        self.panel_length = length * self.tile.columns
        self.packed = (
            None if problem.b_matrices is None else kernel.table(pack_panels(problem.b_matrices, self.tile))
        )

        inner = problem.depth[-1]
        self.a_step = stride_of(problem.a_offset, inner.symbol) or 0
        self.a_start = substitute(problem.a_offset, {inner.symbol: 0})
        if problem.a_bounds:
            self.zeros = self._zeros(inner.count)

        window = "x".join(str(extent.count) for extent in problem.depth[:-1])
        kernel.name = f"float32_{node.op.name}{window}_{self.tile.rows}x{self.tile.columns}"
        kernel.flops = node.output.type.count * length * 2
        kernel.cycles = node.output.type.count * (length + 8) // kernel.target.lanes

    def _describe(self, node: Node, row_by_row: bool) -> None:
        self.problem = describe_product(self.kernel, node, row_by_row)
        self.fused = Fused(self.kernel, self.problem.result_index)

    def _zeros(self, count: Size) -> Pointer:
        assert isinstance(count, int) and isinstance(self.a_step, int)
        return self.kernel.table(np.zeros(count * self.a_step + 1, np.float32))

    def emit(self) -> None:
        kernel, problem = self.kernel, self.problem
        # Small weights are all swept for each tile of rows. Large ones are swept once for a block of rows.
        resident = self.weight_bytes <= RESIDENT_BYTES
        block = self._rows_per_block()
        blocks = ceil_divide(problem.rows.count, maximum(block, 1))
        for batch, number, task_panel in kernel.tasks(
            problem.batch.count, blocks, 1 if resident else self.panels
        ):
            for first_row, rows in self._tiles(*kernel.chunk(number, block, problem.rows.count)):
                for panel in self.f.range(0, kernel.index(self.panels)) if resident else [task_panel]:
                    row_bindings = [
                        {problem.batch.symbol: batch, problem.rows.symbol: first_row + row}
                        for row in range(rows)
                    ]
                    self._emit_tile(row_bindings, panel)

    def _rows_per_block(self) -> Size:
        """As many rows as keep their inputs in the cache, evened out so that no block is nearly empty."""
        row_bytes = 4 * max(typical(self.problem.depth[-1].count), 1)
        wanted = 96 if self.weight_bytes < _CACHED_BYTES else min(max(_CACHED_BYTES // row_bytes, 64), 256)
        count, rows = self.problem.rows.count, self.tile.rows
        return ceil_divide(ceil_divide(count, maximum(ceil_divide(count, wanted), 1)), rows) * rows

    def _tiles(self, start: Index, stop: Index) -> Iterator[tuple[Reg, int]]:
        """Whole tiles, the last of which may step back over finished rows. A few leftover rows go singly."""
        f, rows = self.f, self.tile.rows
        if rows == 1:
            yield from ((row, 1) for row in f.range(start, stop))
            return
        total, end = self.kernel.index(self.problem.rows.count), f.constant(stop)
        rest = (end - start) % rows
        singles = select((end < rows) | (rest * 4 <= rows), end - rest, end)
        for first in f.range(start, singles, rows):
            yield smaller(first, total - rows), rows
        if not isinstance(total, int) or 0 < total % rows <= rows // 4:
            yield from ((row, 1) for row in f.range(singles, end))

    def _emit_tile(self, rows: Sequence[Bindings], panel: Index) -> None:
        f, problem, tile = self.f, self.problem, self.tile
        columns = self._columns(panel)
        zero = f.constant(0, F32.vector(tile.width))
        sums = [[f.variable(zero) for _ in columns] for _ in rows]
        *taps, inner = problem.depth
        for tap in self._loops(taps, {}):
            sources = [self._row_source({**row, **tap}) for row in rows]
            for step in self._loops([inner], tap):
                weights = self._load_weights({**rows[0], **step}, panel, columns)
                for source, row_sums in zip(sources, sums, strict=True):
                    value = source[step[inner.symbol] * self.kernel.index(self.a_step)].splat(tile.width)
                    for total, weight in zip(row_sums, weights, strict=True):
                        total.value = fma(value, weight, total.value)
        for row, row_sums in zip(rows, sums, strict=True):
            for at, total in zip(columns, row_sums, strict=True):
                self.fused.write(Lanes({**row, **at.bindings}, at.symbol, at.width, at.mask), total.value)

    def _loops(self, extents: Sequence[Extent], bindings: Bindings) -> Iterator[Bindings]:
        if not extents:
            yield bindings
            return
        extent, *inner = extents
        count = extent.count
        unrolled = extent is self.problem.depth[-1] and isinstance(count, int) and count <= _UNROLLED
        positions = range(count) if unrolled else self.f.range(0, self.kernel.index(count))
        for position in positions:
            yield from self._loops(inner, {**bindings, extent.symbol: position})

    def _columns(self, panel: Index) -> list[Lanes]:
        f, tile, extent = self.f, self.tile, self.problem.columns
        start, count = panel * tile.columns, self.kernel.index(extent.count)
        whole = isinstance(count, int) and count >= tile.columns
        if isinstance(count, int) and whole and count % tile.columns:
            start = smaller(f.constant(start), count - tile.columns)
        elif isinstance(count, int) and count <= tile.columns:
            start = 0
        positions = [start + vector * tile.width for vector in range(tile.vectors)]
        return [
            Lanes(
                {extent.symbol: at},
                extent.symbol,
                tile.width,
                None if whole else f.first_lanes(count - at, tile.width),
            )
            for at in positions
        ]

    def _row_source(self, bindings: Bindings) -> Pointer:
        kernel = self.kernel
        source = kernel.memory(self.problem.a) + kernel.index(self.a_start, bindings)
        if not self.problem.a_bounds:
            return source
        above, beside = (
            self.f.constant(kernel.index(position, bindings)).within(kernel.index(limit))
            for position, limit in self.problem.a_bounds
        )
        return Pointer(select(above & beside, source.address, self.zeros.address), F32, read_only=True)

    def _load_weights(self, bindings: Bindings, panel: Index, columns: Sequence[Lanes]) -> list[Reg]:
        kernel, problem, tile = self.kernel, self.problem, self.tile
        if self.packed is None:
            memory, offset = kernel.memory(problem.b), kernel.offset(problem.b, problem.b_index)
            return [
                kernel.load(memory, offset, Lanes({**bindings, **at.bindings}, at.symbol, at.width, at.mask))
                for at in columns
            ]
        step = flatten_index(
            [extent.position for extent in problem.depth], [extent.count for extent in problem.depth]
        )
        matrix = problem.b_matrix * self.panels * self.panel_length
        row = (
            self.packed
            + panel * kernel.index(self.panel_length)
            + kernel.index(matrix + step * tile.columns, bindings)
        )
        return [(row + vector * tile.width).load(tile.width) for vector in range(tile.vectors)]
