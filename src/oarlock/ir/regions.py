"""Regions are closed: what a body takes from outside is an operand of its node, and one of the body's last inputs.

So whatever walks a graph's operands needs to know nothing about regions.
"""

from collections.abc import Iterable, Sequence

from oarlock.ir.graph import Graph, Node, Value


def close_regions(regions: Sequence[Graph], keep_constants: bool = False) -> list[Value]:
    """Gives every region an input for each outer value that any of them uses. Returns those values."""
    outer = (value for region in regions for value in _outer_values(region))
    captured = list(dict.fromkeys(value for value in outer if value.data is None or not keep_constants))
    for region in regions:
        stand_ins = {value: Value(value.type, value.name) for value in captured}
        for node in region.nodes:
            for position, value in enumerate(node.inputs):
                if value in stand_ins:
                    value.users.remove(node)
                    stand_ins[value].users.append(node)
                    node.inputs[position] = stand_ins[value]
        region.inputs = [*region.inputs, *stand_ins.values()]
        region.outputs = [stand_ins.get(value, value) for value in region.outputs]
        region.output_names = [str(position) for position in range(len(region.outputs))]
    return captured


def needed_nodes(graph: Graph, outputs: Iterable[Value] | None = None) -> list[Node]:
    """The assertions, and those that they and `outputs`, or else the graph's own, depend on."""
    needed = {value.node for value in (graph.outputs if outputs is None else outputs)}
    needed.update(node for node in graph.nodes if asserts(node))
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(value.node for value in node.inputs)
    return [node for node in graph.nodes if node in needed]


def asserts(node: Node) -> bool:
    """Whether it is or holds an assertion, and so must run although nothing uses it."""
    return node.op.name == "assert" or any(asserts(inner) for region in node.regions for inner in region.nodes)


def graphs_in(graph: Graph) -> list[Graph]:
    """The graph itself, and all the regions inside it."""
    found = [graph]
    for each in found:
        found += (region for node in each.nodes for region in node.regions)
    return found


def _outer_values(region: Graph) -> list[Value]:
    own = {*region.inputs, *(value for node in region.nodes for value in node.outputs)}
    used = [*(value for node in region.nodes for value in node.inputs), *region.outputs]
    return [value for value in used if value not in own]
