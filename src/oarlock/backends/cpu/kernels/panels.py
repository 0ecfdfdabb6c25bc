"""A product's weights, packed in the order in which its tiles read them."""

import math
from dataclasses import dataclass

from oarlock.backends.cpu.kernels.blocking import Blocking
from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.operands import Product, position_in
from oarlock.backends.cpu.kernels.tiles import Tile
from oarlock.backends.device_neutral.kernel import Bindings
from oarlock.backends.device_neutral.storage import Buffer, Weights
from oarlock.codegen.function import Variable
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, larger, smaller
from oarlock.codegen.types import BYTE, SCALARS
from oarlock.ir import Array, DType
from oarlock.ir.sizes import ceil_divide, product
from oarlock.ir.types import INT32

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


def fetch_ahead(row: Pointer, tile: Tile) -> None:
    """For the step of the sum whose weights start at `row`, and which is about to run."""
    # Every other line is enough for the hardware to follow.
    for shift in range(0, tile.step_weights, 2 * tile.machine.line_bytes * 8 // row.element.bits):
        (row + _PREFETCH_STEPS * tile.step_weights + shift).prefetch(1)


class Panels:
    def __init__(self, kernel: Kernel, problem: Product, blocking: Blocking) -> None:
        self._kernel, self._problem, self._blocking = kernel, problem, blocking
        self.dtype = dtype = INT32 if problem.dot.terms > 1 else kernel.storage.dtype_for(problem.b)
        if (matrices := problem.b_matrices) is None:
            self._start = kernel.memory(problem.b)
            return

        def store(weights: Weights, data: Array) -> Buffer:
            return _pack(weights, matrices(data), blocking.tile, dtype, problem.dot.in_planes)

        self._start = kernel.derived(SCALARS[dtype.name], store, problem.b)

    def after(self, slab: Bindings, panel: Index, rows: Index) -> Lookahead | None:
        """The weights that follow a slab. The tiles of these rows share the fetching of them."""
        f, blocking, tile = self._kernel.f, self._blocking, self._blocking.tile
        if blocking.resident:
            return None
        steps = self._problem.depth[blocking.slab_loops :]
        start = self.step({**slab, **{extent.symbol: 0 for extent in steps}}, panel)
        end = start + self._kernel.index(product(extent.count for extent in steps) * tile.step_weights)
        for_a_lone_row = self.dtype.itemsize * blocking.unroll * tile.step_weights * tile.rows
        pace = smaller(f.constant(for_a_lone_row) // larger(f.constant(rows), 1) + 1, tile.machine.line_bytes)
        return Lookahead(f.variable(end.address), pace)

    def step(self, bindings: Bindings, panel: Index) -> Pointer:
        """The weights for one step of the sum."""
        problem, tile, index = self._problem, self._blocking.tile, self._kernel.index
        panels = ceil_divide(problem.columns.count, tile.columns)
        step = problem.b_matrix * panels * problem.length + position_in(problem.depth)
        start = panel * index(problem.length * tile.step_weights)
        return self._start + (start + index(step * tile.step_weights, bindings))


def _pack(weights: Weights, matrices: Array, tile: Tile, dtype: DType, in_planes: bool = False) -> Buffer:
    """From [batch, ..., columns] to [batch, panel, ..., the tile's columns], with zeros past the end."""
    batch, *depth, columns = matrices.shape
    if tile.folds > 1:
        steps = matrices.reshape(batch, -1, tile.folds, columns).swapaxes(2, 3).reshape(batch, -1, columns * tile.folds)
        return _pack(weights, steps, Tile(tile.machine, tile.rows, tile.sums, tile.width), dtype)
    starts = tile.panel_starts(columns)
    shape = (batch, len(starts), *depth, tile.columns)

    def write(out: Array) -> None:
        packed = out.view(dtype).reshape(shape)
        for panel, start in enumerate(starts):
            packed[:, panel, ..., :columns] = matrices[..., start : start + tile.columns]
        if in_planes:
            pairs = out.view("int16").reshape(-1, tile.width, 2)
            pairs[...] = pairs.swapaxes(1, 2).reshape(pairs.shape)

    return weights.reserve(dtype.itemsize * math.prod(shape), write)
