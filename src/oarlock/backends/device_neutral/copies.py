"""Marks where data must be copied: into a concat, into an output, or out of a view that has no strides."""

from collections.abc import Callable, Sequence

from oarlock import primitives as p
from oarlock.backends.device_neutral.views import counters, through_views, viewed
from oarlock.ir import Array, Graph, Node, Value
from oarlock.ir.builder import active_builder
from oarlock.ir.rewrite import rewrite
from oarlock.ir.shapes import flatten_index
from oarlock.ir.sizes import stride_of
from oarlock.primitives.folding import FoldingBuilder

# Its result is always written to memory, and belongs to its one user, which may say where. A copy of a value
# that nothing else reads costs nothing: it joins the kernel that makes the value.
copy = p.Elementwise("copy", lambda x: x, lambda x: x)


def _overwritten(buffer: Array, piece: Array, starts: tuple[int, ...]) -> Array:
    result = buffer.copy()
    result[tuple(slice(start, start + size) for start, size in zip(starts, piece.shape, strict=True))] = piece
    return result


# Its piece, an `owned` one, is written straight into an input of the graph, which from there on stands for the result.
overwrite = p.Primitive("overwrite", lambda buffer, piece, starts: buffer, _overwritten)
# These need no kernel: they only say where their pieces go.
PLACERS = p.concat, overwrite


def transpose_as_reshape(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.transpose:
        return None
    moved = [axis for axis in node.attrs["perm"] if node.inputs[0].shape[axis] != 1]
    return p.reshaped(node.inputs[0], node.output.shape) if moved == sorted(moved) else None


def own_pieces(graph: Graph, node: Node) -> Value | None:
    """Each piece of a concat or an overwrite is written straight to its place in the whole."""
    if node.op is overwrite:
        buffer, piece = node.inputs
        if piece.made_by(copy) and graph.has_one_use(piece):
            return None
        return active_builder().record(overwrite, [buffer, owned(piece)], node.attrs, buffer.type)
    if node.op is not p.concat:
        return None
    pieces = [x if x.made_by(copy, p.concat) and graph.has_one_use(x) else owned(x) for x in node.inputs]
    return None if pieces == node.inputs else p.concat(*pieces, **node.attrs)


def read_pieces_in_place(graph: Graph, takes_strides: Callable[[Node], bool]) -> None:
    """Other readers of a concat's piece find it in the whole, so that it is stored once."""
    moved: dict[Node, Node] = {}
    for piece in (piece for node in graph.nodes if node.op is p.concat for piece in node.inputs):
        if not (copying := piece.made_by(copy)) or (source := copying.inputs[0]) in graph.outputs:
            continue
        others = [user for user in source.users if user is not copying]
        is_computed = source.node and not source.made_by(copy, *PLACERS, *p.VIEWS)
        if source.node and is_computed and others and all(map(takes_strides, others)):
            _read_from_copy(graph, copying)
            moved[source.node] = copying
    early = set(moved.values())
    graph.nodes = [each for node in graph.nodes if node not in early for each in (node, moved.get(node)) if each]


def _read_from_copy(graph: Graph, copying: Node) -> None:
    """All other readers of its source read the copy instead. The caller moves it ahead of them."""
    (source,) = copying.inputs
    graph.replace_uses(source, copying.output)
    copying.output.users.remove(copying)
    copying.inputs, source.users = [source], [copying]


def own_outputs(builder: FoldingBuilder) -> None:
    """Each output gets memory of its own, in which it lies in order."""
    graph = builder.graph
    with builder.active():
        for position, value in enumerate(graph.outputs):
            builder.origin = value.node.origin if value.node else builder.origin
            graph.outputs[position] = _own_output(graph, value)
    rewrite(builder, [])
    _write_outputs_at_once(graph)


def _write_outputs_at_once(graph: Graph) -> None:
    """Whatever else reads an output finds it there. It is then stored once, and what it was made from is freed."""
    following: dict[Node, list[Node]] = {}
    for stored in map(viewed, graph.outputs):
        if not (copying := stored.made_by(copy)) or not (maker := copying.inputs[0].node):
            continue
        following.setdefault(maker, []).append(copying)
        if maker.op not in (copy, *PLACERS, *p.VIEWS):
            _read_from_copy(graph, copying)
    moved = {node for nodes in following.values() for node in nodes}
    pending, graph.nodes = [node for node in reversed(graph.nodes) if node not in moved], []
    while pending:
        graph.nodes.append(pending.pop())
        pending += following.get(graph.nodes[-1], ())


def _own_output(graph: Graph, value: Value) -> Value:
    is_own = value.made_by(p.concat) and graph.outputs.count(value) == 1
    return value if is_own or value.made_by(overwrite) else in_memory_order(value)


def with_strides(value: Value, axes: Sequence[int], contiguous: bool) -> Value:
    return value if has_strides(value, axes, contiguous) else in_memory_order(value)


def has_strides(value: Value, axes: Sequence[int], contiguous: bool) -> bool:
    symbols = counters("axis", value.shape)
    source, index = through_views(value, tuple(symbol.size for symbol in symbols))
    offset = flatten_index(index, source.shape)
    strides = [stride_of(offset, symbols[axis]) for axis in axes]
    return None not in strides and (not contiguous or strides[-1] == 1 or value.shape[-1] == 1)


def in_memory_order(value: Value) -> Value:
    """Copying before a reshape instead of after it saves the divisions that undo the reshape."""
    inner = value.made_by(p.reshape)
    return p.reshape(owned(inner.inputs[0]), shape=value.shape) if inner else owned(value)


def owned(value: Value) -> Value:
    # Recorded directly, since folding would turn the copy of a constant back into a constant.
    return active_builder().record(copy, [value], {}, value.type)
