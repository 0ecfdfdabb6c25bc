"""Takes a gradient back through one step of an eager history."""

import functools
from collections.abc import Sequence
from typing import Any

from oarlock.autodiff.reverse import pull_back
from oarlock.ir import DType, Node, Origin, Shape, TensorType, Value
from oarlock.ir.graph import Op
from oarlock.paddle.core.tape import TapeEntry, check_unchanged, restored
from oarlock.paddle.core.trace_cache import MOST_TRACED_CALLS, TracedCall, trace


def pull_through(
    step: TapeEntry, result: Value, gradient: Value, needed: Sequence[bool], record: bool
) -> list[Value | None]:
    values = [result, *step.inputs]
    types = [(value.type.dtype, value.type.shape) for value in values]
    traced, given, read = _traced_rule(step.op, tuple(step.attrs.items()), tuple(needed), *types)
    check_unchanged([step.saved[position] for position in read], step.time)
    if record:
        values = [restored(x, step.saved[position]) if position in read else x for position, x in enumerate(values)]
        made = iter(traced.run_tracked([*values, gradient]))
    else:
        made = map(Value.constant, traced.compute([*step.saved, gradient.data]))
    return [next(made) if flows else None for flows in given]


@functools.lru_cache(MOST_TRACED_CALLS)
def _traced_rule(
    op: Op, attrs: tuple[tuple[str, Any], ...], needed: tuple[bool, ...], *types: tuple[DType, Shape]
) -> tuple[TracedCall, list[bool], list[int]]:
    """The gradient rule, which operands it gives a gradient, and which of the result and the operands it reads."""
    given: list[bool] = []

    def rule(values: Sequence[Value]) -> list[Value]:
        result, *operands, gradient = values
        # This node is outside the traced graph, and only tells the rule what it is about.
        node = Node(op, operands, dict(attrs), [], Origin(op.name))
        shares = pull_back(node, result, gradient, needed)
        given.extend(share is not None for share in shares)
        return [share for share in shares if share is not None]

    traced = trace(rule, [TensorType(*type) for type in (*types, types[0])])
    assert traced is not None
    read = {number for step in traced.steps for number in step.reads} | set(traced.results)
    return traced, given, [position for position in range(len(types)) if position in read]
