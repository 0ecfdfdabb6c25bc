"""The one driver that applies rewrite rules to a graph, and removes what they leave dead."""

from collections.abc import Callable, Sequence

from oarlock.ir.builder import Builder
from oarlock.ir.graph import Graph, Node, Value

# A rule builds a replacement for the node's result by calling primitives, or returns None.
Rule = Callable[[Graph, Node], Value | None]


def rewrite(builder: Builder, rules: Sequence[Rule]) -> bool:
    """Sweeps the builder's graph once, first node to last, and says whether anything changed.

    The nodes of a replacement are visited next, so one sweep carries a rewrite along a whole chain.
    """
    graph = builder.graph
    pending = graph.nodes[::-1]
    graph.nodes = []
    dead: set[Node] = set()
    changed = False
    with builder.active():
        while pending:
            node = pending.pop()
            if node in dead:
                continue
            if node.regions or not node.outputs:
                graph.nodes.append(node)
                continue
            builder.origin = node.origin
            settled = len(graph.nodes)
            replacement = next((found for rule in rules if (found := rule(graph, node)) is not None), None)
            if replacement is None or replacement is node.output:
                graph.nodes.append(node)
                continue
            changed = True
            graph.replace_uses(node.output, replacement)
            pending += reversed(graph.nodes[settled:])
            del graph.nodes[settled:]
            _unlink_unused(graph, [node], dead)
    graph.nodes = [node for node in graph.nodes if node not in dead]
    remove_dead_nodes(graph)
    return changed


def remove_dead_nodes(graph: Graph) -> None:
    dead: set[Node] = set()
    _unlink_unused(graph, list(graph.nodes), dead)
    graph.nodes = [node for node in graph.nodes if node not in dead]


def _unlink_unused(graph: Graph, suspects: list[Node], dead: set[Node]) -> None:
    while suspects:
        node = suspects.pop()
        # A node with no results is there for its effect.
        if node in dead or not node.outputs or any(map(graph.is_used, node.outputs)):
            continue
        dead.add(node)
        for value in node.outputs:
            value.node = None
        for value in node.inputs:
            value.users.remove(node)
            if value.node is not None:
                suspects.append(value.node)
