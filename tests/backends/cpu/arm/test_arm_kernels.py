"""The processor's suites of kernels, for AArch64. Each buffer lies against a page that cannot be touched."""

import pytest

from oarlock.codegen.targets.machines import Machine
from tests.backends.cpu import (
    test_chains,
    test_elementwise,
    test_empty_tensors,
    test_gradients,
    test_half_precision,
    test_movement,
    test_products,
    test_random_graphs,
    test_reductions,
    test_selecting,
    test_sequential,
    test_sliding,
    test_threads,
    test_winograd,
)
from tests.backends.cpu.arm.portable import portable_tests
from tests.codegen import test_vector_math
from tests.support.graphs import Compiled, call_with, tensor

globals().update(portable_tests(test_elementwise, test_empty_tensors, test_movement, test_reductions, test_sequential))
globals().update(portable_tests(test_products, test_sliding, test_winograd, test_threads, test_random_graphs))
globals().update(portable_tests(test_selecting, test_gradients))
test_tensors_of_float16 = test_half_precision.test_tensors_of_float16_are_rounded_after_each_node
test_half_precision_network = test_half_precision.test_a_network_is_within_half_precision_and_takes_less_memory


@pytest.mark.parametrize("name", test_chains.NETWORKS)
def test_bands(target, monkeypatch, name):
    monkeypatch.setattr(Machine, "band_bytes", 8000)
    compiled = Compiled(target, test_chains.NETWORKS[name][0], test_chains.IMAGES)
    compiled.check([{"n": 2, "h": 38, "w": 9}], threads=3)


@pytest.mark.parametrize("function", test_vector_math.FUNCTIONS, ids=repr)
def test_approximations(target, function):
    points = test_vector_math.POINTS
    (result,) = Compiled(target, function, tensor(len(points))).plan.run([points], call_with({}))
    test_vector_math.test_relative_error({function: result}, function)
