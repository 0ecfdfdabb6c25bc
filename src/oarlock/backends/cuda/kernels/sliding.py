"""Depthwise convolution and pooling. A thread takes a vector of channels in a few neighbouring columns."""

import functools
import math
from collections.abc import Iterable, Iterator

from oarlock import primitives as p
from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.generated.addresses import common_factor
from oarlock.backends.generated.combining import combiner
from oarlock.backends.generated.fused import Fused
from oarlock.backends.generated.kernel import Bindings, Lanes
from oarlock.backends.generated.views import counter, counters
from oarlock.codegen.registers import Index, Reg, fma
from oarlock.codegen.types import F32
from oarlock.ir import Node, Size
from oarlock.ir.sizes import ceil_divide
from oarlock.ir.types import static_shape
from oarlock.primitives.windows import reads_padding

_THREADS, _LEAST_BLOCKS, _WIDEST = 128, 4, 4
# Neighbours share most of their loads, but a small image needs every thread that it can get.
_COLUMNS = (1, 4)
# The assembler does all unrolled loads first, and more than these would spill.
_MOST_UNROLLED_COLUMNS, _MOST_UNROLLED_TAPS = 7, 9


def emit_sliding(job: Job, node: Node) -> Iterator[Kernel]:
    window = node.attrs["window"] if node.op is p.pool else static_shape(node.inputs[1].shape[:2])
    assert window is not None
    for columns in _COLUMNS if window[1] <= _MOST_UNROLLED_COLUMNS else _COLUMNS[:1]:
        yield _Sliding(job, node, window, columns).emit()


class _Sliding:
    def __init__(self, job: Job, node: Node, window: tuple[int, ...], columns: int) -> None:
        self.node, self.window, self.columns, self.x = node, window, columns, node.inputs[0]
        kind = node.attrs.get("kind", "sum")
        name = f"{'depthwise' if node.op is p.conv else f'{kind}_pool'}{window[0]}x{window[1]}"
        self.kernel = Kernel(job, f"float32_{name}", _THREADS, f"by{columns}")
        self.combine, self.neutral = combiner(kind, self.x.dtype)
        self.width = common_factor(node.output.shape[3], _WIDEST)
        self.image, self.row, self.column, self.channel = counters("axis", node.output.shape)
        self.tap_row, self.tap_column = counter("tap_row", window[0]), counter("tap_column", window[1])
        self.is_padded = reads_padding(self.x.shape, window, node.attrs)

    def emit(self) -> Kernel:
        kernel, f, width = self.kernel, self.kernel.f, self.width
        images, rows, columns, channels = self.node.output.shape
        fused = Fused(kernel, [axis.size for axis in (self.image, self.row, self.column, self.channel)])
        grid = images, rows, ceil_divide(columns, self.columns), channels // width
        for image, row, run, vector in kernel.tasks(*grid):
            first = run * self.columns
            place = {self.image: image, self.row: row, self.column: first, self.channel: vector * width}
            for number, total in enumerate(self._totals(place)):
                with f.when(first + number < kernel.index(columns)):
                    fused.write(self._lanes({**place, self.column: first + number}), total)
        kernel.least_blocks = _LEAST_BLOCKS
        taps = math.prod(self.window)
        kernel.flops = 2 * taps * self.node.output.type.count if self.node.op is p.conv else 0
        kernel.cost = kernel.waves * (taps * (self.columns + 2) + 8 * self.columns)
        return kernel

    def _totals(self, place: Bindings) -> list[Reg]:
        f, attrs = self.kernel.f, self.node.attrs
        start = f.constant(self.neutral, F32.vector(self.width if self.width > 1 else 0))
        totals = [f.variable(start) for _ in range(self.columns)]
        for tap_row in self._taps(0, math.prod(self.window) <= _MOST_UNROLLED_TAPS):
            for tap_column in self._taps(1, self.window[1] <= _MOST_UNROLLED_COLUMNS):
                at = self._lanes({**place, self.tap_row: tap_row, self.tap_column: tap_column})
                # As a constant, it makes the loads that neighbours share come out as the same expression.
                tap = tap_column if isinstance(tap_column, int) else self.tap_column.size
                for number, total in enumerate(totals):
                    seen = self._load(at, number * attrs["strides"][1] + tap * attrs["dilations"][1])
                    total.value = self._added(total.value, seen, at)
        return [total.value for total in totals]

    def _taps(self, axis: int, unrolled: bool) -> Iterable[Index]:
        return range(self.window[axis]) if unrolled else self.kernel.f.range(0, self.window[axis])

    def _added(self, total: Reg, seen: Reg, at: Lanes) -> Reg:
        if self.node.op is p.pool:
            return self.combine(total, seen)
        index = self.tap_row.size, self.tap_column.size, 0, self.channel.size
        return fma(seen, self.kernel.read(self.node.inputs[1], index, at), total)

    def _load(self, at: Lanes, shift: Size) -> Reg:
        kernel, attrs = self.kernel, self.node.attrs
        row = self.row.size * attrs["strides"][0] + self.tap_row.size * attrs["dilations"][0] - attrs["padding"][0]
        column = self.column.size * attrs["strides"][1] + shift - attrs["padding"][1]
        bounds = list(zip((row, column), self.x.shape[1:3], strict=True))
        # The last run of columns may reach past the image.
        tested = bounds if self.is_padded else bounds[1:] if self.columns > 1 else []
        inside = [kernel.f.constant(kernel.index(i, at.bindings)).within(kernel.index(end)) for i, end in tested]
        memory = kernel.memory(self.x)
        guard = (functools.reduce(Reg.__and__, inside), kernel.filler(memory, self.neutral)) if inside else None
        return kernel.load(memory, kernel.offset(self.x, (self.image.size, row, column, self.channel.size)), at, guard)

    def _lanes(self, bindings: Bindings) -> Lanes:
        return Lanes(bindings, self.channel, self.width)
