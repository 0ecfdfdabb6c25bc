"""Common subexpression elimination."""

from collections.abc import Hashable

from oarlock.ir import Graph, Node, Value
from oarlock.primitives import Primitive

# Constants up to this many elements are compared by content.
_SMALL = 16


class ShareSubexpressions:
    """A rule for one sweep: it replaces a node by an earlier one that computes the same."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, Value] = {}

    def __call__(self, graph: Graph, node: Node) -> Value | None:
        if isinstance(node.op, Primitive) and not node.op.pure:
            return None
        # As numbers, 0.0 and -0.0 are equal.
        attrs = {name: attr.hex() if isinstance(attr, float) else attr for name, attr in node.attrs.items()}
        key = (node.op, *map(_identity, node.inputs), *sorted(attrs.items()))
        earlier = self._seen.get(key)
        if earlier is not None and earlier.node is not None and earlier.type == node.output.type:
            return earlier
        self._seen[key] = node.output
        return None


def _identity(value: Value) -> Hashable:
    if value.data is not None and value.data.size <= _SMALL:
        return value.type, value.data.tobytes()
    return value
