"""Operators that pick or replace elements by their positions."""

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Condition, Size, Value, choose, require_equal
from oarlock.ir.sizes import product
from oarlock.ir.types import INT64, replace_size
from oarlock.onnx_operators.known_sizes import symbolic_elements
from oarlock.onnx_operators.shaping import without_axis
from oarlock.onnx_operators.table import onnx_operator
from oarlock.operators.arguments import Int, as_axis, as_sizes, require_one_of
from oarlock.operators.nn.sampling import counting
from oarlock.operators.tensor import distinct, indexing, search
from oarlock.primitives.matrices import diagonal_numbers

_ONE_EACH = "there must be an update for each index"
_REDUCTIONS = {"none": "set", "add": "sum", "mul": "product", "max": "max", "min": "min"}


@onnx_operator("Gather")
def gather(x: Value, indices: Value, *, axis: int = 0) -> Value:
    if x.rank == 0:
        raise OperandError("a tensor of rank 0 has no axis to gather from")
    axis = as_axis(axis, x.rank)
    if indices.data is not None and (elements := symbolic_elements(x)):
        return p.size_tensor(np.take(elements[0], indices.data, axis), x.dtype)
    if indices.data is not None and indices.rank == 0:
        index = int(indices.data)
        return without_axis(p.narrow(x, axis, index + x.shape[axis] * (index < 0), 1), axis)
    return p.gather(x, indices, axis=axis, wrap=True)


@onnx_operator("GatherElements")
def gather_elements(x: Value, indices: Value, *, axis: int = 0) -> Value:
    return indexing.take_along_axis(x, indices, axis=axis)


