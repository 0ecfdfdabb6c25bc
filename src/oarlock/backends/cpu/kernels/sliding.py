"""Depthwise convolution and pooling: windows that keep each channel to itself.

A tile is a run of output pixels in one row, by one vector of channels. Each input vector is loaded once and
feeds every output of the tile whose window covers it.
"""

import math
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.backends.cpu.fused import Fused
from oarlock.backends.cpu.kernel import Bindings, Kernel, Lanes
from oarlock.backends.cpu.kernels.vectors import vector_width
from oarlock.backends.cpu.views import counter, counters
from oarlock.codegen.registers import Index, Reg, fma, larger, smaller
from oarlock.codegen.types import F32
from oarlock.codegen.vector_math import divide_index, maximum
from oarlock.ir import Node

# Eight chains keep two FMA units of latency four busy.
_TILE = 8
# Wide windows get shorter tiles, to bound the code.
_MOST_TAPS_PER_TILE = 64


def emit_sliding(kernel: Kernel, node: Node) -> None:
    _Sliding(kernel, node).emit()


class _Sliding:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel, self.f, self.attrs = kernel, kernel.f, node.attrs
        self.x, self.result = node.inputs[0], node.output
        self.weight = node.inputs[1] if node.op is p.conv else None
        window: Any = node.attrs.get("window") or node.inputs[1].shape[:2]
        self.rows: int = window[0]
        self.columns: int = window[1]
        self.is_max = node.attrs.get("kind") == "max"
        self.neutral = -math.inf if self.is_max else 0.0
        self.tile = max(1, min(_TILE, _MOST_TAPS_PER_TILE // self.columns))
        self.width = vector_width(kernel, self.result.shape[3])

        self.image, self.row, self.column, self.channel = outputs = counters("out", self.result.shape)
        self.fused = Fused(kernel, [symbol.size for symbol in outputs])
        self.source_row, self.source_column = counters("in", self.x.shape[1:3])
        self.tap_row = counter("tap", self.rows)
        source = (self.image, self.source_row, self.source_column, self.channel)
        self.source = kernel.offset(self.x, [symbol.size for symbol in source])
        # What a load outside the image reads instead.
        self.border = kernel.table(np.full(self.width, self.neutral, np.float32))

        kind = "depthwise" if self.weight else f"{node.attrs['kind']}_pool"
        kernel.name = f"float32_{kind}{self.rows}x{self.columns}"
        kernel.flops = self.result.type.count * self.rows * self.columns * (2 if self.weight else 1)
        kernel.cycles = self.result.type.count * (self.rows * self.columns + 4) // kernel.target.lanes

    def emit(self) -> None:
        kernel, f = self.kernel, self.f
        images, height, width, channels = self.result.shape
        for image, row in kernel.tasks(images, height):
            top = f.constant(row * self.attrs["strides"][0] - kernel.index(self.attrs["padding"][0]))
            # Only the rows of the window that lie inside the image are visited.
            dilation = self.attrs["dilations"][0]
            first = larger(-divide_index(top, dilation), 0)
            last = smaller(-divide_index(top - kernel.index(self.x.shape[1]), dilation), self.rows)
            # Channels innermost: memory is then walked in order, which the hardware prefetches.
            for column in f.range(0, kernel.index(width), self.tile):
                left = column * self.attrs["strides"][1] - kernel.index(self.attrs["padding"][1])
                inside = (left >= 0) & (left + max(self._feeds()) < kernel.index(self.x.shape[2]))
                for start in f.range(0, kernel.index(channels), self.width):
                    at = self._channel_vector({self.image: image, self.row: row}, start)
                    self._emit_tile(at, top, (first, last), column, left, inside)

    def _channel_vector(self, bindings: Bindings, start: Reg) -> Lanes:
        channels, mask = self.result.shape[3], None
        position: Index = start
        if not isinstance(channels, int):
            mask = self.f.first_lanes(self.kernel.index(channels) - start, self.width)
        elif channels < self.width:
            mask = self.f.first_lanes(channels, self.width)
        elif channels % self.width:
            # The last vector steps back to end at the last channel, and repeats some work.
            position = smaller(start, channels - self.width)
        return Lanes({**bindings, self.channel: position}, self.channel, self.width, mask)

    def _feeds(self) -> dict[int, list[tuple[int, int]]]:
        """For each input column of a tile, counted from its left: the outputs that it feeds, and by which tap."""
        feeds: dict[int, list[tuple[int, int]]] = {}
        for output, tap in np.ndindex(self.tile, self.columns):
            column = output * self.attrs["strides"][1] + tap * self.attrs["dilations"][1]
            feeds.setdefault(column, []).append((output, tap))
        return dict(sorted(feeds.items()))

    def _emit_tile(self, at: Lanes, top: Reg, tap_rows: tuple[Reg, Reg], column: Reg, left: Reg, inside: Reg) -> None:
        kernel, f = self.kernel, self.f
        totals = [f.variable(f.constant(self.neutral, F32.vector(self.width))) for _ in range(self.tile)]
        for whole in f.either(inside):
            for tap_row in f.range(*tap_rows):
                bindings = {**at.bindings, self.source_row: top + tap_row * self.attrs["dilations"][0]}
                weights = [self._load_weight(at, tap_row, tap) for tap in range(self.columns)]
                sums = [total.value for total in totals]
                for shift, feeds in self._feeds().items():
                    source = kernel.memory(self.x) + kernel.index(
                        self.source, {**bindings, self.source_column: left + shift}
                    )
                    if not whole:
                        valid = (left + shift).within(kernel.index(self.x.shape[2]))
                        source = source.or_else(valid, self.border)
                    value = source.load(self.width, at.mask)
                    for output, tap in feeds:
                        sums[output] = self._accumulate(sums[output], value, weights[tap])
                for total, value in zip(totals, sums, strict=True):
                    total.value = value
        # Outputs past the row's end land on its last pixel, whose true value is written after them.
        last = kernel.index(self.result.shape[2] - 1)
        for output in reversed(range(self.tile)):
            self.fused.write(at.within({self.column: smaller(column + output, last)}), totals[output].value)

    def _load_weight(self, at: Lanes, tap_row: Reg, tap: int) -> Reg | None:
        if self.weight is None:
            return None
        offset = self.kernel.offset(self.weight, (self.tap_row.size, tap, 0, self.channel.size))
        return self.kernel.load(self.kernel.memory(self.weight), offset, at.within({self.tap_row: tap_row}))

    def _accumulate(self, total: Reg, value: Reg, weight: Reg | None) -> Reg:
        if weight is not None:
            return fma(value, weight, total)
        return maximum(value, total) if self.is_max else total + value
