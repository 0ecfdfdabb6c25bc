import numpy as np
import pytest

import oarlock
from tests.support.model_files import affine_model

WEIGHT, BIAS = [[1, 2, 3], [4, 5, 6]], [10, 20, 30]


@pytest.fixture(params=[".json", ".pdmodel"])
def model(request):
    """A small model with two parameters, in each format."""
    return affine_model(request.param, WEIGHT, BIAS)


@pytest.fixture
def assert_is_the_model():
    def check(path):
        (result,) = oarlock.load(path, backend="reference").run({"x": np.float32([[1, -2]])}).values()
        np.testing.assert_array_equal(result, [[3, 12, 21]])

    return check
