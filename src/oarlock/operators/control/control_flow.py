"""Branches and loops. Their nodes hold regions, which the compiler lowers.

A node's inputs are PIR's operands, then the outer values that its regions use. A region's inputs are PIR's block
arguments, then a stand-in for each of those outer values. Its outputs are what PIR's block yields.
"""

from collections.abc import Sequence
from typing import NoReturn

from oarlock import primitives as p
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Graph, Node, Origin, Value, require_equal
from oarlock.ir.regions import close_regions
from oarlock.ir.types import BOOL
from oarlock.operators.arguments import as_sizes
from oarlock.operators.operator import OPERATORS, operator


@operator("if", "while")
def _not_primitives(*operands: Value) -> NoReturn:
    raise UnsupportedError("a recorded branch or loop has no gradient, and only the engine can run it")


IF, WHILE = OPERATORS["if"], OPERATORS["while"]
# Paddle's exporters give a variable that is not yet set any single number or empty tensor. In a node with the attribute
# `names_unset`, only a constant of this name stands for that.
UNSET = "<unset>"


@operator()
def increment(x: Value, *, value: float = 1.0) -> Value:
    require_equal(x.type.count, 1, "increment takes a tensor of one element")
    return p.add(x, p.constant(value, x.dtype))


@operator("assert")
def assert_(
    cond: Value, data: Sequence[Value] | None = None, *, summarize: int = -1, message: str = "an assertion fails"
) -> tuple[()]:
    """`data` and `summarize` only tell what Paddle prints before it raises."""
    require_equal(cond.type.count, 1, "assert takes a condition of one element")
    (flag,) = as_sizes(p.converted(p.reshaped(cond, ()), BOOL), "condition", 0)
    require_equal(flag, 1, message)
    return ()


def if_node(condition: Value, branches: Sequence[Graph], results: Sequence[Value], origin: Origin) -> Node:
    """The branches, true then false, have no inputs yet and refer to outer values directly."""
    counts = [len(branch.outputs) for branch in branches]
    if counts != [len(results)] * 2:
        raise OperandError(f"if: two branches must give {len(results)} results each, not {counts}")
    return Node(IF, [condition, *close_regions(branches)], {}, results, origin, branches)


def while_node(
    condition: Value, initial: Sequence[Value], body: Graph, results: Sequence[Value], origin: Origin
) -> Node:
    """The body's inputs are the carried values. It gives the next condition, then their next values."""
    if not len(initial) == len(body.inputs) == len(body.outputs) - 1 == len(results):
        raise OperandError(f"while: the body must take {len(initial)} values, and give a condition and as many values")
    return Node(WHILE, [condition, *initial, *close_regions([body])], {}, results, origin, [body])
