"""Rare operators of Paddle 1's programs."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, Value, require, require_equal
from oarlock.ir.types import FLOAT64
from oarlock.operators.arguments import require_one_of
from oarlock.operators.nn.activations import gelu, relu
from oarlock.operators.nn.classes import cross_entropy_with_softmax
from oarlock.operators.nn.patches import unfold
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import place_at_axis, widened
from oarlock.operators.tensor.random_numbers import uniform


@operator()
def legacy_cross_entropy(x: Value, label: Value, *, soft_label: bool = False, ignore_index: int = -100) -> Value:
    """`x` holds probabilities. Labels may leave out their last axis of size 1, and then so does the result."""
    labels = label if label.rank == x.rank else p.reshaped(label, (*label.shape, 1))
    _, losses = cross_entropy_with_softmax(
        x, labels, soft_label=soft_label, use_softmax=False, ignore_index=ignore_index
    )
    return losses if label.rank == x.rank else p.reshaped(losses, label.shape)


@operator()
def legacy_matched_cross_entropy(x: Value, label: Value, *, ignore_index: int = -100) -> list[Value]:
    """Also the probability of each label, or 0 where it is ignored."""
    losses, column = legacy_cross_entropy(x, label, ignore_index=ignore_index), (*x.shape[:-1], 1)
    is_ignored = p.reshaped(p.equal(label, ignore_index), column)
    return [losses, p.stop_gradient(p.where(is_ignored, 0, p.exp(p.negate(p.reshaped(losses, column)))))]


def _columns(inputs: Sequence[Value], start: int, length: int) -> list[Value]:
    """A negative `start` counts from the end, and a negative `length` reaches it."""
    if not inputs or any(x.rank != 2 for x in inputs):
        raise OperandError(f"takes one matrix or more, not {[str(x.type) for x in inputs]}")
    width = inputs[0].shape[1]
    for x in inputs:
        require_equal(x.shape[1], width, "the matrices must be equally wide")
    first = start + width if start < 0 else start
    count = width - first if length < 0 else length
    for condition in (Condition(first, ">=", 0), Condition(count, ">=", 0), Condition(width, ">=", first + count)):
        require(condition, "the columns must lie inside the matrices")
    return [p.narrow(x, 1, first, count) for x in inputs]


@operator()
def legacy_partial_concat(x: Sequence[Value], *, start_index: int = 0, length: int = -1) -> Value:
    return p.concat(*_columns(x, start_index, length), axis=1)


@operator()
def legacy_partial_sum(x: Sequence[Value], *, start_index: int = 0, length: int = -1) -> Value:
    return reduce(p.add, _columns(x, start_index, length))


@operator()
def legacy_add_position_encoding(x: Value, *, alpha: float = 1.0, beta: float = 1.0) -> Value:
    """Sines in the first half of the features, and cosines in the second."""
    if x.rank != 3 or not isinstance(width := x.shape[2], int) or width % 2:
        raise OperandError(f"takes [batch, steps, an even and known count of features], not {x.type}")
    powers = np.linspace(0, 1, width // 2) if width > 2 else np.ones(1)
    steps = p.converted(p.reshaped(p.iota(length=x.shape[1]), (x.shape[1], 1)), FLOAT64)
    angles = p.divide(steps, p.constant(10000.0**powers, FLOAT64))
    waves = p.converted(p.concat(p.sin(angles), p.cos(angles), axis=1), x.dtype)
    return p.add(p.multiply(x, alpha), p.multiply(waves, beta))


@operator()
def legacy_elementwise_with_activation(
    x: Value,
    y: Value,
    *,
    functor_list: Sequence[str],
    axis: int = -1,
    scale: float = 0.0,
    save_intermediate_out: bool = False,
) -> list[Value]:
    """Two functions, the outer one first. An inner activation applies to `y`. The inner result always follows."""
    combinations = {"elementwise_add": p.add, "elementwise_mul": p.multiply}
    activations: dict[str, Callable[[Value], Value]] = {"relu": relu, "sigmoid": p.sigmoid, "tanh": p.tanh}
    activations |= {"scale": lambda x: p.multiply(x, scale), "gelu": lambda x: gelu(x, approximate=True)}
    pairs = list(product(activations, combinations))
    require_one_of(tuple(functor_list), [*pairs, *(pair[::-1] for pair in pairs)], "functor_list")
    outer, inner = functor_list
    if outer in combinations:
        activated = activations[inner](y)
        return [combinations[outer](*place_at_axis(x, activated, axis)), activated]
    combined = combinations[inner](*place_at_axis(x, y, axis))
    return [activations[outer](combined), combined]


@operator()
def legacy_im2sequence(
    x: Value,
    *,
    kernels: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
) -> Value:
    """One row for each window of each image."""
    windows = p.swap_axes(unfold(x, kernel_sizes=kernels, strides=strides, paddings=paddings, dilations=(1, 1)), 1, 2)
    return p.reshaped(windows, (windows.shape[0] * windows.shape[1], windows.shape[2]))


@operator()
def legacy_exponential(x: Value, *, rate: float = 1.0) -> Value:
    if rate <= 0:
        raise OperandError(f"the rate must be above 0, not {rate}")
    return p.converted(p.divide(p.log1p(p.negate(uniform(x.shape, 0, 1, dtype=widened(x).dtype))), -rate), x.dtype)
