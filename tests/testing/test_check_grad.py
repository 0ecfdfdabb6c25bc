"""`check_grad` fails for each planted fault, and for no right gradient."""

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.operators import OPERATORS, Operator
from oarlock.paddle.core import dispatch, general_traces
from oarlock.paddle.core.compiled import hot_calls
from oarlock.testing import convert_float_to_uint16
from tests.paddle.sample import floats
from tests.testing.kits import op_test

DTYPES = ["float64", "float32", "float16", "bfloat16"]
# Each maps a result to one whose gradient is the fault.
FAULTS = {
    "zero": lambda y: p.multiply(y, 0),
    "negated": lambda y: p.multiply(y, -1),
    "scaled": lambda y: p.multiply(y, 1.125),
    "permuted": lambda y: p.transpose(y, perm=(1, 0)),
}
SQUARE = {"tanh": {}, "softmax": {"axis": -1}, "transpose2": {"axis": [1, 0]}}


def data(dtype, *shape, **bounds):
    x = floats(*shape, dtype="float64", **bounds)
    return convert_float_to_uint16(x) if dtype == "bfloat16" else x.astype(dtype)


def forget_traces(monkeypatch):
    monkeypatch.setattr(dispatch, "_traced_calls", {})
    monkeypatch.setattr(general_traces, "_families", {})
    monkeypatch.setattr(hot_calls, "_sites", {})
    monkeypatch.setattr(hot_calls, "_sites_of_calls", {})


@pytest.fixture
def plant(monkeypatch):
    """Keeps an operator's result, and gives it the gradient of `fault(result)`."""

    def plant(name, fault):
        right = OPERATORS[name := name.removesuffix("2")].function

        def wrong(*operands, **attrs):
            result = right(*operands, **attrs)
            faulty = fault(result)
            return p.add(p.stop_gradient(result), p.subtract(faulty, p.stop_gradient(faulty)))

        wrong.__wrapped__ = right
        monkeypatch.setitem(OPERATORS, name, Operator(name, wrong))
        forget_traces(monkeypatch)

    return plant


def check(op, inputs, attrs, output="Out", backends=("reference",), **options):
    checked = [slot for slot, x in inputs.items() if x.dtype.kind != "i"]
    op_test(op, inputs, attrs, {}, backends=backends).check_grad(checked, output, **options)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", SQUARE)
def test_each_fault_fails(plant, monkeypatch, op, dtype):
    inputs, right = {"X": data(dtype, 6, 6)}, dict(OPERATORS)
    check(op, inputs, SQUARE[op])
    for fault in FAULTS.values():
        plant(op, fault)
        with pytest.raises(AssertionError, match="relative error"):
            check(op, inputs, SQUARE[op])
        OPERATORS.update(right)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("op", SQUARE)
def test_a_fault_fails_in_a_large_input(plant, op, fault):
    plant(op, FAULTS[fault])
    with pytest.raises(AssertionError, match="relative error"):
        check(op, {"X": floats(34, 34)}, SQUARE[op])


@pytest.mark.parametrize("fault", ["zero", "negated", "scaled"])
@pytest.mark.parametrize(
    ("op", "name", "attrs", "dtype"),
    [("scale", "scale", {"scale": 1e-9}, "float32"), ("scale", "scale", {"bias": 1e3}, "float16")]
    + [("reduce_mean", "mean", {"reduce_all": True}, dtype) for dtype in DTYPES],
)
def test_a_fault_fails_in_a_small_gradient(plant, op, name, attrs, dtype, fault):
    inputs = {"X": data(dtype, 300, low=1, high=2)}
    check(op, inputs, attrs)
    plant(name, FAULTS[fault])
    with pytest.raises(AssertionError, match="relative error"):
        check(op, inputs, attrs)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("op", SQUARE)
