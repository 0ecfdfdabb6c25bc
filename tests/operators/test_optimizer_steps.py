"""What the samples leave out: Paddle has master copies only on a GPU."""

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from tests.support.model_files import LegacyModel, PirModel
from tests.testing.kits import op_test

X = np.float32([1, -2])


def test_the_master_copy_keeps_what_half_precision_loses():
    param, master, grad = paddle.to_tensor(X, "float16"), paddle.to_tensor(X), paddle.ones([2], "float16")
    for _ in range(10):
        paddle._C_ops.sgd_(param, paddle.to_tensor([1e-4]), grad, master, True)
    np.testing.assert_allclose(master.numpy(), X - 1e-3, rtol=1e-6)
    np.testing.assert_array_equal(param.numpy(), np.float16(X - 1e-3), strict=True)


@pytest.mark.parametrize("skips", [False, True])
def test_a_step_by_its_legacy_name_may_be_skipped(skips):
    half = np.float32([0.5])
    inputs = {"Param": X, "Grad": X, "Moment1": 0 * X, "Moment2": 0 * X, "LearningRate": half}
    inputs |= {"Beta1Pow": half, "Beta2Pow": half, "Beta1Tensor": half, "SkipUpdate": np.array([skips])}
    outputs = {"ParamOut": X if skips else X - np.sign(X) / 2, "Beta1PowOut": half if skips else half / 2}
    op_test("adam", inputs, {"beta2": 0.5}, outputs).check_output()


def test_the_ratio_scales_both_the_step_and_the_decay():
    """As on Paddle's GPU. Its CPU kernel scales only the decay."""
    half = np.float32([0.5])
    inputs = {"Param": X, "Grad": X, "Moment1": 0 * X, "Moment2": 0 * X, "LearningRate": half}
    attrs = {"beta1": 0.5, "beta2": 0.5, "lr_ratio": 0.2, "with_decay": True, "coeff": 3.0}
    outputs = {"ParamOut": X - 0.1 * (np.sign(X) + 3 * X)}
    op_test("adamw", inputs | {"Beta1Pow": half, "Beta2Pow": half}, attrs, outputs).check_output()


def test_a_gradient_of_another_shape_changes_nothing():
    param = paddle.to_tensor(X)
    with pytest.raises(ValueError, match="shape of the parameter"):
        paddle._C_ops.sgd_(param, paddle.ones([1]), paddle.ones([1]), None, False)
    np.testing.assert_array_equal(param.numpy(), X)


@pytest.mark.parametrize("model_class", [LegacyModel, PirModel])
def test_a_model_that_trains_is_refused(tmp_path, model_class):
    model = model_class()
    x = model.input("x", [1])
    model.output(model.op("sgd", {"Param": x}, "ParamOut") if model_class is LegacyModel else model.op("sgd_", x, x, x))
    with pytest.raises(oarlock.UnsupportedError, match=r"sgd \(1x\)"):
        oarlock.load(model.save(tmp_path))
