"""A convolution or a matrix product, described as one problem: result[batch, row, column] = sum of a * b."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oarlock.backends.cpu.kernels.dots import Dot, plain_dot
from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.rewrites.int16 import whole_weights
from oarlock.backends.cpu.rewrites.layers import CONVS, SCALED
from oarlock.backends.cpu.schedule.bands import Band
from oarlock.backends.device_neutral.storage import Buffer, Weights
from oarlock.backends.device_neutral.views import counter, stretched_index
from oarlock.ir import Array, Node, Shape, Size, Symbol, Value
from oarlock.ir.shapes import flatten_index, unflatten_index
from oarlock.ir.sizes import product, stride_of, substitute
from oarlock.primitives.windows import reads_padding


@dataclass
class Extent:
    """A loop's counter and how far it runs."""

    symbol: Symbol
    count: Size

    @staticmethod
    def over(name: str, count: Size) -> "Extent":
        return Extent(counter(name, count), count)

    @property
    def position(self) -> Size:
        return 0 if self.count == 1 else self.symbol.size


def position_in(loops: Sequence[Extent]) -> Size:
    """How many iterations of a nest of loops have gone before."""
    return flatten_index([extent.position for extent in loops], [extent.count for extent in loops])


@dataclass
class Product:
    batch: Extent
    rows: Extent
    columns: Extent
    # The loops of the sum, outermost first.
    depth: list[Extent]
    result_index: Shape
    a: Value
    a_offset: Size
    # Positions that must lie between 0 and a limit for `a` to be read. Elsewhere it counts as zero.
    a_bounds: list[tuple[Size, Size]]
    b: Value
    b_index: Shape
    # If `b` is constant: from its data to matrices [count, each loop of the sum, columns], and the one a batch uses.
    b_matrices: Callable[[Array], Array] | None
    b_matrix: Size
    dot: Dot
    # Stores, for each matrix and column, what takes the dot's bias out of the sums again.
    corrections: Callable[[Weights, Array], Buffer] | None = None
    # Whether `a` comes from `scale_rows`, so that the sums must be scaled back.
    is_scaled: bool = False
    # For a `b` that each run packs: the columns of a panel.
    panel: int = 0

    @property
    def length(self) -> Size:
        return product(extent.count for extent in self.depth)

    def split_inner_loop(self, count: int) -> None:
        """Makes two loops of the innermost, the inner of them `count` long. The order of the sum stays."""
        old = self.depth[-1]
        outer, inner = Extent.over("slab", old.count // count), Extent.over("step", count)
        position = {old.symbol: outer.position * count + inner.position}
        self.depth = [*self.depth[:-1], outer, inner]
        self.a_offset = substitute(self.a_offset, position)
        self.b_index = tuple(substitute(size, position) for size in self.b_index)

    def count_in_words(self, dot: Dot) -> None:
        """Changes to that dot, if the inputs of the innermost loop or of the one around it come in whole words."""
        loops = [len(self.depth) - 1, *([1] if len(self.depth) == 3 and not self.a_bounds else [])]
        loop = next((loop for loop in loops if self._has_words(self.depth[loop], dot.terms)), None)
        if (matrices := self.b_matrices) is None or loop is None:
            return
        if dot.bias:
            axes = tuple(range(1, len(self.depth) + 1))
            self.corrections = lambda weights, data: weights.add(matrices(data).sum(axes, np.int32) * -dot.bias)
        old = self.depth.pop(loop)
        self.depth.append(words := Extent.over("word", old.count // dot.terms))
        self.a_offset = substitute(self.a_offset, {old.symbol: words.position * dot.terms})
        self.b_matrices, self.dot = lambda data: dot.words(np.moveaxis(matrices(data), loop + 1, -2)), dot

    def _has_words(self, loop: Extent, terms: int) -> bool:
        return loop.count % terms == 0 and stride_of(self.a_offset, loop.symbol) == 1


def describe_product(kernel: Kernel, node: Node, line_by_line: bool) -> Product:
    """`line_by_line` keeps all but the last axis of rows in the batch, so that addresses need no division."""
    problem = (_describe_conv if node.op in CONVS else _describe_matmul)(kernel, node, line_by_line)
    problem.panel = node.attrs.get("panel", 0)
    if node.op in SCALED and (matrices := problem.b_matrices):
        problem.b_matrices, problem.is_scaled = lambda data: matrices(whole_weights(data)), True
    return problem


def _split_rows(kernel: Kernel, shape: Shape, split: int, groups: int = 1) -> tuple[Extent, Extent, Shape]:
    """The batch, the rows, and the index that they give: the leading axes, then the group."""
    leading = kernel.part.shape(shape)[:-1]
    batch = Extent.over("batch", product(leading[:split]) * groups)
    rows = Extent.over("row", product(leading[split:]))
    *outer, group = unflatten_index(batch.position, (*leading[:split], groups))
    return batch, rows, kernel.part.place((*outer, *unflatten_index(rows.position, leading[split:]), group))


def _describe_matmul(kernel: Kernel, node: Node, line_by_line: bool) -> Product:
    a, b = node.inputs
    *leading, width = node.output.shape
    batched = [axis + 1 for axis, size in enumerate(b.shape[:-2]) if size != 1]
    split = len(leading) - 1 if line_by_line else max(batched, default=0)
    # A band does not tell the first two axes apart.
    split = 2 if batched and split == 1 and isinstance(kernel.part, Band) else split
    batch, rows, index = _split_rows(kernel, node.output.shape, split)
    *outer, row, _ = index
    columns, depth = Extent.over("column", width), Extent.over("depth", b.shape[-2])
    b_index = (*stretched_index(b, (*outer, 0, 0))[:-2], depth.position, columns.position)
    a_index = (*stretched_index(a, (*outer, 0, 0))[:-2], row, depth.position)
    return Product(
        batch,
        rows,
        columns,
        [depth],
        (*outer, row, columns.position),
        a,
        kernel.offset(a, a_index),
        [],
        b,
        b_index,
        None if b.data is None else lambda data: data.reshape(math.prod(data.shape[:-2]), *data.shape[-2:]),
        flatten_index(b_index[:-2], b.shape[:-2]),
        plain_dot(kernel.target, a.dtype),
    )


def _describe_conv(kernel: Kernel, node: Node, line_by_line: bool) -> Product:
    (x, weight), attrs = node.inputs, node.attrs
    groups = attrs["groups"]
    batch, rows, (image, *pixel, group) = _split_rows(kernel, node.output.shape, 2 if line_by_line else 0, groups)
    columns = Extent.over("column", weight.shape[3] // groups)
    *taps, channels = depth = [Extent.over(f"depth{axis}", weight.shape[axis]) for axis in range(3)]
    seen = [
        pixel[axis] * attrs["strides"][axis] + taps[axis].position * attrs["dilations"][axis] - attrs["padding"][axis]
        for axis in range(2)
    ]
    channel = group * columns.count + columns.position

    def matrices(data: Array) -> Array:
        return np.moveaxis(data.reshape(*data.shape[:3], groups, data.shape[3] // groups), 3, 0)

    return Product(
        batch,
        rows,
        columns,
        depth,
        (image, *pixel, channel),
        x,
        kernel.offset(x, (image, *seen, group * channels.count + channels.position)),
        list(zip(seen, x.shape[1:3], strict=True)) if reads_padding(x.shape, weight.shape[:2], attrs) else [],
        weight,
        (*(extent.position for extent in depth), channel),
        None if weight.data is None else matrices,
        group,
        plain_dot(kernel.target, x.dtype),
    )
