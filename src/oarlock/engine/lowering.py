"""Lowers a program of Paddle operators to a graph of primitives, with symbolic sizes."""

from collections.abc import Mapping

from oarlock.errors import OarlockError, OperandError, UnsupportedError
from oarlock.ir import Graph, Node, Size, Symbol, TensorType, Value
from oarlock.ir.rewrite import remove_dead_nodes
from oarlock.operators import Operator
from oarlock.passes.folding import FoldingBuilder


def lower(program: Graph, example: Mapping[Symbol, int] | None = None) -> Graph:
    """Unknown input sizes become symbols of at least 1.

    With an `example`, the graph is the variant that serves those sizes: any that is 0 becomes a constant, and
    operators take the case that the example needs.
    """
    graph = Graph(output_names=list(program.output_names))
    lowered = {value: Value(_input_type(value, example or {}), value.name) for value in program.inputs}
    graph.inputs = list(lowered.values())

    def find(value: Value) -> Value:
        if value not in lowered:
            if value.data is None:
                assert value.node is not None
                raise UnsupportedError(f"{value.node.origin}: a result that only training needs is used")
            lowered[value] = Value.constant(value.data, value.name)
        return lowered[value]

    builder = FoldingBuilder(graph, example)
    with builder.active():
        for node in needed_nodes(program):
            builder.origin = node.origin
            lowered.update(zip(node.outputs, _call(node, list(map(find, node.inputs))), strict=False))
    for condition, guard in graph.guards.items():
        if example is not None and not condition.holds(example):
            raise OperandError(f"{guard.origin}: {guard.rule}, but {condition} does not hold")
    graph.outputs = list(map(find, program.outputs))
    remove_dead_nodes(graph)
    return graph


def _input_type(value: Value, example: Mapping[Symbol, int]) -> TensorType:
    def size(axis: int, declared: Size) -> Size:
        if not isinstance(declared, int) or declared >= 0:
            return declared
        symbol = Symbol(f"{value.name}.dim{axis}", low=1)
        return 0 if example.get(symbol) == 0 else symbol.size

    return value.type.with_shape(size(axis, declared) for axis, declared in enumerate(value.shape))


def needed_nodes(program: Graph) -> list[Node]:
    needed = {value.node for value in program.outputs}
    for node in reversed(program.nodes):
        if node in needed:
            needed.update(value.node for value in node.inputs)
    return [node for node in program.nodes if node in needed]


def _call(node: Node, inputs: list[Value]) -> list[Value]:
    assert isinstance(node.op, Operator)
    try:
        return node.op.call(inputs, node.attrs)
    except UnsupportedError as error:
        raise UnsupportedError(f"{node.origin}: {error}") from None
    except (OarlockError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        # Attributes come from the file, so one of the wrong kind can trip an operator anywhere.
        operands = ", ".join(str(value.type) for value in inputs)
        raise OperandError(f"{node.origin} on {operands}: {error}") from error