@onnx_operator("GatherND")
def gather_nd(x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    for own, given in zip(x.shape[:batch_dims], indices.shape, strict=False):
        require_equal(own, given, "the tensor and its indices must have the same batch")
    batch = [counting(x.shape[axis], axis, indices.rank - 1) for axis in range(batch_dims)]
    coordinates = [*batch, *indexing.unstack(indices, axis=-1)]
    addressed, kept = x.shape[: len(coordinates)], x.shape[len(coordinates) :]
    rows = p.reshaped(x, (product(addressed), *kept))
    return p.gather(rows, p.flat_positions(addressed, coordinates), axis=0, wrap=False)


@onnx_operator("ScatterElements", "Scatter")
def scatter_elements(x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none") -> Value:
    axis = as_axis(axis, x.rank)
    if reduction == "none" and x.rank == indices.rank and (start := _start_of_run(indices, axis)) is not None:
        # Exporters write `x[:, a:b] = y` in this way, and a loop can update a slice where it lies.
        sizes = [require_equal(*pair, _ONE_EACH) for pair in zip(indices.shape, updates.shape, strict=True)]
        starts = replace_size((0,) * x.rank, axis, start)
        return p.update_slice(x, p.reshaped(updates, sizes), starts=starts, steps=(1,) * x.rank)
    flat, positions = p.reshaped(x, (x.type.count,)), indexing.positions_along_axis(x, indices, axis)
    return p.reshaped(_scattered(flat, positions, updates, reduction), x.shape)


def _start_of_run(indices: Value, axis: int) -> Size | None:
    """The first index, where they count up from it along `axis`, alike in every row, and none is negative."""
    line = node.inputs[0] if (node := indices.made_by(p.broadcast)) else indices
    if line.shape != replace_size((1,) * indices.rank, axis, indices.shape[axis]):
        return None
    while node := line.made_by(p.reshape):
        line = node.inputs[0]
    shifted = line.made_by(p.add)
    scaled = shifted and shifted.inputs[0].made_by(p.multiply)
    if not (shifted and scaled and scaled.inputs[0].made_by(p.iota)):
        return None
    first, step = (p.known_elements(node.inputs[1]) for node in (shifted, scaled))
    if first is None or step is None or (first.size, step.tolist()) != (1, [1]):
        return None
    start: Size = first.item()
    return (
        None
        if choose([Condition(start, ">=", 0), Condition(-1, ">=", start)], "an index must keep its sign")
        else start
    )


@onnx_operator("ScatterND")
def scatter_nd(x: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    return p.reshaped(_scattered(*indexing.rows_and_positions(x, indices), updates, reduction), x.shape)


def _scattered(rows: Value, positions: Value, updates: Value, reduction: str) -> Value:
    require_one_of(reduction, _REDUCTIONS, "reduction")
    return p.scatter(rows, positions, updates, axis=0, wrap=False, kind=_REDUCTIONS[reduction])


@onnx_operator("TensorScatter")
def tensor_scatter(
    cache: Value, update: Value, starts: Value | None = None, *, axis: int = -2, mode: str = "linear"
) -> Value:
    require_one_of(mode, ("linear", "circular"), "mode")
    axis = as_axis(axis, cache.rank)
    places = counting(update.shape[axis], axis, cache.rank)
    places = p.add(places, p.along_axis(starts, 0, cache.rank)) if starts else places
    places = p.remainder(places, cache.shape[axis]) if mode == "circular" else places
    return scatter_elements(cache, p.broadcast_to(places, update.shape), update, axis=axis)


@onnx_operator("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    times = counting(x.shape[time_axis], time_axis, x.rank)
    ends = p.along_axis(checked_lengths(lengths, x.shape[time_axis], x.shape[batch_axis]), batch_axis, x.rank)
    sources = p.where(p.less(times, ends), p.subtract(p.subtract(ends, 1), times), times)
    return p.take_along(x, p.broadcast_to(sources, x.shape), time_axis)


def checked_lengths(lengths: Value, steps: Size, batch: Size) -> Value:
    """As int64. One below 0 or above `steps` raises."""
    require_equal(lengths.type.count, batch, "each sequence must have a length")
    return p.gather(p.iota(length=steps + 1), p.reshaped(lengths, (batch,)), axis=0, wrap=False)


@onnx_operator("Trilu")
def triangle(x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    diagonals, edge = diagonal_numbers(x.shape[-2], x.shape[-1]), p.reshaped(k, ()) if k else 0
    return p.where(p.less_equal(edge, diagonals) if upper else p.less_equal(diagonals, edge), x, 0)


@onnx_operator("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    """An index out of range gives a row that is all off."""
    axis, (count,) = as_axis(axis, indices.rank + 1), as_sizes(p.converted(depth, INT64), "depth")
    spread = p.reshaped(p.converted(indices, INT64), (*indices.shape[:axis], 1, *indices.shape[axis:]))
    is_on = p.equal(p.where(p.less(spread, 0), p.add(spread, count), spread), counting(count, axis, spread.rank))
    off, on = indexing.unstack(values, num=2)
    return p.where(is_on, on, off)


@onnx_operator("NonZero")
def nonzero(x: Value) -> Value:
    return p.swap_axes(search.nonzero(x), 0, 1)


@onnx_operator("Compress")
def compress(x: Value, condition: Value, *, axis: int | None = None) -> Value:
    if axis is None:
        x, axis = p.reshaped(x, (x.type.count,)), 0
    return p.gather(x, p.nonzero(condition), axis=as_axis(axis, x.rank), wrap=False)


@onnx_operator("TopK")
def top_k(x: Value, k: Int, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> list[Value]:
    return search.topk(x, k, axis=axis, largest=bool(largest), sorted=bool(sorted))


@onnx_operator("Unique")
def unique(x: Value, *, axis: int | None = None, sorted: int = 1) -> list[Value]:
    if axis is not None and x.rank != 1:
        raise UnsupportedError("repeated slices along an 'axis' cannot be dropped, only repeated elements")
    values, firsts, inverse, counts = distinct.unique(x, is_sorted=True)
    if sorted:
        return [values, firsts, inverse, counts]
    order = p.argsort(firsts, axis=0, descending=False)
    values, firsts, counts = (p.gather(each, order, axis=0, wrap=False) for each in (values, firsts, counts))
    return [values, firsts, p.gather(p.argsort(order, axis=0, descending=False), inverse, axis=0, wrap=False), counts]
