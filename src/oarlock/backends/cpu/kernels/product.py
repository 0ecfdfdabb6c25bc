"""Dense convolutions and matrix products, as one kernel.

A tile of sums stays in registers: a few rows (pixels) by a few vectors of columns (output channels). Each step
loads one row of a weight panel and broadcasts one input element for each row. A convolution reads its input
in place, through one pointer for each row and tap; outside the image that pointer aims at zeros.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from oarlock.backends.cpu.kernels.blocking import MOST_SCATTERED_ROWS, choose_blocking, describe
from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.long_sums import LongSum, is_short_sum
from oarlock.backends.cpu.kernels.operands import Extent, position_in
from oarlock.backends.cpu.kernels.panels import Lookahead, Panels
from oarlock.backends.cpu.kernels.product_tasks import Task, product_tasks
from oarlock.backends.cpu.kernels.scaled_rows import Rescaling
from oarlock.backends.cpu.kernels.tile_sums import Stepping, TileSums, sum_in_routine
from oarlock.backends.cpu.kernels.vectors import vector_width
from oarlock.backends.cpu.rewrites.layers import CONVS
from oarlock.backends.device_neutral.kernel import Bindings, Lanes
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, select, smaller
from oarlock.codegen.types import F32, I32
from oarlock.ir import Node
from oarlock.ir.sizes import ceil_divide, product, stride_of, substitute


def emit_product(kernel: Kernel, node: Node) -> None:
    _Product(kernel, node).emit()


class _Product:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel, self.f = kernel, kernel.f
        self.problem, self.fused = problem, _ = describe(kernel, node)
        self.dot = dot = problem.dot
        self.blocking = choose_blocking(kernel, problem)
        self.tile = tile = self.blocking.tile
        # Of the results. A folded tile has wider vectors than its columns need.
        self.width = vector_width(kernel, problem.columns.count)
        self.panels = ceil_divide(problem.columns.count, tile.columns)
        self.slabs, self.steps = (problem.depth[: self.blocking.slab_loops], problem.depth[self.blocking.slab_loops :])
        self.packed = Panels(kernel, problem, self.blocking) if problem.b_matrices or problem.panel else None
        # Where a tile's sums wait for the next slab or for the epilogue.
        staged_rows = tile.rows + (self.blocking.most_rows if self.slabs else 0)
        self.staging = self.f.allocate(dot.sums, staged_rows * tile.columns)

        inner = problem.depth[-1]
        loops = self.steps[:-1] if inner.count == self.blocking.unroll else self.steps
        self.hottest = loops[-1] if loops and tile.rows > 1 else None
        self.a_step = stride_of(problem.a_offset, inner.symbol) or 0
        # The offset in `a` and the bounded positions, each as its value at the first tap and a move from there.
        places = substitute(problem.a_offset, {inner.symbol: 0}), *(position for position, _ in problem.a_bounds)
        corners = [substitute(place, {extent.symbol: 0 for extent in self.steps}) for place in places]
        self.a_parts = [(corner, place - corner) for corner, place in zip(corners, places, strict=True)]
        if problem.a_bounds:
            assert isinstance(inner.count, int) and self.a_step in (0, dot.terms)
            self.zeros = kernel.filler(problem.a, inner.count * dot.terms, 0)
        self.corrections = kernel.derived(I32, problem.corrections, problem.b) if problem.corrections else None
        self.rescaling = Rescaling(kernel, problem) if problem.is_scaled else None

        # Otherwise a whole tile's epilogue takes its sums from the registers.
        self.is_staged = bool(self.slabs or self.rescaling or (self.blocking.staged and tile.rows > 1))

        integers = "int16" if problem.is_scaled else "int8"
        dtype = (
            integers if dot.sums is not F32 else "bfloat16" if dot.terms > 1 else kernel.storage.dtype_for(problem.b)
        )
        kind = "conv{}x{}".format(*problem.b.shape) if node.op in CONVS else "matmul"
        kernel.name = f"{dtype}_{kind}_{tile.rows}x{tile.columns}{dot.instruction}"
        kernel.flops = node.output.type.count * problem.length * dot.terms * 2
        kernel.is_mostly_full = True
        fetching = problem.b.type.nbytes // kernel.target.machine.l3_bytes_per_cycle
        kernel.cycles = node.output.type.count * (problem.length + 8) // kernel.target.lanes + fetching

    def emit(self) -> None:
        kernel, problem, blocking = self.kernel, self.problem, self.blocking
        panels = 1 if blocking.resident else self.panels
        for task in product_tasks(kernel, blocking, problem.batch.count, problem.rows.count, panels):
            for slab in self._loops(self.slabs, {problem.batch.symbol: task.matrix}):
                upcoming = self.packed.after(slab, task.panel, task.stop - task.start) if self.packed else None
                for place, is_whole in self._tiles(task):
                    for panel in self.f.range(0, kernel.index(self.panels)) if blocking.resident else [task.panel]:
                        self._emit_tile(task, slab, place, is_whole, panel, upcoming)

    def _tiles(self, task: Task) -> Iterator[tuple[Reg, Reg | None]]:
        """Each tile's first new row, and whether the tile is whole. None says that all are.

        The last whole tile may step back over finished rows. Fewer leftover rows go in short tiles instead.
        """
        f, tile, total = self.f, self.tile, self.problem.rows.count
        if tile.rows == 1 or (isinstance(total, int) and not 0 < total % tile.rows <= tile.most_leftover):
            yield from ((place, None) for place in f.range(task.start, task.stop, tile.rows))
            return
        following = f.variable(task.start)
        with f.forever():
            place = following.value
            f.break_if(place >= task.stop)
            following.value = place + select(place < task.leftover, tile.rows, tile.short_rows)
            yield place, place < task.leftover

    def _emit_tile(
        self, task: Task, slab: Bindings, place: Reg, is_whole: Reg | None, panel: Index, upcoming: Lookahead | None
    ) -> None:
        f, tile, total = self.f, self.tile, self.kernel.index(self.problem.rows.count)
        first = smaller(place, f.constant(total) - tile.rows) if tile.rows > 1 else place
        first = first if is_whole is None else select(is_whole, first, place)
        saved = self.staging + ((place - task.start) * tile.columns if self.slabs else 0)
        position, columns = f.constant(self.kernel.index(position_in(self.slabs), slab)), self._columns(panel)

        def write_rows(height: Index) -> None:
            for row in f.range(place, smaller(first + height, task.stop)):
                sums = saved + (row - first) * tile.columns
                self._write_row({**slab, self.problem.rows.symbol: row}, sums, panel, columns)

        for whole in [True] if is_whole is None else f.either(is_whole):
            height = tile.rows if whole else tile.short_rows
            # In a short tile, rows past the end repeat the last one.
            numbers = [
                first + n if whole or not n else smaller(first + n, f.constant(total) - 1) for n in range(height)
            ]
            rows = [{**slab, self.problem.rows.symbol: number} for number in numbers]
            ahead, adds = upcoming if whole else None, position > 0 if self.slabs else None
            if self.is_staged:
                self._save_sums(rows, columns, panel, ahead, saved, adds)
            elif whole or height == 1:
                results = self._accumulate(rows, columns, panel, ahead).results(self.width)
                for result, at in zip(results, (at.within(row) for row in rows for at in columns), strict=True):
                    self._write(at, result)
            else:
                self._save_sums(rows, columns, panel, ahead, saved, adds)
                write_rows(height)
        if self.is_staged:
            last_slab = self.kernel.index(product(extent.count for extent in self.slabs) - 1)
            with f.when(position.equals(last_slab)) if self.slabs else nullcontext():
                write_rows(tile.rows if is_whole is None else select(is_whole, tile.rows, tile.short_rows))

    def _write_row(self, row: Bindings, saved: Pointer, panel: Index, columns: Sequence[Lanes]) -> None:
        places = [saved + shift for shift in self.tile.shifts]
        if self.rescaling:
            row_step = self.rescaling.row_step(row)
            with self.f.when(row_step.equals(math.inf)):
                steps, lone = self._loops(self.problem.depth, row), self._stepping(1)
                words = ((step, self._load_weights(lone, step, panel, columns)) for step in steps)
                self.rescaling.keep_signs(places, self.width, words)
        for place, at in zip(places, columns, strict=True):
            result = place.load(self.width)
            self._write(at.within(row), self.rescaling.restored(result, row_step, at) if self.rescaling else result)

    def _write(self, at: Lanes, result: Reg) -> None:
        if self.corrections is not None:
            columns = self.problem.columns
            result += self.kernel.load(self.corrections, self.problem.b_matrix * columns.count + columns.position, at)
        self.fused.write(at, result)

    def _stepping(self, height: int) -> Stepping:
        blocking, inner = self.blocking, self.steps[-1]
        # A short tile is rare, and not worth the code of a longer loop.
        unroll = blocking.unroll if height == self.tile.rows or inner.count == blocking.unroll else self.tile.folds
        run = blocking.run if unroll == blocking.unroll else 1
        return Stepping(self.kernel.target, self.dot, self.tile, height, unroll, run, blocking.streamed)

    def _save_sums(
        self,
        rows: Sequence[Bindings],
        columns: Sequence[Lanes],
        panel: Index,
        upcoming: Lookahead | None,
        saved: Pointer,
        adds: Reg | None,
    ) -> None:
        if self.packed is None or not self._suits_a_routine():
            self._accumulate(rows, columns, panel, upcoming).save(saved, adds)
            return
        start, count = {extent.symbol: 0 for extent in self.steps}, self.kernel.index(self.steps[-1].count)
        sources = [self._row_source(self._corner(row), start) for row in rows]
        weights = self.packed.step({**rows[0], **start}, panel)
        sum_in_routine(self.f, self._stepping(len(rows)), sources, weights, count, upcoming, saved, adds)

    def _suits_a_routine(self) -> bool:
        """There each row has an address of its own. With one vector for each, their index would cost an FMA's time."""
        (*taps, inner), tile = self.steps, self.tile
        is_plain = all(tap.count == 1 for tap in taps) and self.a_step == self.dot.terms
        is_long = self.dot.sums.is_float and not is_short_sum([inner])
        return is_plain and not is_long and tile.sums > 1 and 1 < tile.rows <= MOST_SCATTERED_ROWS

    def _accumulate(
        self, rows: Sequence[Bindings], columns: Sequence[Lanes], panel: Index, upcoming: Lookahead | None
    ) -> TileSums:
        (*taps, inner), stepping = self.steps, self._stepping(len(rows))
        sums, corners = TileSums(self.f, stepping), [self._corner(row) for row in rows]
        long_sum = LongSum(self.kernel, self.steps, sums.totals)
        for tap in self._loops(taps, {}, 1, long_sum):
            sources = [self._row_source(corner, tap) for corner in corners]
            for copy, step in enumerate(self._loops([inner], tap, stepping.unroll, long_sum)):
                if copy % self.tile.folds:
                    continue
                weights = self._load_weights(stepping, {**rows[0], **step}, panel, columns)
                if upcoming is not None and copy == 0:
                    upcoming.fetch()
                distance = step[inner.symbol] * self.kernel.index(self.a_step)
                sums.add_step(copy, (source + distance for source in sources), weights)
        long_sum.finish()
        return sums

    def _loops(
        self, extents: Sequence[Extent], bindings: Bindings, unroll: int = 1, long_sum: LongSum | None = None
    ) -> Iterator[Bindings]:
        if not extents:
            yield bindings
            return
        extent, *inner = extents
        for start, stop in long_sum.runs(extent, unroll) if long_sum else [(0, self.kernel.index(extent.count))]:
            for position in self.f.range(start, stop, unroll, tight=extent is self.hottest):
                for copy in range(unroll):
                    yield from self._loops(inner, {**bindings, extent.symbol: position + copy}, 1, long_sum)

    def _columns(self, panel: Index) -> list[Lanes]:
        f, tile, symbol = self.f, self.tile, self.problem.columns.symbol
        start, count = panel * tile.columns, self.kernel.index(self.problem.columns.count)
        if isinstance(count, int) and count <= tile.columns:
            start = 0
        elif isinstance(count, int):
            start = smaller(f.constant(start), count - tile.columns) if count % tile.columns else start
            return [Lanes({symbol: start + shift}, symbol, self.width) for shift in tile.shifts]
        return [
            Lanes({symbol: start + shift}, symbol, self.width, f.first_lanes(count - start - shift, self.width))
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

    def _load_weights(self, stepping: Stepping, step: Bindings, panel: Index, columns: Sequence[Lanes]) -> list[Reg]:
        kernel, problem = self.kernel, self.problem
        if self.packed is None:
            memory, offset = kernel.memory(problem.b), kernel.offset(problem.b, problem.b_index)
            return [kernel.load(memory, offset, at.within(step)) for at in columns]
        return stepping.packed_weights(self.packed.step(step, panel))
