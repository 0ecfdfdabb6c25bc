"""Scans and scatters: work that goes along one axis in order. A thread keeps to one place on the other axes."""

from collections.abc import Iterator

from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.generated.combining import combiner
from oarlock.backends.generated.faults import checked_position
from oarlock.backends.generated.fused import Fused
from oarlock.backends.generated.kernel import Lanes
from oarlock.backends.generated.views import counter
from oarlock.codegen.registers import Index, Reg
from oarlock.codegen.types import SCALARS
from oarlock.ir import Node, Shape
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import minimum, product

_THREADS = 128
# So many threads share a scatter's axis. Each sees all updates, and applies those to its own positions.
_OWNERS = 256


class _Columns:
    def __init__(self, job: Job, node: Node) -> None:
        self.kernel = Kernel(job, f"{node.output.dtype}_{node.op.name}_{node.attrs['kind']}", _THREADS)
        shape, axis = node.output.shape, node.attrs["axis"]
        self._before, self._length, self._behind = shape[:axis], shape[axis], shape[axis + 1 :]
        self._outer, self._inner = counter("outer", product(self._before)), counter("inner", product(self._behind))
        self.step = counter("step", self._length)

    def index(self, middle: Shape) -> Shape:
        """The thread's place, around the given positions on the axis."""
        outer, inner = unflatten_index(self._outer.size, self._before), unflatten_index(self._inner.size, self._behind)
        return (*outer, *middle, *inner)

    def shared_by(self, owners: int) -> Iterator[tuple[Lanes, Reg]]:
        grid = product(self._before), minimum(self._length, owners), product(self._behind)
        for outer, owner, inner in self.kernel.tasks(*grid):
            yield Lanes({self._outer: outer, self._inner: inner}, self._inner, 1), owner

    def along(self, at: Lanes, first: Index = 0, stride: int = 1) -> Iterator[Lanes]:
        for step in self.kernel.f.range(first, self.kernel.index(self._length), stride):
            yield at.within({self.step: step})


def emit_scan(job: Job, node: Node) -> Iterator[Kernel]:
    (x,), columns = node.inputs, _Columns(job, node)
    kernel, index = columns.kernel, columns.index((columns.step.size,))
    combine, neutral = combiner(node.attrs["kind"], x.dtype)
    fused = Fused(kernel, index)
    for column, _ in columns.shared_by(1):
        total = kernel.f.variable(kernel.f.constant(neutral, SCALARS[x.dtype.name]))
        for at in columns.along(column):
            total.value = combine(total.value, kernel.read(x, index, at))
            fused.write(at, total.value)
    yield kernel


def emit_scatter(job: Job, node: Node) -> Iterator[Kernel]:
    """It reads its result back, so it takes no epilogue."""
    (x, indices, updates), columns = node.inputs, _Columns(job, node)
    kernel, index = columns.kernel, columns.index((columns.step.size,))
    result = kernel.memory(node.output), kernel.offset(node.output, index)
    number = counter("update", indices.type.count)
    place = unflatten_index(number.size, indices.shape)
    for column, owner in columns.shared_by(_OWNERS):
        for at in columns.along(column, owner, _OWNERS):
            kernel.store(*result, at, kernel.read(x, index, at))
        for current in kernel.f.range(0, kernel.index(indices.type.count)):
            at = column.within({number: current})
            position = checked_position(kernel, node, kernel.read(indices, place, at), at)
            with kernel.f.when((position % _OWNERS).equals(owner)):
                at = at.within({columns.step: position})
                update = kernel.read(updates, columns.index(place), at)
                if node.attrs["kind"] != "set":
                    combine, _ = combiner(node.attrs["kind"], x.dtype)
                    update = combine(kernel.load(*result, at), update)
                kernel.store(*result, at, update)
    yield kernel
