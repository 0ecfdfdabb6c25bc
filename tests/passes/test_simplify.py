"""Folding, identities, dead code and common subexpressions."""

import numpy as np

from oarlock import primitives as p
from oarlock.ir.types import INT64
from tests.support.graphs import build, op_names, tensor, weight

MATRIX = tensor("h", 4)


def test_constants_fold_as_they_are_built():
    graph = build(lambda: p.add(p.iota(length=3), 2))
    assert op_names(graph) == []
    assert graph.outputs[0].data.tolist() == [2, 3, 4]


def test_a_constant_that_would_grow_large_is_left_for_the_run(optimized_ops):
    assert optimized_ops(lambda: p.broadcast_to(weight(1), (1 << 20,))) == ["broadcast"]


def test_shape_arithmetic_folds_into_sizes(optimized_ops):
    def function(x):
        height = p.gather(p.size_tensor(x.shape), p.constant([0], INT64), axis=0, wrap=False)
        return p.floor_divide(p.add(p.narrow(p.size_tensor(x.shape), 0, 0, 1), 1), 2), height

    assert "floor_divide" not in optimized_ops(function, MATRIX)


def test_a_division_by_a_size_that_may_be_negative_is_left_for_the_run(optimized_ops):
    ops = optimized_ops(lambda x: p.floor_divide(7, p.size_tensor(x.shape[0] - 7)), MATRIX)
    assert ops == ["sizes", "floor_divide"]


def test_identities_vanish(optimized_ops):
    def function(x):
        x = p.cast(p.multiply(1, p.subtract(x, 0)), dtype=x.dtype)
        x = p.reshaped(p.reshaped(p.swap_axes(p.swap_axes(x, 0, 1), 0, 1), (x.type.count,)), x.shape)
        return p.concat(x, weight(0, 4), axis=0)

    assert optimized_ops(function, MATRIX) == []


def test_near_identities_stay(optimized_ops):
    def function(x):
        return p.add(x, p.constant(np.zeros((2, 1, 1)), x.dtype)), p.subtract(0, x), p.narrow(x, 1, 3, 4, -1)

    assert optimized_ops(function, MATRIX) == ["reshape", "add", "subtract", "slice"]


def test_dead_nodes_vanish(optimized_ops):
    assert optimized_ops(lambda x: [p.exp(p.tanh(x)), p.negate(x)][1:], MATRIX) == ["negate"]


def test_equal_nodes_are_shared(optimized_ops):
    assert optimized_ops(lambda x: [p.exp(p.add(x, 2)) for _ in range(2)], MATRIX) == ["add", "exp"]


def test_nodes_that_differ_in_a_constant_or_an_attribute_are_not(optimized_ops):
    def function(x):
        return p.add(x, 2), p.add(x, 3), *(p.reduce(x, kind=kind, axes=(1,)) for kind in ("max", "min"))

    assert optimized_ops(function, MATRIX) == ["add", "add", "reduce", "reduce"]


def test_zeros_of_different_signs_are_different_attributes(optimized_ops):
    def function(x):
        return [p.pad(x, before=(1, 0), after=(0, 0), value=zero) for zero in (0.0, -0.0)]

    assert optimized_ops(function, MATRIX) == ["pad", "pad"]
