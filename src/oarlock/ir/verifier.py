"""Checks the invariants that passes must keep. A failure is a fault in Oarlock, not in the model."""

from collections import Counter

from oarlock.ir.graph import Graph, Node, Value


def verify(graph: Graph) -> None:
    defined = set(graph.inputs)
    uses: dict[Value, Counter[Node]] = {}
    for node in graph.nodes:
        for value in node.inputs:
            if value.data is None and value not in defined:
                raise AssertionError(f"{node} reads {value} before it is made")
            uses.setdefault(value, Counter())[node] += 1
        for region in node.regions:
            verify(region)
        for value in node.outputs:
            if value in defined or value.node is not node:
                raise AssertionError(f"{node} is not the one maker of {value}")
            defined.add(value)
    for value in defined:
        if Counter(value.users) != uses.get(value, Counter()):
            raise AssertionError(f"{value} lists the wrong users: {value.users}")
    for value in graph.outputs:
        if value.data is None and value not in defined:
            raise AssertionError(f"nothing makes the output {value}")
