"""Scans and scatters: work that goes along one axis in order. Each task takes one vector of the axes behind it."""

from collections.abc import Iterator

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.vectors import vector_width, vectors
from oarlock.backends.device_neutral.combining import combiner
from oarlock.backends.device_neutral.faults import checked_position
from oarlock.backends.device_neutral.fused import Fused
from oarlock.backends.device_neutral.kernel import Lanes
from oarlock.backends.device_neutral.views import counter
from oarlock.codegen.types import SCALARS
from oarlock.ir import Node, Shape
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import ceil_divide, product


class _Columns:
    def __init__(self, kernel: Kernel, node: Node) -> None:
        self.kernel = kernel
        shape, axis = node.output.shape, node.attrs["axis"]
        self._before, self.length, self._behind = shape[:axis], shape[axis], shape[axis + 1 :]
        self._outer, self._inner = counter("outer", product(self._before)), counter("inner", product(self._behind))
        self.step = counter("step", self.length)
        self.width = vector_width(kernel, product(self._behind))
        kernel.name = f"{node.output.dtype}_{node.op.name}_{node.attrs['kind']}"
        kernel.cycles = node.output.type.count * 8 // self.width

    def index(self, *middle: Shape) -> Shape:
        """The task's place, around the given positions on the axis."""
        inner = unflatten_index(self._inner.size, self._behind)
        return (*unflatten_index(self._outer.size, self._before), *(i for part in middle for i in part), *inner)

    def __iter__(self) -> Iterator[Lanes]:
        kernel, width, count = self.kernel, self.width, product(self._behind)
        for outer, vector in kernel.tasks(product(self._before), ceil_divide(count, width)):
            mask = None
            if not isinstance(count, int) or count % width:
                mask = kernel.f.first_lanes(kernel.index(count) - vector * width, width)
            yield Lanes({self._outer: outer, self._inner: vector * width}, self._inner, width, mask)

    def along(self, at: Lanes) -> Iterator[Lanes]:
        for step in self.kernel.f.range(0, self.kernel.index(self.length)):
            yield at.within({self.step: step})

    def in_any_order(self, at: Lanes) -> Iterator[Lanes]:
        """Where nothing lies behind the axis, the lanes follow the axis itself."""
        if product(self._behind) != 1:
            return self.along(at)
        length = self.kernel.index(self.length)
        return vectors(self.kernel, at.bindings, self.step, 0, length, vector_width(self.kernel, self.length))


def emit_scan(kernel: Kernel, node: Node) -> None:
    (x,), columns, f = node.inputs, _Columns(kernel, node), kernel.f
    combine, neutral = combiner(node.attrs["kind"], x.dtype)
    index = columns.index((columns.step.size,))
    fused = Fused(kernel, index)
    for column in columns:
        total = f.variable(f.constant(neutral, SCALARS[x.dtype.name].vector(columns.width)))
        for at in columns.along(column):
            total.value = combine(total.value, kernel.read(x, index, at).splat(columns.width))
            fused.write(at, total.value)


def emit_scatter(kernel: Kernel, node: Node) -> None:
    """It reads its result back, so it takes no epilogue."""
    (x, indices, updates), columns = node.inputs, _Columns(kernel, node)
    index = columns.index((columns.step.size,))
    result = kernel.memory(node.output), kernel.offset(node.output, index)
    number = counter("update", indices.type.count)
    place = unflatten_index(number.size, indices.shape)
    for column in columns:
        for at in columns.in_any_order(column):
            kernel.store(*result, at, kernel.read(x, index, at))
        for current in kernel.f.range(0, kernel.index(indices.type.count)):
            at = column.within({number: current})
            position = checked_position(kernel, node, kernel.read(indices, place, at), at)
            at = at.within({columns.step: position})
            update = kernel.read(updates, columns.index(place), at).splat(columns.width)
            if node.attrs["kind"] != "set":
                combine, _ = combiner(node.attrs["kind"], x.dtype)
                update = combine(kernel.load(*result, at).splat(columns.width), update)
            kernel.store(*result, at, update)
