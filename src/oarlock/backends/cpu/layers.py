"""The primitives that multiply by weights, whether of floats or of integers."""

from oarlock import primitives as p
from oarlock.ir import Node
from oarlock.primitives.windows import is_depthwise

CONVS = (p.conv, p.integer_conv)
MATMULS = (p.matmul, p.integer_matmul)
LAYERS = (*CONVS, *MATMULS)


def is_product(node: Node | None) -> bool:
    """Whether the node runs as a matrix product."""
    return node is not None and node.op in LAYERS and not is_depthwise(node)
