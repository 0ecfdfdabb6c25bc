"""The two operators behind `static.gradients`. Paddle has neither, so they are not in the table."""

from collections.abc import Sequence

from oarlock import autodiff
from oarlock import primitives as p
from oarlock.ir import Node, Value
from oarlock.ir.builder import active_builder
from oarlock.operators import Operator


def _gradients(
    *, targets: Sequence[Value], seeds: Sequence[Value | None], inputs: Sequence[Value], blocked: Sequence[Value]
) -> list[Value]:
    starts = [
        p.full(target.shape, 1 if seed is None else seed, target.dtype)
        for target, seed in zip(targets, seeds, strict=True)
    ]
    found = autodiff.gradients(
        targets, starts, set(inputs).__contains__, finish=lambda value, gradient: None if value in blocked else gradient
    )
    return [found.get(value) or p.zeros_like(value) for value in inputs]


def _watch(x: Value) -> Value:
    """A value of its own, which is not folded away, so that the steps after it can be walked back to it."""
    return active_builder().record(p.reshape, [x], {"shape": x.shape}, x.type)


GRADIENTS = Operator("gradients", _gradients)
WATCH = Operator("watch", _watch)


def watched_by(node: Node) -> list[Value]:
    operands = [*node.attrs["inputs"], *node.attrs["blocked"]] if node.op is GRADIENTS else []
    return [node.inputs[operand.position] for operand in operands]
