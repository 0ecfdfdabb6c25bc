"""Rewrites a segment into the forms that the kernels take."""

from oarlock import primitives as p
from oarlock.backends.generated.copies import own_outputs, own_pieces, transpose_as_reshape, with_strides
from oarlock.backends.generated.decompositions import decompose
from oarlock.ir import Graph, Node, Value
from oarlock.ir.rewrite import rewrite
from oarlock.ir.sizes import proved_at_least
from oarlock.ir.verifier import verify
from oarlock.passes import simplify
from oarlock.passes.folding import FoldingBuilder

# One team can reduce an image of this many pixels faster than two kernels could.
_SMALL_IMAGE = 1024


def prepare(graph: Graph) -> None:
    builder = FoldingBuilder(graph)
    rewrite(
        builder, [decompose, _reduce_rows_first, transpose_as_reshape, simplify.merge_views, simplify.drop_identities]
    )
    rewrite(builder, [own_pieces, _straighten_images])
    own_outputs(builder)
    verify(graph)


def _reduce_rows_first(graph: Graph, node: Node) -> Value | None:
    """An image's few means would leave most of the card idle."""
    if node.op is not p.reduce or node.attrs["axes"] != (1, 2) or node.output.rank != 4:
        return None
    (x,), kind = node.inputs, node.attrs["kind"]
    if 1 in x.shape[1:3] or proved_at_least(_SMALL_IMAGE, x.shape[1] * x.shape[2]):
        return None
    return p.reduce(p.reduce(x, kind=kind, axes=(2,)), kind=kind, axes=(1,))


def _straighten_images(graph: Graph, node: Node) -> Value | None:
    """A window reads each pixel many times, so a view that has no strides is copied first."""
    if node.op not in (p.conv, p.pool):
        return None
    assert isinstance(node.op, p.Primitive)
    x, *weights = node.inputs
    straight = with_strides(x, [1, 2, 3], contiguous=False)
    return None if straight is x else node.op(straight, *weights, **node.attrs)
