"""Joins the bodies that a reader has read into the node of a branch or a loop."""

from collections.abc import Sequence
from typing import NamedTuple

from oarlock.formats.drafting.arrays import Arrays, Content, tensors_of
from oarlock.formats.drafting.draft import Draft
from oarlock.ir import Graph, Origin, Value
from oarlock.ir.regions import asserts
from oarlock.operators.control.control_flow import if_node, while_node


class Body(NamedTuple):
    """A loop's body takes the carried values, and gives the next condition and then their next values."""

    graph: Graph
    takes: Sequence[Content]
    gives: Sequence[Content]


def add_control(
    draft: Draft,
    arrays: Arrays,
    condition: Value,
    initial: Sequence[Content],
    bodies: Sequence[Body],
    results: Sequence[Content],
    origin: Origin,
) -> None:
    """A loop has one body. A branch has two, the true one first."""
    is_loop = origin.operator == "while"
    rows = [initial, bodies[0].takes, bodies[0].gives[1:]] if is_loop else [body.gives for body in bodies]
    for versions in zip(results, *rows, strict=False):
        arrays.unite(versions)
    if draft.is_refused or not (results or any(asserts(node) for body in bodies for node in body.graph.nodes)):
        return
    for graph, takes, gives in bodies:
        graph.inputs, graph.outputs = tensors_of(takes), tensors_of(gives)
    if is_loop:
        node = while_node(condition, tensors_of(initial), bodies[0].graph, tensors_of(results), origin)
    else:
        node = if_node(condition, [body.graph for body in bodies], tensors_of(results), origin)
    draft.graph.nodes.append(node)
