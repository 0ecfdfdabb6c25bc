"""Dense convolutions and matrix products, as one kernel.

A tile of sums stays in registers: a few rows (pixels) by a few vectors of columns (output channels). Each step
loads one row of a weight panel and broadcasts one input element for each row. A convolution reads its input
in place, through one pointer for each row and tap; outside the image that pointer aims at zeros.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oarlock.backends.cpu.kernel import Bindings, Kernel, Lanes
from oarlock.backends.cpu.kernels.blocking import choose_blocking, describe
from oarlock.backends.cpu.kernels.operands import Extent
from oarlock.backends.cpu.kernels.tiles import pack_panels
from oarlock.codegen.function import Variable
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, fma, larger, select, smaller
from oarlock.codegen.types import BYTE, F32, SCALARS
from oarlock.ir import Node, Size
from oarlock.ir.shapes import flatten_index
from oarlock.ir.sizes import ceil_divide, product, stride_of, substitute

_LINE_BYTES = 64
# How many steps ahead a panel's rows are fetched into the first-level cache.
_PREFETCH_STEPS = 4


@dataclass
class Lookahead:
    """Brings a run of memory into the second-level cache, a few bytes at a time."""

    address: Variable
    pace: Reg

    def fetch(self) -> None:
        place = Pointer(self.address.value, BYTE)
        place.prefetch(2)
        self.address.value = (place + self.pace).address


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
        self.stored = kernel.storage.dtype_for(problem.b) if problem.b_matrices is not None else problem.b.dtype
        if problem.b_matrices is not None:
            panels = pack_panels(kernel.storage.weights, problem.b_matrices, tile, self.stored)
            self.packed = kernel.pointer(panels, SCALARS[self.stored.name])
        # Where a tile's sums wait for the next slab or for the epilogue.
        self.staging = self.f.allocate(F32, (self.blocking.most_rows if self.slabs else tile.rows) * tile.columns)

        inner = problem.depth[-1]
        loops = self.steps[:-1] if inner.count == self.blocking.unroll else self.steps
        self.hottest = loops[-1] if loops and tile.rows > 1 else None
        # With every register taken, LLVM would spill one if it were free to reorder the steps.
        self.is_crowded = (tile.rows + 1) * tile.vectors + 1 == kernel.target.registers
        self.a_step = stride_of(problem.a_offset, inner.symbol) or 0
        # The offset in `a` and the bounded positions, each as its value at the first tap and a move from there.
        places = substitute(problem.a_offset, {inner.symbol: 0}), *(position for position, _ in problem.a_bounds)
        corners = [substitute(place, {extent.symbol: 0 for extent in self.steps}) for place in places]
        self.a_parts = [(corner, place - corner) for corner, place in zip(corners, places, strict=True)]
        if problem.a_bounds:
            assert isinstance(inner.count, int) and self.a_step in (0, 1)
            self.zeros = kernel.filler(problem.a, inner.count, 0)

        kernel.name = f"{self.stored}_{node.op.name}{window}_{tile.rows}x{tile.columns}"
        kernel.flops = node.output.type.count * problem.length * 2
        kernel.cycles = node.output.type.count * (problem.length + 8) // kernel.target.lanes

    def emit(self) -> None:
        kernel, problem, blocking = self.kernel, self.problem, self.blocking
        blocks = ceil_divide(problem.rows.count, blocking.rows)
        grid = problem.batch.count, blocks, 1 if blocking.resident else self.panels
        for (batch, block, own_panel), *parts in kernel.divisible_tasks(grid, blocking.parts):
            start, stop = self._rows_of(block, parts)
            for slab in self._loops(self.slabs, {problem.batch.symbol: batch}):
                upcoming = self._next_slab(slab, own_panel, stop - start)
                for first, place, height in self._tiles(start, stop):
                    for panel in self.f.range(0, kernel.index(self.panels)) if blocking.resident else [own_panel]:
                        self._emit_tile(slab, first, height, panel, place - start, upcoming)

    def _rows_of(self, block: Index, parts: Sequence[Index]) -> tuple[Index, Index]:
        """Parts meet between tiles. One may be empty."""
        start, stop = self.kernel.chunk(block, self.blocking.rows, self.problem.rows.count)
        if self.blocking.parts == 1:
            return start, stop
        tiles = self.f.constant(stop - start + self.tile.rows - 1) // self.tile.rows
        first, end = (smaller(tiles * part // self.blocking.parts * self.tile.rows + start, stop) for part in parts)
        return first, end

    def _tiles(self, start: Index, stop: Index) -> Iterator[tuple[Reg, Reg, int]]:
        """Each tile's first row, its place in the block, and its height.

        The last whole tile may step back over finished rows. Fewer leftover rows go in short tiles instead.
        """
        f, rows, short = self.f, self.tile.rows, self.tile.short_rows
        leftover = start
        if rows > short:
            total, end = self.kernel.index(self.problem.rows.count), f.constant(stop)
            rest, most = (end - start) % rows, short * ((rows - 1) // max(short, self.tile.least_cost))
            leftover = select((end < rows) | (rest <= most), end - rest, end)
            yield from ((smaller(place, total - rows), place, rows) for place in f.range(start, leftover, rows))
            if isinstance(total, int) and not 0 < total % rows <= most:
                return
        yield from ((place, place, short) for place in f.range(leftover, stop, short))

    def _row(self, slab: Bindings, first: Reg, number: Index, height: int) -> Bindings:
        """In a short tile, rows past the end repeat the last one."""
        row = first + number
        if 1 < height < self.tile.rows:
            row = smaller(row, self.kernel.index(self.problem.rows.count - 1))
        return {**slab, self.problem.rows.symbol: row}

    def _emit_tile(
        self, slab: Bindings, first: Reg, height: int, panel: Index, place: Reg, upcoming: Lookahead | None
    ) -> None:
        f, width = self.f, self.tile.width
        rows, columns = [self._row(slab, first, number, height) for number in range(height)], self._columns(panel)
        sums = [f.variable(f.constant(0, F32.vector(width))) for _ in rows for _ in columns]
        saved = self.staging + (place * self.tile.columns if self.slabs else 0)
        position = f.constant(self.kernel.index(_position(self.slabs), slab))
        if self.slabs:
            with f.when(position > 0):
                for number, total in enumerate(sums):
                    total.value = (saved + number * width).load(width)
        is_whole = height == self.tile.rows
        self._accumulate(sums, rows, columns, panel, upcoming if is_whole else None)
        if not self.slabs and (height == 1 or (is_whole and not self.blocking.staged)):
            for total, at in zip(sums, (at.within(row) for row in rows for at in columns), strict=True):
                self.fused.write(at, total.value)
            return
        for number, total in enumerate(sums):
            (saved + number * width).store(total.value)
        with f.when(position.equals(self.kernel.index(product(extent.count for extent in self.slabs) - 1))):
            for row in f.range(0, height):
                for shift, at in zip(self.tile.shifts, columns, strict=True):
                    result = (saved + row * self.tile.columns + shift).load(width)
                    self.fused.write(at.within(self._row(slab, first, row, height)), result)

    def _accumulate(
        self,
        sums: Sequence[Variable],
        rows: Sequence[Bindings],
        columns: Sequence[Lanes],
        panel: Index,
        upcoming: Lookahead | None,
    ) -> None:
        *taps, inner = self.steps
        # A short tile is rare, and not worth the code of a longer loop.
        unroll = self.blocking.unroll if len(rows) == self.tile.rows or inner.count == self.blocking.unroll else 1
        corners = [self._corner(row) for row in rows]
        for tap in self._loops(taps, {}):
            sources = [self._row_source(corner, tap) for corner in corners]
            for copy, step in enumerate(self._loops([inner], tap, unroll)):
                weights = self._load_weights({**rows[0], **step}, panel, columns)
                if upcoming is not None and copy == 0:
                    upcoming.fetch()
                for row, source in enumerate(sources):
                    value = self._load(source + step[inner.symbol] * self.kernel.index(self.a_step))
                    for total, weight in zip(sums[row * len(columns) :], weights, strict=False):
                        more = fma(value, weight, total.value)
                        total.value = more.in_order() if self.is_crowded else more

    def _loops(self, extents: Sequence[Extent], bindings: Bindings, unroll: int = 1) -> Iterator[Bindings]:
        if not extents:
            yield bindings
            return
        extent, *inner = extents
        count = self.kernel.index(extent.count)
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

    def _corner(self, row: Bindings) -> list[Index]:
        """For the row's first tap. LLVM would not move the divisions out of the loops over taps."""
        return [self.kernel.index(at_corner, row) for at_corner, _ in self.a_parts]

    def _row_source(self, corner: Sequence[Index], tap: Bindings) -> Pointer:
        kernel = self.kernel
        offset, *moves = (kernel.index(move, tap) for _, move in self.a_parts)
        source = kernel.memory(self.problem.a) + corner[0] + offset
        if not self.problem.a_bounds:
            return source
        in_height, in_width = (
            self.f.constant(position + move).within(kernel.index(limit))
            for position, move, (_, limit) in zip(corner[1:], moves, self.problem.a_bounds, strict=True)
        )
        return source.or_else(in_height & in_width, self.zeros)

    def _load_weights(self, bindings: Bindings, panel: Index, columns: Sequence[Lanes]) -> list[Reg]:
        kernel, problem, tile = self.kernel, self.problem, self.tile
        if self.packed is None:
            memory, offset = kernel.memory(problem.b), kernel.offset(problem.b, problem.b_index)
            return [kernel.load(memory, offset, at.within(bindings)) for at in columns]
        row = self.packed + self._packed_offset(bindings, panel)
        if self.blocking.streamed:
            # Every other line is enough for the hardware to follow.
            for shift in range(0, tile.columns, 2 * _LINE_BYTES // self.stored.itemsize):
                (row + _PREFETCH_STEPS * tile.columns + shift).prefetch(1)
        return [self._load(row + shift, tile.width) for shift in tile.shifts]

    def _load(self, source: Pointer, lanes: int = 0) -> Reg:
        return source.load_in_order(lanes) if self.is_crowded else source.load(lanes)

    def _packed_offset(self, bindings: Bindings, panel: Index) -> Index:
        problem, columns = self.problem, self.tile.columns
        step = problem.b_matrix * self.panels * problem.length + _position(problem.depth)
        return panel * self.kernel.index(problem.length * columns) + self.kernel.index(step * columns, bindings)

    def _next_slab(self, slab: Bindings, panel: Index, rows: Index) -> Lookahead | None:
        """The tiles of these rows share the fetching of the weights that are needed next."""
        if self.packed is None or self.blocking.resident:
            return None
        start = self._packed_offset({**slab, **{extent.symbol: 0 for extent in self.steps}}, panel)
        length = product(extent.count for extent in self.steps) * self.tile.columns
        bytes_for_a_row = self.stored.itemsize * self.blocking.unroll * self.tile.columns * self.tile.rows
        pace = smaller(self.f.constant(bytes_for_a_row) // larger(self.f.constant(rows), 1) + 1, _LINE_BYTES)
        return Lookahead(self.f.variable((self.packed + start + self.kernel.index(length)).address), pace)


def _position(loops: Sequence[Extent]) -> Size:
    return flatten_index([extent.position for extent in loops], [extent.count for extent in loops])
