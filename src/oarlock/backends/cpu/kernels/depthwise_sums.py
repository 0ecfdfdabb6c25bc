"""The gradient of a depthwise filter.

For one vector of channels, the sums of a few rows of taps stay in registers along a line of pixels. So do the inputs
that the window moves over, and each is loaded once.
"""

import math

import numpy as np

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.vectors import overlapping_vectors, vector_width
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.fused import Fused
from oarlock.backends.device_neutral.kernel import Lanes
from oarlock.backends.device_neutral.views import counter, counters
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, fma
from oarlock.codegen.types import F32
from oarlock.ir import Node
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import ceil_divide, product


def emit_depthwise_sums(kernel: Kernel, node: Node) -> None:
    _DepthwiseSums(kernel, node).emit()


class _DepthwiseSums:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel, self.f, self.attrs = kernel, kernel.f, node.attrs
        self.x, self.g = node.inputs
        self.chunks, self.high, self.wide, _, self.channels = map(typical, node.output.shape)
        self.width, self.lines = vector_width(kernel, self.channels), product(self.g.shape[:2])
        most_rows = max((kernel.target.instructions.registers - 2) // (2 * self.wide), 1)
        self.passes = math.ceil(self.high / most_rows)
        self.rows = math.ceil(self.high / self.passes)
        self.vector_sums = self.passes * self.rows * self.wide * self.width

        self.line, self.channel = counter("line", self.lines), counter("channel", self.channels)
        self.place, self.column = counters("in", self.x.shape[:3]), counter("column", self.g.shape[2])
        self.image_and_row = unflatten_index(self.line.size, self.g.shape[:2])
        self.source = kernel.offset(self.x, [symbol.size for symbol in (*self.place, self.channel)])
        self.gradient = kernel.offset(self.g, (*self.image_and_row, self.column.size, self.channel.size))
        self.chunk, self.tap = counters("sum", (self.chunks, self.high * self.wide))
        taps = unflatten_index(self.tap.size, (self.high, self.wide))
        self.fused = Fused(kernel, (self.chunk.size, *taps, 0, self.channel.size))
        self.border = kernel.filler(self.x, self.width, 0)
        kernel.name = f"float32_depthwise_gradient{self.high}x{self.wide}"
        kernel.flops = 2 * self.g.type.count * self.high * self.wide
        kernel.cycles = kernel.flops // kernel.target.lanes

    def emit(self) -> None:
        kernel, f, width = self.kernel, self.f, self.width
        count = math.ceil(self.channels / width) * self.vector_sums
        for number, (chunk,) in kernel.numbered_tasks(self.chunks):
            sums = kernel.scratch(F32, count, number)
            for place in f.range(0, count, width):
                (sums + place).store(f.constant(0, F32.vector(width)))
            for line in f.range(*kernel.chunk(chunk, ceil_divide(self.lines, self.chunks), self.lines)):
                for at in overlapping_vectors(kernel, {self.line: line}, self.channel, self.channels, width):
                    for first in f.range(0, self.high, self.rows):
                        self._add_line(at, first, self._sums_of(sums, at) + first * self.wide * width)
            for at in overlapping_vectors(kernel, {self.chunk: chunk}, self.channel, self.channels, width):
                for tap in f.range(0, self.high * self.wide):
                    self.fused.write(at.within({self.tap: tap}), (self._sums_of(sums, at) + tap * width).load(width))

    def _sums_of(self, sums: Pointer, at: Lanes) -> Pointer:
        """A last vector that has stepped back keeps sums of its own."""
        return sums + (at.bindings[self.channel] + self.width - 1) // self.width * self.vector_sums

    def _add_line(self, at: Lanes, first_row: Reg, saved: Pointer) -> None:
        kernel, f, (down, across), dilations = self.kernel, self.f, self.attrs["strides"], self.attrs["dilations"]
        image, row = (kernel.index(position, at.bindings) for position in self.image_and_row)
        top, left = (-kernel.index(padding) for padding in self.attrs["padding"])

        def load(tap_row: int, column: Index) -> Reg:
            place = image, (first_row + tap_row) * dilations[0] + row * down + top, f.constant(column + left)
            bindings = {**at.bindings, **dict(zip(self.place, place, strict=True))}
            is_inside = place[1].within(kernel.index(self.x.shape[1])) & place[2].within(kernel.index(self.x.shape[2]))
            source = kernel.memory(self.x) + kernel.index(self.source, bindings)
            return source.or_else(is_inside, self.border).load(self.width, at.mask)

        taps = [(tap_row, tap * dilations[1]) for tap_row, tap in np.ndindex(self.rows, self.wide)]
        totals = [f.variable(f.constant(0, F32.vector(self.width))) for _ in taps]
        # These taps see what another saw at the pixel before.
        kept = {(r, shift): f.variable(load(r, shift)) for r, shift in taps if (r, shift + across) in taps}
        for column in f.range(0, kernel.index(self.g.shape[2]), tight=True):
            g = kernel.load(kernel.memory(self.g), self.gradient, at.within({self.column: column}))
            seen = {tap: kept[tap].value if tap in kept else load(tap[0], column * across + tap[1]) for tap in taps}
            for tap, total in zip(taps, totals, strict=True):
                total.value = fma(seen[tap], g, total.value)
            for (tap_row, shift), variable in kept.items():
                variable.value = seen[tap_row, shift + across]
        for number, total in enumerate(totals):
            place = saved + number * self.width
            place.store(place.load(self.width) + total.value)
