"""The gradient of a dense filter or of a matrix: for each tap, a sum over pixels of the input times the gradient.

A tile of sums stays in registers for a block of pixels: a few input channels by a few vectors of output channels. The
block's gradients are first copied side by side, and each tap lists the pixels at which it lies inside the image.
"""

import math
from collections.abc import Iterator

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.tiles import choose_tile
from oarlock.backends.cpu.kernels.vectors import vector_width
from oarlock.backends.cpu.rewrites.gradients import MOST_SUMS_OF_A_TASK
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.fused import Fused
from oarlock.backends.device_neutral.kernel import Bindings, Lanes
from oarlock.backends.device_neutral.views import counter, counters
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, fma, smaller
from oarlock.codegen.types import F32, I64
from oarlock.ir import Node
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import ceil_divide, product, stride_of
from oarlock.primitives.windows import reads_padding

_MOST_ROWS, _MOST_PIXELS = 12, 256


def emit_filter_sums(kernel: Kernel, node: Node) -> None:
    _FilterSums(kernel, node).emit()


class _FilterSums:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel, self.f, self.attrs = kernel, kernel.f, node.attrs
        self.x, self.g = x, g = node.inputs
        self.chunks, high, wide, depth, channels = map(typical, node.output.shape)
        self.columns, self.pixels = channels // node.attrs["groups"], product(g.shape[:3])
        self.is_bounded = reads_padding(x.shape, (high, wide), {**node.attrs, "size": g.shape[1:3]})

        self.place = counters("in", x.shape[:3])
        self.pixel, self.channel = counter("pixel", self.pixels), counter("channel", channels)
        self.source = kernel.offset(x, [*(symbol.size for symbol in self.place), 0])
        self.gradient = kernel.offset(g, (*unflatten_index(self.pixel.size, g.shape[:3]), self.channel.size))
        # Where the channels of neighbouring taps follow each other in memory, they count as those of one tap.
        step = stride_of(self.source, self.place[2])
        joined = wide if step == depth and node.attrs["dilations"][1] == 1 and not self.is_bounded else 1
        self.window, self.depth = (high, wide // joined), depth * joined
        self.taps = math.prod(self.window)

        machine, width = kernel.target.machine, vector_width(kernel, self.columns)
        self.tile = tile = choose_tile(kernel.target, width, max(min(self.depth, _MOST_ROWS), 1), self.columns or 1, 0)
        self.tiles, self.panels = math.ceil(self.depth / tile.rows) or 1, math.ceil(self.columns / tile.columns) or 1
        self.rows = math.ceil(self.depth / self.tiles)
        self.block = min(machine.l1_bytes * 3 // 4 // (4 * tile.columns), _MOST_PIXELS)
        self.tile_sums = self.rows * tile.columns
        self.own_tiles = _even_share(self.tiles, MOST_SUMS_OF_A_TASK // max(self.taps * self.tile_sums, 1))
        self.panel_sums = self.taps * self.own_tiles * self.tile_sums
        self.own_panels = _even_share(self.panels, MOST_SUMS_OF_A_TASK // max(self.panel_sums, 1))

        self.chunk, self.tap, self.row = counters("sum", (self.chunks, self.taps, self.depth))
        position = self.tap.size * self.depth + self.row.size
        index = (self.chunk.size, *unflatten_index(position, (high, wide, depth)), self.channel.size)
        self.fused = Fused(kernel, index)
        self.gradients = self.f.allocate(F32, self.block * tile.columns)
        # For each pixel of a block: its image, and the row and the column of its first tap.
        self.corners = self.f.allocate(I64, 3 * self.block)
        # For each at which a tap sees the image: the offsets of its input and of its gradients.
        self.pairs = self.f.allocate(I64, 2 * self.block)
        kernel.name = f"float32_filter_gradient{high}x{wide}_{self.rows}x{tile.columns}"
        kernel.flops = 2 * g.type.count * high * wide * depth
        kernel.cycles = kernel.flops // (2 * kernel.target.lanes)

    def emit(self) -> None:
        kernel, f, tile = self.kernel, self.f, self.tile
        shares = math.ceil(self.tiles / self.own_tiles), math.ceil(self.panels / self.own_panels)
        grid = self.chunks, self.attrs["groups"], *shares
        for number, (chunk, group, tile_share, panel_share) in kernel.numbered_tasks(*grid):
            sums = kernel.scratch(F32, self.own_panels * self.panel_sums, number)
            for place in f.range(0, self.own_panels * self.panel_sums, tile.width):
                (sums + place).store(f.constant(0, F32.vector(tile.width)))
            tiles = kernel.chunk(tile_share, self.own_tiles, self.tiles)
            panels = kernel.chunk(panel_share, self.own_panels, self.panels)
            first, end = kernel.chunk(chunk, ceil_divide(self.pixels, self.chunks), self.pixels)
            for start in f.range(first, end, self.block):
                count = smaller(end - start, self.block)
                self._locate(start, count)
                for panel in f.range(*panels):
                    self._copy_gradients(start, count, self._columns(group, panel))
                    for tap in f.range(0, self.taps):
                        seen = self._list_pixels(tap, count)
                        for row, saved in self._tiles(sums + (panel - panels[0]) * self.panel_sums, tap, tiles):
                            self._accumulate(kernel.memory(self.x) + group * self.depth + row, seen, saved)
            for panel in f.range(*panels):
                for tap in f.range(0, self.taps):
                    for row, saved in self._tiles(sums + (panel - panels[0]) * self.panel_sums, tap, tiles):
                        self._write({self.chunk: chunk, self.tap: tap}, row, saved, self._columns(group, panel))

    def _tiles(self, sums: Pointer, tap: Reg, tiles: tuple[Index, Index]) -> Iterator[tuple[Reg, Pointer]]:
        """Each tile's first row, and where its sums wait. The last steps back to end at the last row."""
        for number in self.f.range(*tiles):
            saved = sums + (tap * self.own_tiles + number - tiles[0]) * self.tile_sums
            yield smaller(number * self.rows, self.depth - self.rows), saved

    def _columns(self, group: Index, panel: Reg) -> list[Lanes]:
        tile, lanes = self.tile, []
        start = smaller(panel * tile.columns, self.columns - tile.columns) if self.panels > 1 else 0
        for shift in tile.shifts:
            mask = self.f.first_lanes(self.columns - shift, tile.width)
            lanes.append(Lanes({self.channel: group * self.columns + start + shift}, self.channel, tile.width, mask))
        return lanes

    def _locate(self, start: Reg, count: Reg) -> None:
        """It counts along, since dividing would cost a thin layer as much as its sums."""
        kernel, f, (strides, padding) = self.kernel, self.f, (self.attrs["strides"], self.attrs["padding"])
        first = (kernel.index(size, {self.pixel: start}) for size in unflatten_index(self.pixel.size, self.g.shape[:3]))
        image, row, column = map(f.variable, first)
        for pixel in f.range(0, count):
            corner = self.corners + pixel * 3
            corner[0] = image.value
            for axis, position in enumerate((row, column)):
                corner[1 + axis] = position.value * strides[axis] - kernel.index(padding[axis])
            column.value += 1
            for inner, outer, limit in ((column, row, self.g.shape[2]), (row, image, self.g.shape[1])):
                with f.when(inner.value.equals(kernel.index(limit))):
                    inner.value, outer.value = f.constant(0), outer.value + 1

    def _copy_gradients(self, start: Reg, count: Reg, columns: list[Lanes]) -> None:
        memory = self.kernel.memory(self.g)
        for pixel in self.f.range(0, count):
            for shift, at in zip(self.tile.shifts, columns, strict=True):
                loaded = self.kernel.load(memory, self.gradient, at.within({self.pixel: start + pixel}))
                (self.gradients + pixel * self.tile.columns + shift).store(loaded.splat(at.width))

    def _list_pixels(self, tap: Reg, count: Reg) -> Reg:
        """Gives how many there are."""
        kernel, seen, dilations = self.kernel, self.f.variable(0), self.attrs["dilations"]
        down, across = tap // self.window[1] * dilations[0], tap % self.window[1] * dilations[1]
        for pixel in self.f.range(0, count):
            corner, pair = self.corners + pixel * 3, self.pairs + seen.value * 2
            row, column = corner[1] + down, corner[2] + across
            pair[0] = kernel.index(self.source, dict(zip(self.place, (corner[0], row, column), strict=True)))
            pair[1] = pixel * self.tile.columns
            is_inside = row.within(kernel.index(self.x.shape[1])) & column.within(kernel.index(self.x.shape[2]))
            seen.value += is_inside.to(I64) if self.is_bounded else 1
        return seen.value

    def _accumulate(self, inputs: Pointer, seen: Reg, saved: Pointer) -> None:
        f, tile = self.f, self.tile
        sums = [[f.variable(f.constant(0, F32.vector(tile.width))) for _ in tile.shifts] for _ in range(self.rows)]
        for pair in f.range(0, seen * 2, 2, tight=True):
            source, gradients = inputs + self.pairs[pair], self.gradients + self.pairs[pair + 1]
            # For a later tile. The hardware does not look across a pixel's channels.
            (source + self.rows + self.kernel.target.machine.line_bytes // 4).prefetch(2)
            vectors = [(gradients + shift).load_in_order(tile.width) for shift in tile.shifts]
            for row, totals in enumerate(sums):
                value = (source + row).load_in_order().splat(tile.width)
                for total, vector in zip(totals, vectors, strict=True):
                    total.value = fma(value, vector, total.value).in_order()
        for number, total in enumerate(total for totals in sums for total in totals):
            place = saved + number * tile.width
            place.store(place.load(tile.width) + total.value)

    def _write(self, bindings: Bindings, first: Reg, saved: Pointer, columns: list[Lanes]) -> None:
        for row in self.f.range(0, self.rows):
            for shift, at in zip(self.tile.shifts, columns, strict=True):
                total = (saved + row * self.tile.columns + shift).load(at.width)
                self.fused.write(at.within({**bindings, self.row: first + row}), total)


def _even_share(count: int, most: int) -> int:
    return math.ceil(count / math.ceil(count / max(most, 1)))
