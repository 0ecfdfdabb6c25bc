"""The processor's suites of the kernels that multiply no matrices, and rows at the edges of warps and blocks."""

import numpy as np
import pytest

from oarlock import primitives as p
from tests.backends import test_elementwise, test_empty_tensors, test_movement, test_reductions, test_sequential
from tests.cuda.devices import portable_tests
from tests.support.graphs import Compiled, grid, tensor

globals().update(portable_tests(test_elementwise, test_empty_tensors, test_movement, test_reductions, test_sequential))

LENGTHS = [1, 2, 31, 32, 33, 127, 128, 129, 255, 256, 257, 1023, 1024, 1025, 4096, 4099, 20_000]


def along_rows(x):
    extremes = p.reduce(x, kind="max", axes=(1,)), p.arg_reduce(x, kind="min", axis=1)
    return p.softmax(x), p.layer_norm(x, epsilon=1e-5), p.reduce(x, kind="sum", axes=(1,)), *extremes


def test_rows_of_a_symbolic_length(target):
    compiled = Compiled(target, along_rows, tensor("r", "c"))
    for length in LENGTHS:
        compiled.check(grid(r=[1, 9] if length < 2000 else [2], c=[length]))


@pytest.mark.parametrize("length", [2, 32, 100, 768, 1025, 4100, 20_000])
def test_rows_of_a_constant_length(target, length):
    Compiled(target, along_rows, tensor("r", length)).check(grid(r=[1, 7, 130] if length < 200 else [1, 5]))


@pytest.mark.parametrize("channels", ["c", 3, 64, 132])
def test_long_and_short_columns(target, channels):
    def function(x):
        return p.mean(x, [1]), p.reduce(x, kind="max", axes=(0, 1))

    compiled = Compiled(target, function, tensor(2, "r", channels))
    for rows in (1, 7, 32, 33, 257, 1500):
        compiled.check(grid(r=[rows], c=[1, 33] if channels == "c" else [1]))


def test_softmax_of_rows_that_are_masked_but_for_one_element(target):
    rows = np.full((4, 1500), -np.inf, np.float32)
    rows[range(4), [0, 33, 1024, 1499]] = -1e4
    Compiled(target, p.softmax, tensor(4, "c")).check(grid(c=[1500]), [rows])
