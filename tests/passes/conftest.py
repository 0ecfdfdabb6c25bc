import pytest

from oarlock.passes import optimize
from tests.support.graphs import assert_same, build, call_with, op_names, random_inputs, reference_plan

SIZES = {"n": 2, "h": 5, "w": 7}


@pytest.fixture
def optimized_ops():
    """Optimises a function's graph, checks that its results stay the same, and names the nodes that are left."""

    def run(function, *types):
        graph, inputs = build(function, *types), random_inputs(types, SIZES)
        expected = reference_plan(graph).run(inputs, call_with(SIZES))
        optimize(graph)
        assert_same(reference_plan(graph).run(inputs, call_with(SIZES)), expected)
        return op_names(graph)

    return run
