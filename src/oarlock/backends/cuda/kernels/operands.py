"""A convolution or a matrix product, described as one problem: result[batch, row, column] = sum of a * b."""

import math
from dataclasses import dataclass

import numpy as np

from oarlock import primitives as p
from oarlock.backends.cuda.kernel import Job
from oarlock.backends.generated.storage import Buffer
from oarlock.backends.generated.views import counter, stretched_index, through_views
from oarlock.codegen.gpu import CHUNK_BYTES
from oarlock.codegen.types import F32, HALF, SCALARS, Type
from oarlock.ir import Array, Node, Shape, Size, Symbol, Value
from oarlock.ir.shapes import flatten_index, unflatten_index
from oarlock.ir.sizes import product
from oarlock.primitives.windows import reads_padding

_TF32_DROPS = 13


@dataclass(frozen=True)
class Operand:
    """A matrix of lines along the sum: the rows of `a`, or the columns of `b`."""

    buffer: Buffer
    element: Type
    offset: Size
    line: Symbol
    lines: Size
    # How far a line may be read. Beyond the sum's length it holds zeros.
    length: Size
    # Positions that must lie between 0 and a limit. Elsewhere the operand counts as zero.
    bounds: tuple[tuple[Size, Size], ...] = ()
    is_rounded: bool = False


@dataclass(frozen=True)
class Product:
    batch: Symbol
    batches: Size
    depth: Symbol
    a: Operand
    b: Operand
    result_index: Shape
    # What the tensor cores are given.
    element: Type

    @property
    def per_chunk(self) -> int:
        return CHUNK_BYTES * 8 // self.element.bits


def describe_product(job: Job, node: Node) -> Product:
    return (_describe_conv if node.op is p.conv else _describe_matmul)(job, node)


def _describe_matmul(job: Job, node: Node) -> Product:
    (a, b), (*leading, width) = node.inputs, node.output.shape
    split = max((axis + 1 for axis, size in enumerate(b.shape[:-2]) if size != 1), default=0)
    batches, rows, length = product(leading[:split]), product(leading[split:]), b.shape[-2]
    batch, row, column, depth = _counters(batches, rows, width, length)
    *outer, inner = *unflatten_index(batch.size, leading[:split]), *unflatten_index(row.size, leading[split:])
    a_outer, b_outer = (stretched_index(operand, (*outer, 0, 0))[:-2] for operand in (a, b))
    left = _stored(job, a, (*a_outer, inner, depth.size), row, rows, length)
    if b.data is None:
        right = _stored(job, b, (*b_outer, depth.size, column.size), column, width, length)
    else:
        matrices = b.data.reshape(math.prod(b.data.shape[:-2]), *b.data.shape[-2:]).swapaxes(1, 2)
        right = _packed(job, matrices, flatten_index(b_outer, b.shape[:-2]), column, depth)
    return Product(batch, batches, depth, left, right, (*outer, inner, column.size), _element(job))


def _describe_conv(job: Job, node: Node) -> Product:
    (x, weight), attrs = node.inputs, node.attrs
    groups, pixels, length = attrs["groups"], product(node.output.shape[:3]), product(weight.shape[:3])
    width = weight.shape[3] // groups
    batch, row, column, depth = _counters(groups, pixels, width, length)
    group = batch.size if groups > 1 else 0
    image, *pixel = unflatten_index(row.size, node.output.shape[:3])
    *tap, channel = unflatten_index(depth.size, weight.shape[:3])
    seen = [pixel[i] * attrs["strides"][i] + tap[i] * attrs["dilations"][i] - attrs["padding"][i] for i in range(2)]
    is_padded = reads_padding(x.shape, weight.shape[:2], attrs)
    bounds = tuple(zip(seen, x.shape[1:3], strict=True)) if is_padded else ()
    left = _stored(job, x, (image, *seen, group * weight.shape[2] + channel), row, pixels, length, bounds)
    filter = group * width + column.size
    if weight.data is None:
        right = _stored(job, weight, (*tap, channel, filter), column, width, length)
    else:
        *taps, filters = weight.data.shape
        matrices = weight.data.reshape(math.prod(taps), groups, filters // groups).transpose(1, 2, 0)
        right = _packed(job, matrices, group, column, depth)
    return Product(batch, groups, depth, left, right, (image, *pixel, filter), _element(job))


def _counters(*extents: Size) -> list[Symbol]:
    return [counter(name, extent) for name, extent in zip(("batch", "row", "column", "depth"), extents, strict=True)]


def _element(job: Job) -> Type:
    return HALF if job.precision == "fp16" else F32


def _stored(
    job: Job,
    value: Value,
    index: Shape,
    line: Symbol,
    lines: Size,
    length: Size,
    bounds: tuple[tuple[Size, Size], ...] = (),
) -> Operand:
    source, position = through_views(value, index)
    placement = job.storage.placement(source)
    element = SCALARS[placement.dtype.name]
    return Operand(placement.buffer, element, placement.address(position), line, lines, length, bounds)


def _packed(job: Job, matrices: Array, matrix: Size, column: Symbol, depth: Symbol) -> Operand:
    """`matrices` is [count, column, depth]. Each line is padded to whole chunks."""
    element = _element(job)
    dtype = np.dtype(f"float{element.bits}")
    count, columns, length = matrices.shape
    padded = length + -length % (CHUNK_BYTES // dtype.itemsize)

    def write(out: Array) -> None:
        lines = out.view(dtype).reshape(count, columns, padded)[:, :, :length]
        lines[...] = matrices
        if job.precision == "tf32":
            # Tensor cores drop the low bits, so adding half their range first rounds to nearest.
            lines.view(np.uint32)[np.abs(lines) < 2.0**127] += 1 << _TF32_DROPS - 1

    buffer = job.storage.weights.reserve(count * columns * padded * dtype.itemsize, write)
    offset = (matrix * columns + column.size) * padded + depth.size
    return Operand(buffer, element, offset, column, columns, padded, is_rounded=True)