def test_a_stated_gradient_is_that_of_the_mean_and_hides_no_fault(plant, op, dtype, fault):
    x = data(dtype, 200, 200)
    slope = {"tanh": np.cosh(x.astype("float64")) ** -2, "softmax": np.zeros(x.shape), "transpose2": np.ones(x.shape)}
    stated = [(slope[op] / x.size).astype(dtype)]
    check(op, {"X": x}, SQUARE[op], user_defined_grads=stated)
    plant(op, FAULTS[fault])
    with pytest.raises(AssertionError, match="relative error"):
        check(op, {"X": x}, SQUARE[op], user_defined_grads=stated)


def test_slopes_that_the_step_cannot_see_are_no_fault():
    check("gammaln", {"x": np.array([1e20, 3e20])}, {}, "out")
    check("tanh", {"X": np.array([14.0, 15.0])}, {})


def test_even_weights_from_the_test_hide_no_fault(plant):
    inputs, options = {"X": floats(6, 6)}, {"user_defined_grad_outputs": [np.ones((6, 6))]}
    check("softmax", inputs, {}, **options)
    plant("softmax", FAULTS["zero"])
    with pytest.raises(AssertionError, match="relative error"):
        check("softmax", inputs, {}, **options)


def test_a_stated_gradient_need_not_be_a_derivative(monkeypatch):
    def straight_through(x):
        return p.add(x, p.stop_gradient(p.subtract(p.floor(x), x)))

    monkeypatch.setitem(OPERATORS, "floor", Operator("floor", straight_through))
    forget_traces(monkeypatch)
    check("floor", {"X": floats(10, 10)}, {}, user_defined_grads=[np.full((10, 10), 0.01)])


def right_gradients(dtype):
    x, image = data(dtype, 8, 16), data(dtype, 2, 2, 6, 6)
    masked, zeros = x.copy(), x.copy()
    masked[:, ::3], zeros[:, ::3] = convert_float_to_uint16(-np.inf) if dtype == "bfloat16" else -np.inf, 0
    norm = {"Scale": data(dtype, 16, seed=1), "Bias": data(dtype, 16, seed=2)}
    return {
        "near a kink": ("relu", {"X": data(dtype, 128, low=-0.02, high=0.02)}, {}),
        "at a kink": ("abs", {"X": zeros}, {}),
        "near a jump": ("floor", {"X": data(dtype, 128, low=0.98, high=1.02)}, {}),
        "near a pole": ("log", {"X": data(dtype, 128, low=0.001, high=0.1)}, {}),
        "near ties": ("pool2d", {"X": image}, {"pooling_type": "max", "ksize": [2, 2], "strides": [2, 2]}),
        "a mask": ("softmax", {"X": masked}, {}),
        "large logits": ("softmax", {"X": data(dtype, 8, 16, low=-30, high=30)}, {}),
        "no gradient": ("softmax", {"X": data(dtype, 16, 1)}, {}),
        "a large sum": ("elementwise_add", {"X": data(dtype, 8, 16, low=900, high=1000), "Y": norm["Bias"]}, {}),
        "a product": ("matmul_v2", {"X": x, "Y": data(dtype, 16, 5)}, {}),
        "a convolution": ("conv2d", {"Input": image, "Filter": data(dtype, 3, 2, 3, 3)}, {}, "Output"),
        "a norm": ("layer_norm", {"X": data(dtype, 8, 16, low=9, high=11), **norm}, {}, "Y"),
        "a narrowing cast": ("cast", {"X": x}, {"out_dtype": 4}),
    }


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", right_gradients("float32"))
def test_a_right_gradient_passes(name, dtype):
    check(*right_gradients(dtype)[name], backends=None if dtype == "float32" else ["reference"])


def test_a_saturated_gradient_passes():
    check("tanh", {"X": floats(100, low=6, high=12)}, {})


def test_a_check_of_nothing_is_an_error():
    with pytest.raises(OperandError, match="needs an input"):
        check("cast", {"X": np.int32([1])}, {"out_dtype": 5})
    with pytest.raises(OperandError, match="floating-point output"):
        check("cast", {"X": floats(3)}, {"out_dtype": 2})
