"""Groups a segment's nodes into kernels.

A kernel writes one value, its root. It computes the elementwise nodes and views that feed the root without
storing them, and it may hold one anchor: a node with a hand-shaped kernel, whose epilogue the rest becomes.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from oarlock import primitives as p
from oarlock.backends.device_neutral.copies import PLACERS, copy
from oarlock.backends.device_neutral.views import viewed
from oarlock.backends.interface import Step
from oarlock.ir import Graph, Node, Size, Value
from oarlock.ir.graph import Op
from oarlock.ir.types import FLOAT32

ANCHORS = (p.conv, p.matmul, p.pool, p.reduce, p.scan, p.scatter, p.softmax, p.layer_norm)

# An epilogue is emitted once for each register of a tile, so its length bounds the size of the code.
_MOST_NODES = 32
# How deep a kernel may read through views and fused nodes, each of which may be read at several indices.
_MOST_INDIRECT_NODES = 12


@dataclass(eq=False)
class Group:
    root: Node
    anchor: Node | None = None
    # All that the kernel computes, apart from views, first node first.
    nodes: list[Node] = field(default_factory=list)
    # The nodes that are computed at the root's own index.
    direct: set[Node] = field(default_factory=set)

    def describe(self, backend: str, kernel: str, flops: Size) -> Step:
        main = (self.anchor or next((node for node in self.nodes if node.op is p.gather), self.root)).origin
        others = dict.fromkeys(node.origin for node in self.nodes if node.origin != main)
        fused = tuple(origin.operator for origin in others)
        return Step(main.operator, main.variable, backend, "", kernel, self.root.output.type, fused, flops)


def fuse(graph: Graph, anchors: Collection[Op] = ANCHORS) -> list[Group]:
    """The kernels, in an order in which they can run. Concats and views need none."""
    stored = {viewed(value) for node in graph.nodes if node.op in anchors for value in node.inputs}
    stored |= {viewed(node.inputs[0]) for node in graph.nodes if node.op is p.gather}
    stored |= {node.output for node in graph.nodes if node.op is copy}
    groups: list[Group] = []
    readers: dict[Value, set[Group]] = {}
    stretched: set[Value] = set()
    for node in reversed(graph.nodes):
        if node.op in PLACERS:
            continue
        result = node.output
        owners = readers.get(result, set())
        if node.op not in p.VIEWS:
            owner = None if result in stored or result in stretched else _absorb(node, owners, anchors)
            if owner is None:
                owner = Group(node, node if node.op in anchors else None, [node], {node})
                groups.append(owner)
            owners = {owner}
        for operand in node.inputs:
            readers.setdefault(operand, set()).update(owners)
            if stretches(node, operand) or (node.op in p.VIEWS and result in stretched):
                stretched.add(operand)
    return groups[::-1]


def stretches(node: Node, operand: Value) -> bool:
    """Whether the node reads each element many times, so that fusing the operand would repeat its work."""
    if node.op is not p.broadcast and not isinstance(node.op, p.Elementwise):
        return False
    return any(old == 1 != new for old, new in zip(operand.shape, node.output.shape, strict=True))


def _absorb(node: Node, readers: set[Group], anchors: Collection[Op]) -> Group | None:
    if len(readers) != 1:
        return None
    (group,) = readers
    direct = all(user in group.direct and isinstance(user.op, p.Elementwise) for user in node.output.users)
    if node.op in anchors:
        # Softmax keeps its intermediate values in the root's memory.
        needs_floats = node.op is p.softmax and group.root.output.dtype != FLOAT32
        if not direct or group.anchor or needs_floats or node.op in (p.scatter, p.pool_gradient):
            return None
        group.anchor = node
    elif len(group.nodes) >= (_MOST_NODES if direct else _MOST_INDIRECT_NODES):
        return None
    group.nodes.insert(0, node)
    if direct:
        group.direct.add(node)
    return group
