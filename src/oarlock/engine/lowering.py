"""Lowers a program of Paddle operators to a graph of primitives, with symbolic sizes."""

from collections.abc import Sequence

from oarlock.engine.reading_builder import ReadingBuilder
from oarlock.engine.trial import Trial
from oarlock.errors import InputError, OarlockError, OperandError, UnsupportedError
from oarlock.ir import Graph, Node, Value
from oarlock.ir.builder import DependsOnDataError
from oarlock.ir.rewrite import remove_dead_nodes
from oarlock.operators import Operator


def lower(program: Graph, trial: Trial | None = None) -> Graph:
    """Unknown sizes become symbols of at least 1. The regions of branches and loops stay programs.

    With a `trial`, the graph is the variant that serves that input: any size that is 0 becomes a constant, and
    operators take the case that the input needs. Without one, it may raise `DependsOnDataError`.
    """
    graph = Graph(output_names=list(program.output_names))
    builder = ReadingBuilder(graph, trial)
    lowered = {value: builder.add_input(value) for value in program.inputs}

    def find(value: Value) -> Value:
        if value not in lowered:
            if value.data is None:
                assert value.node is not None
                raise UnsupportedError(f"{value.node.origin}: a result that only training needs is used")
            lowered[value] = Value.constant(value.data, value.name)
        return lowered[value]

    with builder.active():
        for number, node in enumerate(needed_nodes(program)):
            builder.start(node, number)
            inputs = list(map(find, node.inputs))
            results = _keep_control(node, inputs, builder) if node.regions else _call(node, inputs, builder)
            lowered.update(zip(node.outputs, results, strict=False))
    graph.outputs = list(map(find, program.outputs))
    remove_dead_nodes(graph)
    return graph


def needed_nodes(program: Graph) -> list[Node]:
    needed = {value.node for value in program.outputs}
    for node in reversed(program.nodes):
        if node in needed:
            needed.update(value.node for value in node.inputs)
    return [node for node in program.nodes if node in needed]


def _call(node: Node, inputs: list[Value], builder: ReadingBuilder) -> list[Value]:
    assert isinstance(node.op, Operator)
    try:
        return node.op.call(inputs, node.attrs)
    except UnsupportedError as error:
        raise type(error)(f"{node.origin}: {error}") from None
    except InputError:
        raise
    except (OarlockError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        # Attributes come from the file, so one of the wrong kind can trip an operator anywhere.
        message = f"{node.origin} on {', '.join(str(value.type) for value in inputs)}: {error}"
        if builder.has_read and builder.example is None:
            raise DependsOnDataError(message) from error  # The fault may lie in what was assumed of the data.
        raise OperandError(message) from error


def _keep_control(node: Node, inputs: list[Value], builder: ReadingBuilder) -> list[Value]:
    """Its operands are the condition, the carried values, and those outer values that are not constant."""
    carried = len(node.outputs) if node.op.name == "while" else 0
    if inputs[0].type.count != 1 and isinstance(inputs[0].type.count, int):
        raise OperandError(f"{node.origin}: the condition must have one element, but is {inputs[0].type}")
    regions = [_specialized(region, inputs[1:], carried, node.op.name) for region in node.regions]
    operands = [value for position, value in enumerate(inputs) if position <= carried or value.data is None]
    results = [Value(value.type) for value in node.outputs]
    builder.graph.nodes.append(Node(node.op, operands, {}, results, node.origin, regions))
    for result in results:
        builder.read_type(result)
    return results


def _specialized(region: Graph, operands: Sequence[Value], carried: int, stem: str) -> Graph:
    """A copy with the operands' types, in which outer constants are constants again."""
    body = region.extract(region.nodes, region.inputs, region.outputs)
    body.output_names = [str(position) for position in range(len(body.outputs))]
    for position, (argument, operand) in enumerate(zip(body.inputs, operands, strict=True)):
        argument.name = f"{stem}.{position}"
        if position >= carried:
            argument.type, argument.data = operand.type, operand.data
        elif (argument.dtype, argument.rank) != (operand.dtype, operand.rank):
            argument.type = operand.type
    body.inputs = [argument for argument in body.inputs if argument.data is None]
    return body
