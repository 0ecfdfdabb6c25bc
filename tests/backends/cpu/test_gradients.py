"""The kernels of gradients, which the rules reach. `tests/autodiff` holds their NumPy forms to finite differences."""

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.autodiff import gradients
from oarlock.backends.interface import Call
from oarlock.ir import Symbol, TensorType
from oarlock.ir.types import FLOAT32
from tests.support.graphs import Compiled, call_with, conv, grid, pool, random_inputs, tensor

IMAGES = [*grid(n=[1, 3], h=[1, 6], w=[1, 9]), {"n": 5, "h": 23, "w": 31}]


def gradients_of(layer):
    def function(*operands):
        result = layer(*operands)
        found = gradients([result], [p.tanh(result)], set(operands).__contains__)
        return [found[operand] for operand in operands]

    return function


def kernels_of(compiled):
    return " ".join(step.kernel for step in compiled.steps)


@pytest.mark.parametrize(
    ("filters", "groups", "geometry"),
    [
        ((70, 13, 3, 3), 1, {"padding": (1, 1)}),
        ((5, 3, 5, 5), 1, {"padding": (2, 2), "strides": (2, 2)}),
        ((128, 400, 1, 1), 1, {"strides": (2, 1)}),
        ((18, 4, 2, 3), 3, {"padding": (3, 2), "strides": (1, 2), "dilations": (3, 2)}),
        ((3, 1, 3, 3), 3, {"padding": (1, 1)}),
        ((35, 1, 5, 5), 35, {"padding": (2, 2), "strides": (2, 1)}),
        ((16, 1, 2, 4), 16, {"padding": (1, 4), "strides": (2, 2), "dilations": (1, 2)}),
    ],
)
def test_gradients_of_a_convolution(target, filters, groups, geometry):
    def layer(x, weight):
        return conv(x, p.permuted(p.multiply(weight, 0.1), (2, 3, 1, 0)), groups, **geometry)

    compiled = Compiled(target, gradients_of(layer), tensor("n", "h", "w", filters[1] * groups), tensor(*filters))
    compiled.check(IMAGES)
    assert ("depthwise_gradient" if filters[1] == 1 else "filter_gradient") in kernels_of(compiled)


@pytest.mark.parametrize("channels", [2, 9])
def test_an_input_with_its_channels_first(target, channels):
    def layer(x, weight):
        return conv(p.permuted(x, p.CHANNELS_LAST), p.permuted(p.multiply(weight, 0.1), (2, 3, 1, 0)), 1)

    compiled = Compiled(target, gradients_of(layer), tensor("n", channels, 6, 6), tensor(3, channels, 3, 3))
    compiled.check(grid(n=[2]))


@pytest.mark.parametrize(("filters", "groups"), [((70, 75, 3, 3), 1), ((200, 24, 1, 1), 2)])
def test_weights_that_are_inputs_are_packed(target, filters, groups):
    def layer(x, weight):
        return conv(p.multiply(x, 0.05), p.permuted(weight, (2, 3, 1, 0)), groups, padding=(1, 1))

    compiled = Compiled(target, gradients_of(layer), tensor("n", "h", 9, filters[1] * groups), tensor(*filters))
    compiled.check(grid(n=[2], h=[1, 13]))
    assert "transposing" in kernels_of(compiled)


def test_the_weight_of_a_product(target):
    compiled = Compiled(target, gradients_of(p.matmul), tensor("n", "h", 29), tensor(1, 29, 37))
    compiled.check(grid(n=[1, 4], h=[1, 300]), tolerance=1e-4)
    assert "filter_gradient" in kernels_of(compiled)


@pytest.mark.parametrize(
    ("kind", "channels", "geometry"),
    [
        ("max", 70, {"strides": (2, 2), "padding": (1, 1)}),
        ("max", 3, {"dilations": (2, 1), "padding": (2, 1)}),
        ("sum", "w", {"strides": (4, 1), "padding": (1, 1)}),
    ],
)
def test_the_gradient_of_a_pool(target, kind, channels, geometry):
    def layer(x):
        # Rounded, so that maxima tie.
        return pool(p.add(x, p.stop_gradient(p.subtract(p.rint(x), x))), kind, (3, 3), **geometry)

    Compiled(target, gradients_of(layer), tensor("n", "h", "w", channels)).check(IMAGES)


def test_standardizing(target):
    def layer(x, scale):
        centre = p.mean(x, (0, 1, 2))
        centred = p.subtract(x, centre)
        factor = p.divide(1, p.sqrt(p.add(p.mean(p.multiply(centred, centred), (0, 1, 2)), 0.1)))
        return p.standardize(x, centre, factor, scale)

    Compiled(target, gradients_of(layer), tensor("n", "h", "w", 19), tensor(1, 1, 1, 19)).check(IMAGES)


@pytest.mark.parametrize("groups", [1, 24])
def test_threads_do_not_change_a_weights_gradient(target, groups):
    types, sizes = (tensor("n", "h", "w", 24), tensor(3, 3, 24 // groups, 24)), {"n": 4, "h": 50, "w": 60}
    plan = Compiled(target, gradients_of(lambda x, weight: conv(x, weight, groups)), *types).plan
    alone, shared = (plan.run(random_inputs(types, sizes), call_with(sizes, threads)) for threads in (1, 3))
    np.testing.assert_array_equal(alone[1], shared[1])


@pytest.mark.parametrize("groups", [1, 4])
def test_an_empty_batch_gives_a_weight_zeros(target, groups):
    types = TensorType(FLOAT32, (Symbol("n").size, 5, 5, 4)), tensor(3, 3, 4 // groups, 4)
    plan = Compiled(target, gradients_of(lambda x, weight: conv(x, weight, groups)), *types).plan
    for batch in (2, 0):
        arrays = [np.ones((batch, 5, 5, 4), np.float32), np.full(types[1].shape, 0.1, np.float32)]
        slopes = plan.run(arrays, Call({Symbol("n"): batch}, 1))[1]
        assert slopes.all() if batch else not slopes.any()
