"""Lets an operator repeat a step. The engine gets a `while` node; any other caller gets the steps one by one."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Origin, Size, Value
from oarlock.ir.builder import active_builder
from oarlock.ir.types import BOOL, INT64, UNKNOWN, TensorType
from oarlock.operators.arguments import as_int
from oarlock.operators.control_flow import WHILE
from oarlock.operators.operator import Operator

# From the number of the turn, the states and the further arguments to the next states, which keep their types.
# It is a module's function, since a compiled model pickles it.
Step = Callable[..., list[Value]]


@runtime_checkable
class _TakesRegions(Protocol):
    def add_control(self, node: Node) -> None: ...


class _Unlisted(Operator):
    def __reduce__(self) -> tuple[Any, ...]:
        return _Unlisted, (self.name, self.function)


def repeat(step: Step, count: Size, states: Sequence[Value], **arguments: Any) -> tuple[list[Value], Value]:
    """The last states, and the values that the first of them had after each turn, stacked."""
    builder, history = active_builder(), _as_entry(states[0])
    if isinstance(builder, _TakesRegions):
        node = _loop(step, count, states, history, arguments, builder.origin)
        builder.add_control(node)
        _, history, *states = node.outputs
    else:
        entries, count = [history], as_int(count, "the number of steps")
        for turn in range(count):
            states = step(p.size_tensor(turn), states, **arguments)
            entries.append(_as_entry(states[0]))
        history = p.concat(*entries, axis=0)
    return list(states), p.narrow(history, 0, 1, count)


def _as_entry(state: Value) -> Value:
    return p.reshaped(state, (1, *state.shape))


def _turn(turn: Value, count: Value, history: Value, states: list[Value], step: Step, **arguments: Any) -> list[Value]:
    states, following = step(turn, states, **arguments), p.add(turn, 1)
    return [p.less(following, count), following, p.concat(history, _as_entry(states[0]), axis=0), *states]


def _loop(
    step: Step, count: Size, states: Sequence[Value], history: Value, arguments: dict[str, Any], origin: Origin
) -> Node:
    body, operands = Graph(), []

    def passed(operand: Value, type: TensorType) -> Value:
        operands.append(operand)
        body.inputs.append(Value(type, f"while.{len(body.inputs)}"))
        return body.inputs[-1]

    def captured(argument: Any) -> Any:
        if isinstance(argument, Value):
            return passed(argument, argument.type) if argument.data is None else Value.constant(argument.data)
        return list(map(captured, argument)) if isinstance(argument, list) else argument

    start, limit = p.size_tensor(0), p.size_tensor(count)
    inner = {
        "turn": passed(start, TensorType(INT64, ())),
        "history": passed(history, history.type.with_shape((UNKNOWN, *states[0].shape))),
        "states": [passed(state, state.type) for state in states],
    }
    body.outputs = [Value(TensorType(BOOL, ())), *(Value(value.type) for value in body.inputs)]
    body.output_names = [str(position) for position in range(len(body.outputs))]
    inner |= {name: captured(argument) for name, argument in (arguments | {"count": limit, "step": step}).items()}
    body.nodes.append(_Unlisted(origin.operator, _turn).make_node(inner, body.outputs, origin))
    types = [start.type, history.type.with_shape((count + 1, *states[0].shape)), *(state.type for state in states)]
    return Node(WHILE, [p.less(start, limit), *operands], {}, map(Value, types), origin, [body])
