"""Rewrites a segment into the forms that the kernels take."""

from collections.abc import Callable
from functools import partial

from oarlock import primitives as p
from oarlock.backends.cpu.rewrites import fed_weights, gradients, int8_padding
from oarlock.backends.cpu.rewrites.fewer_products import merge_parallel, multiply_before_enlarging
from oarlock.backends.cpu.rewrites.int16_inputs import widen_inputs
from oarlock.backends.cpu.rewrites.layers import CONVS, LAYERS, MATMULS, is_inner_products
from oarlock.backends.cpu.rewrites.sorts import rank_what_is_read
from oarlock.backends.cpu.rewrites.winograd import Allowance, use_winograd, winograd_input, winograd_output
from oarlock.backends.device_neutral.copies import (
    has_strides,
    in_memory_order,
    own_outputs,
    own_pieces,
    read_pieces_in_place,
    transpose_as_reshape,
    with_strides,
)
from oarlock.backends.device_neutral.decompositions import decompose
from oarlock.codegen.targets import Target
from oarlock.ir import Graph, Node, Value
from oarlock.ir.rewrite import rewrite
from oarlock.ir.sizes import proved_at_least
from oarlock.ir.types import FLOAT32
from oarlock.ir.verifier import verify
from oarlock.passes import layout, simplify
from oarlock.primitives.folding import FoldingBuilder
from oarlock.primitives.windows import is_depthwise, last_tap, reads_padding

# With fewer channels than this, testing each tap for the border costs more than padding the image first.
_FEW_CHANNELS = 8
_WIDEST_BORDER = 16


def prepare(graph: Graph, target: Target, in_bfloats: Callable[[Node], bool] = lambda node: False) -> None:
    builder = FoldingBuilder(graph)
    rewrite(builder, [merge_parallel, multiply_before_enlarging])
    padders = int8_padding.widen_filters, _pad_thin_images, int8_padding.fill_channels
    rewrite(builder, [*padders, rank_what_is_read, layout.sink_transpose, simplify.merge_views])
    # Only now, since a transpose would sink through the copies that straighten their operands.
    rewrite(builder, [gradients.sum_in_chunks, gradients.straighten_pool])
    rewrite(
        builder, [decompose, _reduce_rows_first, transpose_as_reshape, simplify.merge_views, simplify.drop_identities]
    )
    rewrite(builder, [own_pieces, _round_as_floats, _straighten_operands])
    rewrite(builder, [partial(use_winograd, target, in_bfloats, Allowance(graph))])
    widen_inputs(builder, target)
    gradients.repeat_centring(graph)
    own_outputs(builder)
    # A concat that products read is rounded as a whole.
    if not any(map(in_bfloats, graph.nodes)):
        read_pieces_in_place(graph, _takes_strides)
    verify(graph)
    rewrite(
        builder, [partial(fed_weights.pack_in_panels, target), simplify.merge_views, fed_weights.transpose_in_tiles]
    )


def _takes_strides(node: Node) -> bool:
    is_windowed = node.op in (p.conv, p.pool, winograd_input, winograd_output)
    return (is_windowed or isinstance(node.op, p.Elementwise)) and node.inputs[0].dtype == FLOAT32


def _is_thin(conv: Node) -> bool:
    channels = conv.inputs[0].shape[3]
    return isinstance(channels, int) and channels < _FEW_CHANNELS and not is_depthwise(conv)


def _is_padded(conv: Node) -> bool:
    return reads_padding(conv.inputs[0].shape, conv.inputs[1].shape[:2], conv.attrs)


def _pad_thin_images(graph: Graph, node: Node) -> Value | None:
    if node.op not in CONVS or not _is_thin(node) or not _is_padded(node):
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
    assert isinstance(node.op, p.Primitive)
    return node.op(padded, weight, **{**attrs, "padding": (0, 0)})


def _reduce_rows_first(graph: Graph, node: Node) -> Value | None:
    """Each row of an image is then reduced while it is in the cache, and on the thread that made it."""
    if node.op is not p.reduce or node.attrs["axes"] not in ((1, 2), (0, 1, 2)) or node.output.rank != 4:
        return None
    (x,), kind = node.inputs, node.attrs["kind"]
    if 1 in x.shape[2:] or all(x.shape[axis] == 1 for axis in node.attrs["axes"][:-1]):
        return None
    return p.reduce(p.reduce(x, kind=kind, axes=(2,)), kind=kind, axes=node.attrs["axes"][:-1])


def _round_as_floats(graph: Graph, node: Node) -> Value | None:
    """Bytes that are widened again at once, as before a residual sum, need not be made."""
    rounding = node.inputs[0].made_by(p.quantize) if node.op is p.cast and node.output.dtype == FLOAT32 else None
    if rounding is None or not graph.has_one_use(rounding.output):
        return None
    return p.quantize(rounding.inputs[0], **{**rounding.attrs, "dtype": FLOAT32})


def _straighten_operands(graph: Graph, node: Node) -> Value | None:
    """Hand-shaped kernels step through an operand by strides, so a view that has none is copied first."""
    if node.op not in (*LAYERS, p.pool) or is_inner_products(node):
        return None
    assert isinstance(node.op, p.Primitive)
    x, *weights = node.inputs
    stepped = [x.rank - 1] if node.op in MATMULS else [1, 2, 3]
    # A thin image is read in any layout, which spares a model's input its transpose.
    contiguous = node.op is p.pool or (node.op in CONVS and (not _is_thin(node) or _is_padded(node)))
    in_planes = int8_padding.has_words_in_rows(node)
    operands = [
        _in_planes(x) if in_planes else with_strides(x, stepped, contiguous or int8_padding.has_words(node)),
        *(with_strides(weight, [weight.rank - 2, weight.rank - 1], True) for weight in weights),
    ]
    return None if operands == node.inputs else node.op(*operands, **node.attrs)


def _in_planes(images: Value) -> Value:
    if has_strides(images, [1, 3, 2], True):
        return images
    return p.permuted(in_memory_order(p.permuted(images, p.CHANNELS_FIRST)), p.CHANNELS_LAST)
