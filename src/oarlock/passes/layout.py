"""Keeps channels last through the whole graph.

Each image operator is lowered between two transposes. These rules move a transpose down past its users until
it meets its inverse and both vanish, so only those at the graph's edges are left. Reshapes sink in the same
way past elementwise work, which then sits next to the kernel that can absorb it.
"""

from collections.abc import Sequence
from typing import TypeVar

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Shape, Value
from oarlock.ir.shapes import reshape_groups
from oarlock.ir.types import static_shape

Item = TypeVar("Item")

# The attributes that hold one item for each axis.
_PER_AXIS = {p.pad: ("before", "after"), p.strided_slice: ("starts", "steps", "shape"), p.broadcast: ("shape",)}


def sink_transpose(graph: Graph, node: Node) -> Value | None:
    op = node.op
    if not isinstance(op, p.Elementwise) and op not in (p.concat, p.reduce, *_PER_AXIS):
        return None
    assert isinstance(op, p.Primitive)
    perm = _shared_permutation(node)
    if perm is None:
        return None
    back = p.inverse_permutation(perm)
    attrs = {**node.attrs, **{name: _reorder(node.attrs[name], back) for name in _PER_AXIS.get(op, ())}}
    if op is p.concat:
        attrs["axis"] = perm[attrs["axis"]]
    if op is p.reduce:
        attrs["axes"] = tuple(sorted(perm[axis] for axis in attrs["axes"]))
    return p.permuted(op(*[_undo(value, perm) for value in node.inputs], **attrs), perm)


def _shared_permutation(node: Node) -> tuple[int, ...] | None:
    perms = {value: _permutation_of(value) for value in node.inputs if value.data is None}
    # Sinking this one is worth transposing the other operands. Its inverse never is, or they would take turns.
    if p.CHANNELS_FIRST in perms.values():
        return p.CHANNELS_FIRST
    shared = set(perms.values())
    if len(shared) > 1 and isinstance(node.op, p.Elementwise):
        # Operands that are stretched are small, and follow the others.
        shared = {perm for value, perm in perms.items() if value.shape == node.output.shape}
        shared = set() if p.CHANNELS_LAST in shared else shared
    return shared.pop() if len(shared) == 1 else None


def _permutation_of(value: Value) -> tuple[int, ...] | None:
    """None too where the transposed tensor is itself out of order, so that nothing is gained by following it."""
    if not (node := value.made_by(p.transpose)):
        return None
    reshape = node.inputs[0].made_by(p.reshape)
    inner = reshape.inputs[0].made_by(p.transpose) if reshape else None
    return None if inner and not _keeps_last_axis(inner) else tuple(node.attrs["perm"])


def _keeps_last_axis(transpose: Node) -> bool:
    return bool(transpose.attrs["perm"][-1] == transpose.output.rank - 1)


def _undo(value: Value, perm: tuple[int, ...]) -> Value:
    if (node := value.made_by(p.transpose)) and node.attrs["perm"] == perm:
        return node.inputs[0]
    return p.permuted(value, p.inverse_permutation(perm))


def _reorder(items: Sequence[Item], perm: Sequence[int]) -> tuple[Item, ...]:
    return tuple(items[axis] for axis in perm)


def sink_transpose_past_gather(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.gather or node.inputs[1].rank != 1:
        return None
    if not (inner := node.inputs[0].made_by(p.transpose)):
        return None
    perm = inner.attrs["perm"]
    attrs = {**node.attrs, "axis": perm[node.attrs["axis"]]}
    return p.permuted(p.gather(inner.inputs[0], node.inputs[1], **attrs), perm)


def sink_transpose_past_reshape(graph: Graph, node: Node) -> Value | None:
    """Only where the axes that the reshape joins are neighbours before the transpose too."""
    if node.op is not p.reshape or not (inner := node.inputs[0].made_by(p.transpose)):
        return None
    (source,), perm, shape = inner.inputs, inner.attrs["perm"], node.output.shape
    stored = [axis for axis, size in enumerate(source.shape) if size != 1]
    places: dict[int, int] = {}
    for old_axes, axes in reshape_groups(inner.output.shape, shape):
        own = [stored.index(perm[axis]) for axis in old_axes]
        if not own or own != list(range(own[0], own[0] + len(own))):
            return None
        places |= dict.fromkeys(axes, own[0])
    # An axis of size 1 stays with the one after it, or at the end with the one before. A batch of 1 stays first.
    for axis in range(len(shape)):
        neighbours = (places[other] for other in (*range(axis, len(shape)), *range(axis, -1, -1)) if other in places)
        places.setdefault(axis, next(neighbours, 0) if axis else -1)
    order = sorted(range(len(shape)), key=places.__getitem__)
    return p.permuted(p.reshaped(source, _reorder(shape, order)), p.inverse_permutation(order))


def sink_reshape(graph: Graph, node: Node) -> Value | None:
    """Only where every other operand is a constant that can follow the change of shape."""
    if not isinstance(node.op, p.Elementwise):
        return None
    variables = {value for value in node.inputs if value.data is None}
    if len(variables) != 1:
        return None
    (x,) = variables
    inner = x.made_by(p.reshape)
    if not inner or set(x.users) != {node} or x in graph.outputs or x.shape != node.output.shape:
        return None
    source = inner.inputs[0]
    operands = [source if value is x else _follow(value, x.shape, source.shape) for value in node.inputs]
    if None in operands:
        return None
    return p.reshaped(node.op(*filter(None, operands), **node.attrs), x.shape)


def _follow(constant: Value, shape: Shape, source: Shape) -> Value | None:
    """A constant that broadcasts against `shape`, laid out to broadcast against `source` instead."""
    stretched, laid_out = list(constant.shape), [*[1] * len(source)]
    for source_axes, axes in reshape_groups(source, shape):
        if all(constant.shape[axis] == 1 for axis in axes):
            continue
        sizes = static_shape(source[axis] for axis in source_axes)
        if sizes is None or static_shape(shape[axis] for axis in axes) is None:
            return None
        for axis in axes:
            stretched[axis] = shape[axis]
        for axis, size in zip(source_axes, sizes, strict=True):
            laid_out[axis] = size
    followed = p.reshaped(p.broadcast_to(constant, stretched), laid_out)
    return followed if followed.data is not None else None


RULES = (sink_transpose, sink_transpose_past_gather, sink_transpose_past_reshape, sink_reshape)
