"""The operators of programs that Paddle has fused or quantised for oneDNN."""

import numpy as np
import pytest

import oarlock
from tests.support.model_files import LegacyModel
from tests.testing.kits import op_test

RANDOM = np.random.default_rng(0)
BYTES, RESIDUAL = RANDOM.integers(0, 100, (2, 1, 4, 2, 3)).astype(np.uint8)
WEIGHT, BIAS = np.float32(RANDOM.uniform(-1, 1, (4, 4))), np.float32([1, -2, 3, 0.5])
SCALES = {"Scale_in": 7.0, "Scale_weights": [9.0, 20.0, 50.0, 200.0], "Scale_out": 13.0}
# The last column does not fit bytes.
ROUNDED = np.rint(WEIGHT * SCALES["Scale_weights"]).clip(-128, 127) / SCALES["Scale_weights"]


def pointwise(x, weight):
    return np.einsum("nchw,co->nohw", x, weight) + BIAS[:, None, None]


def stored(real, dtype):
    return np.rint(real * SCALES["Scale_out"]).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize(
    ("activation", "alpha", "beta", "function"),
    [
        ("relu6", 0, 6, lambda x: x.clip(0, 6)),
        ("leaky_relu", 0.1, 0, lambda x: np.maximum(x, x / 10)),
        ("hard_swish", 1 / 6, 0.5, lambda x: x * (x + 3).clip(0, 6) / 6),
        ("swish", 0.5, 0, lambda x: x / (1 + np.exp(-x / 2))),
    ],
)
def test_the_activation_follows_the_bias_and_the_residual(activation, alpha, beta, function):
    x, attrs = np.float32(BYTES / 10), {"fuse_activation": activation, "fuse_alpha": alpha, "fuse_beta": beta}
    inputs = {"Input": x, "Filter": WEIGHT.T[..., None, None], "Bias": BIAS, "ResidualData": -x}
    outputs = {"Output": function(pointwise(x, WEIGHT) - x)}
    op_test("fused_conv2d", inputs, attrs | {"fuse_residual_connection": True}, outputs).check_output()
    inputs = {"Input": x, "Filter": WEIGHT[..., None, None], "Bias": BIAS}
    op_test("conv2d_transpose_bias", inputs, attrs, {"Output": function(pointwise(x, WEIGHT))}).check_output()


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("operator", ["conv2d", "fused_conv2d"])
def test_a_convolution_of_bytes_rounds_its_weights_and_saturates(tmp_path, backend, operator):
    model = LegacyModel()
    slots = {"Input": model.input("x", [1, 4, -1, -1], "uint8"), "Bias": model.parameter("b", BIAS)}
    slots["Filter"] = model.parameter("w", WEIGHT.T[..., None, None].copy())
    model.output(model.op(operator, slots, "Output", **SCALES))
    (result,) = oarlock.load(model.save(tmp_path), backend=backend).run({"x": BYTES}).values()
    np.testing.assert_array_equal(result, stored(pointwise(BYTES / 7, ROUNDED), np.int8), strict=True)


def test_a_residual_of_bytes_has_its_own_scale_and_gives_the_dtype():
    inputs = {"Input": BYTES, "Filter": WEIGHT.T[..., None, None], "Bias": BIAS, "ResidualData": RESIDUAL}
    outputs = {"Output": stored(pointwise(BYTES / 7, ROUNDED) + RESIDUAL / 3, np.uint8)}
    attrs = {"fuse_residual_connection": True, "Scale_in_eltwise": 3.0, **SCALES}
    op_test("fused_conv2d", inputs, attrs, outputs).check_output()


def test_products_of_bytes():
    x = BYTES.reshape(6, 4)
    real, inputs = x / 7 @ ROUNDED, {"Input": x, "W": WEIGHT, "Bias": BIAS}
    op_test("fc", inputs, SCALES | {"activation_type": "relu"}, {"Out": stored(real + BIAS, np.uint8)}).check_output()
    attrs = {"scale_x": 7.0, "scale_y": SCALES["Scale_weights"], "force_fp32_output": True}
    op_test("mul", {"X": x, "Y": WEIGHT}, attrs, {"Out": real}).check_output()


@pytest.mark.parametrize("is_quantized", [False, True])
def test_the_data_tells_whether_the_scales_count_and_not_the_declared_dtype(tmp_path, is_quantized):
    model, x = LegacyModel(), np.float32(BYTES.reshape(6, 4) / 7)
    fed = model.input("x", [-1, 4])
    fed = model.op("quantize", {"Input": fed}, "Output", Scale=7.0) if is_quantized else fed
    slots = {"Input": fed, "W": model.parameter("w", WEIGHT)}
    model.output(model.op("fc", slots, mkldnn_data_type="int8", force_fp32_output=True, **SCALES))
    (result,) = oarlock.load(model.save(tmp_path)).run({"x": x}).values()
    np.testing.assert_allclose(result, x @ (ROUNDED if is_quantized else WEIGHT), atol=1e-5)


def test_scales_that_an_operator_on_bytes_would_ignore_are_refused(tmp_path):
    model = LegacyModel()
    x = model.input("x", [3], "int8")
    model.output(model.op("elementwise_add", {"X": x, "Y": x}, Scale_x=1.0, Scale_out=0.5))
    with pytest.raises(oarlock.UnsupportedError, match=r"elementwise_add with 'Scale_out' \(1x\)"):
        oarlock.load(model.save(tmp_path))
