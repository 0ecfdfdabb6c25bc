"""Weights that are inputs, as in training, are packed anew in each run, and their gradients are unpacked."""

import math

from oarlock import primitives as p
from oarlock.backends.cpu.rewrites.layers import KernelOp, is_inner_products, is_product
from oarlock.backends.device_neutral.copies import copy, owned
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.views import counter, through_views, viewed
from oarlock.codegen.targets import Target
from oarlock.ir import Graph, Node, Value
from oarlock.ir.builder import active_builder
from oarlock.ir.shapes import flatten_index, unflatten_index
from oarlock.ir.sizes import product, stride_of
from oarlock.ir.types import FLOAT32, static_shape

# A copy of a view that lies in order along the run of axes `along`, and not along the axes from `lanes` on.
transposing = KernelOp("transposing")

# With fewer rows, packing would cost more than it saves.
_LEAST_ROWS = 48
_SHORTEST_RUN, _LEAST_TRANSPOSED = 8, 4096


def pack_in_panels(target: Target, graph: Graph, node: Node) -> Value | None:
    """The product then has the attribute `panel`, and its weights' memory lies as `kernels/panels.py` reads it."""
    if node.op not in (p.conv, p.matmul) or not is_product(node) or is_inner_products(node) or "panel" in node.attrs:
        return None
    x, weight = node.inputs
    if viewed(weight).data is not None or not (shape := static_shape(weight.shape)) or 0 in shape:
        return None
    groups, rows = node.attrs.get("groups", 1), typical(product(node.output.shape[:-1]))
    columns, panel = shape[-1] // groups, _panel_width(target, shape[-1] // groups)
    if columns <= panel or rows < _LEAST_ROWS or (node.op is p.matmul and math.prod(shape[:-2]) != 1):
        return None
    # The copy that gave the weights their strides is no longer needed.
    while inner := weight.made_by(copy, p.reshape):
        if inner.op is p.reshape and not inner.inputs[0].made_by(copy):
            break
        weight = inner.inputs[0]
    grouped = p.reshaped(weight, (*shape[:-1], groups, columns))
    pieces = [_as_panels(p.narrow(grouped, len(shape), 0, columns - columns % panel), panel)]
    if columns % panel:
        pieces.append(_as_panels(p.narrow(grouped, len(shape), columns - panel, panel), panel))
    packed = p.concat(*pieces, axis=1) if pieces[1:] else pieces[0]
    stand_in = p.reshaped(p.narrow(p.reshaped(packed, (packed.type.count,)), 0, 0, math.prod(shape)), shape)
    return active_builder().record(node.op, [x, stand_in], {**node.attrs, "panel": panel}, node.output.type)


def _panel_width(target: Target, columns: int) -> int:
    """The widest that leaves room for six rows, or one vector less where that repeats fewer columns."""
    widest = target.instructions.registers // 8
    widths = [vectors * target.lanes for vectors in (widest, max(widest - 1, 2))]
    return min(widths, key=lambda width: -columns % width)


def _as_panels(grouped: Value, panel: int) -> Value:
    """From [..., groups, columns] to [groups, panels, ..., the panel's columns]."""
    *depth, groups, columns = grouped.shape
    split, rank = p.reshaped(grouped, (*depth, groups, columns // panel, panel)), len(depth)
    return owned(p.permuted(split, (rank, rank + 1, *range(rank), rank + 2)))


def transpose_in_tiles(graph: Graph, node: Node) -> Value | None:
    """For a copy that would gather its elements one by one, from what is in memory anyway."""
    if node.op is not copy or node.output.dtype != FLOAT32 or not (shape := static_shape(node.output.shape)):
        return None
    (view,) = node.inputs
    source = viewed(view)
    if math.prod(shape) < _LEAST_TRANSPOSED or (source.node and isinstance(source.node.op, p.Elementwise)):
        return None
    along = _longest_run(view, [axis for axis, size in enumerate(shape) if size != 1][:-1])
    lanes = max(along, default=0) + 1
    if min(math.prod(shape[axis] for axis in along), math.prod(shape[lanes:])) < _SHORTEST_RUN:
        return None
    return owned(active_builder().record(transposing, [view], {"along": along, "lanes": lanes}, view.type))


def _longest_run(view: Value, axes: list[int], inner: tuple[int, ...] = ()) -> tuple[int, ...]:
    runs = ((axis, *inner) for axis in axes if axis not in inner)
    wider = next((run for run in runs if _is_in_order(view, run)), None)
    return inner if wider is None else _longest_run(view, axes, wider)


def _is_in_order(view: Value, axes: tuple[int, ...]) -> bool:
    """Whether the axes, taken as one, go through the source element by element, forwards or backwards."""
    sizes = [view.shape[axis] for axis in axes]
    run = counter("run", product(sizes))
    place = dict(zip(axes, unflatten_index(run.size, sizes), strict=True))
    index = (place.get(axis, counter(f"axis{axis}", size).size) for axis, size in enumerate(view.shape))
    source, position = through_views(view, tuple(index))
    return stride_of(flatten_index(position, source.shape), run) in (1, -1)
