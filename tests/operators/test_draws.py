"""Random operators by their legacy names: their distributions, and their gradients under the same draws."""

import numpy as np
import pytest

from oarlock import paddle
from tests.testing.kits import op_test

MANY = np.zeros((4000, 2))


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "mean", "variance"),
    [
        ("exponential", {"X": MANY}, {"lambda": 2.0}, 0.5, 0.25),
        ("uniform_random_inplace", {"X": MANY}, {"min": 1.0, "max": 3.0}, 2, 1 / 3),
        ("binomial", {"count": MANY + 4, "prob": MANY + 0.25}, {}, 1, 0.75),
        ("gumbel_softmax", {"X": MANY + np.log([1, 3])}, {"hard": True}, [0.25, 0.75], 3 / 16),
    ],
)
def test_the_distribution(op_type, inputs, attrs, mean, variance):
    paddle.seed(0)
    (drawn,) = op_test(op_type, inputs, attrs, {"Out": MANY, "out": MANY}).calc_output()
    np.testing.assert_allclose(drawn.mean(0), mean, rtol=0.1)
    np.testing.assert_allclose(drawn.var(0), variance, rtol=0.15)


def test_integers_with_a_seed_of_their_own_repeat():
    test = op_test("randint", {}, {"shape": [50], "low": -2, "high": 3, "seed": 5}, {"Out": MANY})
    assert test.calc_output()[0].tolist() == test.calc_output()[0].tolist()
    assert set(test.calc_output()[0]) == {-2, -1, 0, 1, 2}


def test_a_random_operator_has_differences():
    x = np.arange(6.0).reshape(2, 3) / 4
    op_test("gumbel_softmax", {"X": x}, {"temperature": 2.0, "axis": 0}, {"Out": x}).check_grad(["X"], "Out")
