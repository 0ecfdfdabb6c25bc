"""Walks from results back to their operands, and sums the gradients that reach each value."""

from collections.abc import Callable, Sequence

from oarlock import primitives as p
from oarlock.autodiff.rules import rule_for
from oarlock.errors import UnsupportedError
from oarlock.ir import Node, Value
from oarlock.ir.types import is_complex, is_inexact

# From a node, its result, the result's gradient and which operands matter: the gradient of each operand.
Pullback = Callable[[Node, Value, Value, Sequence[bool]], Sequence[Value | None]]


def pull_back(node: Node, result: Value, gradient: Value, needed: Sequence[bool]) -> list[Value | None]:
    def pull(position: int, operand: Value) -> Value | None:
        try:
            rule = rule_for(node.op, position, is_complex(operand.dtype) and is_complex(result.dtype))
        except KeyError:
            raise UnsupportedError(f"{node.op.name} has no gradient") from None
        if rule is None:
            return None
        pulled = rule(gradient, result, *node.inputs, **node.attrs)
        return (p.sum_to if isinstance(node.op, p.Elementwise) else p.reshaped)(pulled, operand.shape)

    return [pull(position, operand) if needed[position] else None for position, operand in enumerate(node.inputs)]


def gradients(
    outputs: Sequence[Value],
    seeds: Sequence[Value],
    is_wanted: Callable[[Value], bool],
    pullback: Pullback = pull_back,
    finish: Callable[[Value, Value], Value | None] = lambda value, gradient: gradient,
    add: Callable[[Value, Value], Value] = p.add,
) -> dict[Value, Value]:
    """The gradient of each wanted value that the outputs depend on. `seeds` are the outputs' own gradients.

    `finish` sees each gradient once it is complete, and may replace it, or stop it with None.
    """
    order = _operands_first(outputs)
    matters: set[Value] = set()
    for value in order:
        if is_wanted(value) or (value.node is not None and not matters.isdisjoint(value.node.inputs)):
            matters.add(value)

    pending: dict[Value, Value] = {}

    def contribute(values: Sequence[Value], shares: Sequence[Value | None]) -> None:
        for value, share in zip(values, shares, strict=True):
            if share is not None and value in matters:
                pending[value] = add(pending[value], share) if value in pending else share

    contribute(outputs, seeds)
    found = {}
    while order:
        # Popped, so that what a finished step saved can be freed at once.
        value = order.pop()
        gradient = finish(value, pending.pop(value)) if value in pending else None
        if gradient is None:
            continue
        if is_wanted(value):
            found[value] = gradient
        operands = list(value.node.inputs) if value.node is not None else []
        needed = [operand in matters for operand in operands]
        if value.node is not None and any(needed):
            contribute(operands, pullback(value.node, value, gradient, needed))
    return found


def _operands_first(outputs: Sequence[Value]) -> list[Value]:
    """The inexact values behind the outputs. It does not recurse, since graphs can be very deep."""
    order: list[Value] = []
    seen: set[Value] = set()
    stack = [(value, False) for value in outputs]
    while stack:
        value, expanded = stack.pop()
        if expanded:
            order.append(value)
        elif value not in seen and is_inexact(value.dtype):
            seen.add(value)
            stack.append((value, True))
            stack += [(operand, False) for operand in (value.node.inputs if value.node else ())]
    return order
