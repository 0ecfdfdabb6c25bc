"""Rewrites a segment into the forms that the kernels take, and marks where data must be copied."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.backends.cpu.decompositions import decompose
from oarlock.backends.cpu.views import counters, through_views
from oarlock.backends.cpu.winograd import use_winograd
from oarlock.ir import Graph, Node, Value
from oarlock.ir.builder import active_builder
from oarlock.ir.rewrite import rewrite
from oarlock.ir.shapes import flatten_index
from oarlock.ir.sizes import proved_at_least, stride_of
from oarlock.ir.verifier import verify
from oarlock.passes import layout, simplify
from oarlock.passes.folding import FoldingBuilder
from oarlock.primitives.windows import last_tap, reads_padding

# Its result is always written to memory, and belongs to its one user, which may say where. A copy of a value
# that nothing else reads costs nothing: it joins the kernel that makes the value.
copy = p.Elementwise("copy", lambda x: x, lambda x: x)

# With fewer channels than this, testing each tap for the border costs more than padding the image first.
_FEW_CHANNELS = 8
_WIDEST_BORDER = 16


def prepare(graph: Graph) -> None:
    builder = FoldingBuilder(graph)
    rewrite(builder, [_pad_thin_images, layout.sink_transpose, simplify.merge_views])
    rewrite(
        builder, [decompose, _reduce_rows_first, _transpose_as_reshape, simplify.merge_views, simplify.drop_identities]
    )
    rewrite(builder, [_own_pieces, _straighten_operands])
    rewrite(builder, [use_winograd])
    with builder.active():
        for position, value in enumerate(graph.outputs):
            builder.origin = value.node.origin if value.node else builder.origin
            graph.outputs[position] = _own_output(graph, value)
    rewrite(builder, [])
    verify(graph)


def is_depthwise(node: Node) -> bool:
    return node.op is p.conv and node.inputs[1].shape[2:] == (1, node.attrs["groups"]) != (1, 1)


def _is_thin(conv: Node) -> bool:
    channels = conv.inputs[0].shape[3]
    return isinstance(channels, int) and channels < _FEW_CHANNELS and not is_depthwise(conv)


def _is_padded(conv: Node) -> bool:
    return reads_padding(conv.inputs[0].shape, conv.inputs[1].shape[:2], conv.attrs)


def _pad_thin_images(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.conv or not _is_thin(node) or not _is_padded(node):
        return None
    (x, weight), attrs = node.inputs, node.attrs
    after = []
    for axis in range(2):
        overhang = last_tap(weight.shape[:2], attrs, axis) + 1 - x.shape[axis + 1]
        enough = [amount for amount in range(_WIDEST_BORDER) if proved_at_least(amount, overhang)]
        if not enough or not proved_at_least(attrs["padding"][axis], 0):
            return None
        after.append(enough[0])
    padded = p.pad(x, before=(0, *attrs["padding"], 0), after=(0, *after, 0), value=0)
    return p.conv(padded, weight, **{**attrs, "padding": (0, 0)})


def _reduce_rows_first(graph: Graph, node: Node) -> Value | None:
    """Each row of an image is then reduced while it is in the cache, and on the thread that made it."""
    if node.op is not p.reduce or node.attrs["axes"] != (1, 2) or node.output.rank != 4:
        return None
    (x,), kind = node.inputs, node.attrs["kind"]
    return None if 1 in x.shape[1:] else p.reduce(p.reduce(x, kind=kind, axes=(2,)), kind=kind, axes=(1,))


def _transpose_as_reshape(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.transpose:
        return None
    moved = [axis for axis in node.attrs["perm"] if node.inputs[0].shape[axis] != 1]
    return p.reshaped(node.inputs[0], node.output.shape) if moved == sorted(moved) else None


def _own_pieces(graph: Graph, node: Node) -> Value | None:
    """Each piece of a concat is written straight to its place in the whole."""
    if node.op is not p.concat:
        return None
    owned = [bool(piece.made_by(copy, p.concat)) and graph.has_one_use(piece) for piece in node.inputs]
    if all(owned):
        return None
    pieces = [piece if ready else _copy(piece) for piece, ready in zip(node.inputs, owned, strict=True)]
    return p.concat(*pieces, **node.attrs)


def _own_output(graph: Graph, value: Value) -> Value:
    if value.made_by(p.concat) and not value.users and graph.outputs.count(value) == 1:
        return value
    return _in_memory_order(value)


def _straighten_operands(graph: Graph, node: Node) -> Value | None:
    """Hand-shaped kernels step through an operand by strides, so a view that has none is copied first."""
    if node.op not in (p.conv, p.matmul, p.pool):
        return None
    assert isinstance(node.op, p.Primitive)
    x, *weights = node.inputs
    stepped = [x.rank - 1] if node.op is p.matmul else [1, 2, 3]
    # A thin image is read in any layout, which spares a model's input its transpose.
    contiguous = node.op is p.pool or (node.op is p.conv and (not _is_thin(node) or _is_padded(node)))
    operands = [
        _with_strides(x, stepped, contiguous),
        *(_with_strides(weight, [weight.rank - 2, weight.rank - 1], True) for weight in weights),
    ]
    return None if operands == node.inputs else node.op(*operands, **node.attrs)


def _with_strides(value: Value, axes: Sequence[int], contiguous: bool) -> Value:
    symbols = counters("axis", value.shape)
    source, index = through_views(value, tuple(symbol.size for symbol in symbols))
    offset = flatten_index(index, source.shape)
    strides = [stride_of(offset, symbols[axis]) for axis in axes]
    if None not in strides and (not contiguous or strides[-1] == 1 or value.shape[-1] == 1):
        return value
    return _in_memory_order(value)


def _in_memory_order(value: Value) -> Value:
    """Copying before a reshape instead of after it saves the divisions that undo the reshape."""
    inner = value.made_by(p.reshape)
    return p.reshape(_copy(inner.inputs[0]), shape=value.shape) if inner else _copy(value)


def _copy(value: Value) -> Value:
    # Recorded directly, since folding would turn the copy of a constant back into a constant.
    return active_builder().record(copy, [value], {}, value.type)
