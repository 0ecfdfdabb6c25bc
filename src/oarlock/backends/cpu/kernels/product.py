"""Dense convolutions and matrix products, as one kernel.

A tile of sums stays in registers: a few rows (pixels) by a few vectors of columns (output channels). Each step
loads one row of a weight panel and broadcasts one input element for each row. A convolution reads its input
in place, through one pointer for each row and tap; outside the image that pointer aims at zeros.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from oarlock.backends.cpu.kernel import Bindings, Kernel, Lanes
from oarlock.backends.cpu.kernels.blocking import choose_blocking, describe
from oarlock.backends.cpu.kernels.operands import Extent
from oarlock.backends.cpu.kernels.tiles import pack_panels
from oarlock.codegen.function import Variable
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, fma, select, smaller
from oarlock.codegen.types import BYTE, F32
from oarlock.ir import Node, Size
from oarlock.ir.shapes import flatten_index
from oarlock.ir.sizes import ceil_divide, minimum, product, stride_of, substitute

_LINE_BYTES = 64
# How many steps ahead a panel's rows are fetched into the first-level cache.
_PREFETCH_STEPS = 4


def emit_product(kernel: Kernel, node: Node) -> None:
    _Product(kernel, node).emit()


class _Product:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel, self.f = kernel, kernel.f
        self.problem, self.fused = problem, _ = describe(kernel, node)
        window = "x".join(str(extent.count) for extent in problem.depth[:-1])
        self.blocking = choose_blocking(kernel, problem)
        self.tile = tile = self.blocking.tile
        self.panels = ceil_divide(problem.columns.count, tile.columns)
        self.slabs, self.steps = (problem.depth[: self.blocking.slab_loops], problem.depth[self.blocking.slab_loops :])
        self.packed = None
        if problem.b_matrices is not None:
            self.packed = kernel.pointer(pack_panels(kernel.storage.weights, problem.b_matrices, tile), F32)
        # Where a tile's sums wait for the next slab or for the epilogue.
        self.staging = self.f.allocate(F32, (self.blocking.most_rows if self.slabs else tile.rows) * tile.columns)

        inner = problem.depth[-1]
        loops = self.steps[:-1] if inner.count == self.blocking.unroll else self.steps
        self.hottest = loops[-1] if loops and tile.rows > 1 else None
        self.steps_per_fetch = min(self.blocking.unroll, 2)
        self.a_step = stride_of(problem.a_offset, inner.symbol) or 0
        self.a_start = substitute(problem.a_offset, {inner.symbol: 0})
        if problem.a_bounds:
            assert isinstance(inner.count, int) and self.a_step in (0, 1)
            self.zeros = kernel.table(np.zeros(inner.count, np.float32))

        kernel.name = f"float32_{node.op.name}{window}_{tile.rows}x{tile.columns}"
        kernel.flops = node.output.type.count * problem.length * 2
        kernel.cycles = node.output.type.count * (problem.length + 8) // kernel.target.lanes

    def emit(self) -> None:
        kernel, problem, blocking = self.kernel, self.problem, self.blocking
        blocks = ceil_divide(problem.rows.count, blocking.rows)
        for batch, block, own_panel in kernel.tasks(
            problem.batch.count, blocks, 1 if blocking.resident else self.panels
        ):
            start, stop = kernel.chunk(block, blocking.rows, problem.rows.count)
            for slab in self._loops(self.slabs, {problem.batch.symbol: batch}):
                upcoming = self._next_slab(slab, own_panel)
                for first, place, height in self._tiles(start, stop):
                    rows = [{**slab, problem.rows.symbol: first + row} for row in range(height)]
                    for panel in self.f.range(0, kernel.index(self.panels)) if blocking.resident else [own_panel]:
                        self._emit_tile(rows, panel, place - start, upcoming if height > 1 else None)

    def _tiles(self, start: Index, stop: Index) -> Iterator[tuple[Reg, Reg, int]]:
        """Each tile's first row, its place in the block, and its height.

        The last whole tile may step back over finished rows. A few leftover rows go singly instead.
        """
        f, rows = self.f, self.tile.rows
        singles = start
        if rows > 1:
            total, end = self.kernel.index(self.problem.rows.count), f.constant(stop)
            rest = (end - start) % rows
            singles = select((end < rows) | (rest * 4 <= rows), end - rest, end)
            yield from ((smaller(place, total - rows), place, rows) for place in f.range(start, singles, rows))
            if isinstance(total, int) and not 0 < total % rows <= rows // 4:
                return
        yield from ((place, place, 1) for place in f.range(singles, stop))

    def _emit_tile(self, rows: Sequence[Bindings], panel: Index, place: Reg, upcoming: Variable | None) -> None:
        f, width = self.f, self.tile.width
        columns = self._columns(panel)
        sums = [f.variable(f.constant(0, F32.vector(width))) for _ in rows for _ in columns]
        if not self.slabs and (len(rows) == 1 or not self.blocking.staged):
            self._accumulate(sums, rows, columns, panel, upcoming)
            for total, at in zip(sums, (at.within(row) for row in rows for at in columns), strict=True):
                self.fused.write(at, total.value)
            return
        saved = self.staging + (place * self.tile.columns if self.slabs else 0)
        slab = f.constant(self.kernel.index(_position(self.slabs), rows[0]))
        if self.slabs:
            with f.when(slab > 0):
                for number, total in enumerate(sums):
                    total.value = (saved + number * width).load(width)
        self._accumulate(sums, rows, columns, panel, upcoming)
        for number, total in enumerate(sums):
            (saved + number * width).store(total.value)
        with f.when(slab.equals(self.kernel.index(product(extent.count for extent in self.slabs) - 1))):
            symbol = self.problem.rows.symbol
            for row in f.range(0, len(rows)):
                for shift, at in zip(self.tile.shifts, columns, strict=True):
                    result = (saved + row * self.tile.columns + shift).load(width)
                    self.fused.write(at.within({**rows[0], symbol: rows[0][symbol] + row}), result)

    def _accumulate(
        self,
        sums: Sequence[Variable],
        rows: Sequence[Bindings],
        columns: Sequence[Lanes],
        panel: Index,
        upcoming: Variable | None,
    ) -> None:
        *taps, inner = self.steps
        for tap in self._loops(taps, {}):
            sources = [self._row_source({**row, **tap}) for row in rows]
            for copy, step in enumerate(self._loops([inner], tap)):
                weights = self._load_weights({**rows[0], **step}, panel, columns)
                if upcoming is not None and copy % self.steps_per_fetch == 0:
                    self._prefetch(upcoming)
                for row, source in enumerate(sources):
                    value = source[step[inner.symbol] * self.kernel.index(self.a_step)].splat(self.tile.width)
                    for total, weight in zip(sums[row * len(columns) :], weights, strict=False):
                        total.value = fma(value, weight, total.value)

    def _loops(self, extents: Sequence[Extent], bindings: Bindings) -> Iterator[Bindings]:
        if not extents:
            yield bindings
            return
        extent, *inner = extents
        count = self.kernel.index(extent.count)
        unroll = self.blocking.unroll if extent is self.steps[-1] else 1
        for position in self.f.range(0, count, unroll, tight=extent is self.hottest):
            for copy in range(unroll):
                yield from self._loops(inner, {**bindings, extent.symbol: position + copy})

    def _columns(self, panel: Index) -> list[Lanes]:
        f, tile, symbol = self.f, self.tile, self.problem.columns.symbol
        start, count = panel * tile.columns, self.kernel.index(self.problem.columns.count)
        if isinstance(count, int) and count <= tile.columns:
            start = 0
        elif isinstance(count, int):
            start = smaller(f.constant(start), count - tile.columns) if count % tile.columns else start
            return [Lanes({symbol: start + shift}, symbol, tile.width) for shift in tile.shifts]
        return [
            Lanes({symbol: start + shift}, symbol, tile.width, f.first_lanes(count - start - shift, tile.width))
            for shift in tile.shifts
        ]

    def _row_source(self, bindings: Bindings) -> Pointer:
        kernel = self.kernel
        source = kernel.memory(self.problem.a) + kernel.index(self.a_start, bindings)
        if not self.problem.a_bounds:
            return source
        in_height, in_width = (
            self.f.constant(kernel.index(position, bindings)).within(kernel.index(limit))
            for position, limit in self.problem.a_bounds
        )
        return source.or_else(in_height & in_width, self.zeros)

    def _load_weights(self, bindings: Bindings, panel: Index, columns: Sequence[Lanes]) -> list[Reg]:
        kernel, problem, tile = self.kernel, self.problem, self.tile
        if self.packed is None:
            memory, offset = kernel.memory(problem.b), kernel.offset(problem.b, problem.b_index)
            return [kernel.load(memory, offset, at.within(bindings)) for at in columns]
        row = self.packed + self._packed_offset(bindings, panel)
        if self.blocking.streamed:
            for shift in range(0, tile.columns, _LINE_BYTES // 4):
                (row + _PREFETCH_STEPS * tile.columns + shift).prefetch(1)
        return [(row + shift).load(tile.width) for shift in tile.shifts]

    def _packed_offset(self, bindings: Bindings, panel: Index) -> Index:
        problem, columns = self.problem, self.tile.columns
        step = problem.b_matrix * self.panels * problem.length + _position(problem.depth)
        return panel * self.kernel.index(problem.length * columns) + self.kernel.index(step * columns, bindings)

    def _next_slab(self, slab: Bindings, panel: Index) -> Variable | None:
        """The byte offset of the weights that are needed next. The block's tiles share the fetching of them."""
        if self.packed is None or self.blocking.resident:
            return None
        start = self._packed_offset({**slab, **{extent.symbol: 0 for extent in self.steps}}, panel)
        length = product(extent.count for extent in self.steps) * self.tile.columns
        return self.f.variable((start + self.kernel.index(length)) * 4)

    def _prefetch(self, upcoming: Variable) -> None:
        assert self.packed is not None
        (self.packed.viewed_as(BYTE) + upcoming.value).prefetch(2)
        pace = ceil_divide(4 * self.steps_per_fetch * self.tile.columns * self.tile.rows, self.blocking.rows)
        upcoming.value += self.kernel.index(minimum(pace, _LINE_BYTES))


def _position(loops: Sequence[Extent]) -> Size:
    return flatten_index([extent.position for extent in loops], [extent.count for extent in loops])
