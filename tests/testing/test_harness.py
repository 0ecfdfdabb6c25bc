import subprocess
import sys
import textwrap

import numpy as np
import pytest

from oarlock import paddle
from oarlock.paddle.static.mode import mode_guard
from oarlock.testing.harness import gradient_checker, op_test, testsuite
from oarlock.testing.harness.op import Operator
from tests.testing import kits

X = np.random.default_rng(0).uniform(0.5, 1.5, (2, 3))

FILE = """
    import unittest
    import numpy as np
    from op_test import OpTest, OpTestTool, skip_check_grad_ci
    from tensorrt_test_base import TensorRTBaseTest
    from utils import static_guard
    from paddle.base import core

    @OpTestTool.skip_if_not_cpu_bf16()
    @skip_check_grad_ci(reason="none")
    class TestCast(OpTest):
        def setUp(self):
            self.op_type, self.inputs, self.outputs = "cast", {"X": np.float32([1.5])}, {"Out": np.int32([1])}
            assert not hasattr(self, "attrs")
            self.attrs = {"out_dtype": core.VarDesc.VarType.INT32}

        def test_right(self):
            self.check_output(check_pir_onednn=self.check_pir_onednn)

        def test_wrong(self):
            self.outputs["Out"] += 1
            self.check_output()

        def test_lacking_sparse(self):
            self.op_type = "pull_box_sparse"
            self.check_output()

        def test_without_a_gpu(self):
            if core.is_compiled_with_cuda():
                self.fail()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the measurement forks")
def test_a_file_for_paddle_runs_unedited_and_what_oarlock_lacks_fails(tmp_path):
    (tmp_path / "legacy_test").mkdir()
    (tmp_path / "legacy_test/test_cast_op.py").write_text(textwrap.dedent(FILE))
    (tmp_path / "legacy_test/test_absent_op.py").write_text("import paddle.absent")
    report = subprocess.check_output([sys.executable, "-m", "conformance.test_files", tmp_path], text=True)
    *_, whole, kept = (" ".join(line.split()) for line in report.splitlines())
    assert whole == "all 1 of 2, 50% 1 of 3, 33% 1 1"
    assert kept.endswith("leaves out: 1 of 2, 50%")


@pytest.mark.parametrize(
    ("op_type", "inputs", "outputs"),
    [
        ("where_index", {"Condition": X > 1}, {"Out": np.argwhere(X > 1)}),
        ("masked_select", {"X": X, "Mask": X > 1}, {"Y": X[X > 1]}),
        ("range", {"Start": np.int64([1]), "End": np.int64([7]), "Step": np.int64([2])}, {"Out": np.int64([1, 3, 5])}),
    ],
)
def test_sizes_may_depend_on_the_data(op_type, inputs, outputs):
    test = kits.op_test(op_type, inputs, {}, outputs)
    test.check_output()
    assert "reference" in test.checked_on
    if "X" in inputs:
        test.check_grad(["X"], "Y")


def test_a_result_that_no_saved_model_reads_has_its_slot():
    lengths = np.sqrt((X**2).sum(axis=1, keepdims=True))
    kits.op_test("norm", {"X": X}, {"axis": 1, "epsilon": 0.0}, {"Out": X / lengths, "Norm": lengths}).check_output()


def test_a_customized_check_gets_the_outputs_of_each_back_end():
    seen, test = [], kits.op_test("exp", {"X": X}, {}, {"Out": None})
    test.check_output_customized(seen.extend)
    np.testing.assert_allclose(seen, [np.exp(X)] * len(test.checked_on))


def test_an_operator_runs_on_a_scope_and_has_a_numeric_gradient():
    scope, place = paddle.static.Scope(), paddle.CPUPlace()
    scope.var("x").get_tensor().set(X, place)
    Operator("scale", X="x", Out="y", scale=3.0).run(scope, place)
    np.testing.assert_allclose(np.array(scope.find_var("y").get_tensor()), 3 * X)
    square = testsuite.create_op(scope, "square", {"X": X}, {"Out": X}, {})
    np.testing.assert_allclose(op_test.get_numeric_gradient(place, scope, square, {"X": X}, "X", ["Out"]), X / 3)


@pytest.mark.parametrize("order", ["double", "triple"])
def test_higher_gradients_are_held_to_differences(order):
    def right(inputs):
        return inputs[0] ** 4

    def wrong(inputs):
        return inputs[0] ** 3 * inputs[0].detach()

    def check(function, eagerly):
        with mode_guard(static=True), paddle.static.program_guard(paddle.static.Program()):
            x = paddle.static.data("x", [2], "float64")
            x.stop_gradient = False
            if eagerly:
                return getattr(gradient_checker, f"{order}_grad_check_for_dygraph")(function, x, None, X[0, :2])
            return getattr(gradient_checker, f"{order}_grad_check")(x, function([x]), X[0, :2])

    for eagerly in (False, True):
        assert check(right, eagerly)
        with pytest.raises(AssertionError, match="the gradient of x"):
            check(wrong, eagerly)


def test_rough_outputs_in_half_precision_give_way_to_the_run_in_float32():
    test = op_test.OpTest()
    test.op_type, test.inputs, test.outputs = "exp", {"X": X.astype(np.float16)}, {"Out": np.exp(X) + 0.1}
    test.check_output()
    test.inputs = {"X": X.astype(np.float32)}
    with pytest.raises(AssertionError, match="differs in"):
        test.check_output()


def test_a_stated_gradient_may_have_further_axes_of_one():
    test = op_test.OpTest()
    vars(test).update(op_type="exp", inputs={"X": X}, outputs={"Out": np.exp(X)})
    test.check_grad(["X"], "Out", user_defined_grads=[np.exp(X)[None] / X.size])
    with pytest.raises(AssertionError, match="shape"):
        test.check_grad(["X"], "Out", user_defined_grads=[np.exp(X).T / X.size])


def test_training_is_not_taken_for_inference():
    inputs = {"X": X, "Mean": np.zeros(3), "Variance": np.ones(3)}
    outputs = {"Y": (X - X.mean(0)) / X.std(0), "MeanOut": X.mean(0) / 2}
    kits.op_test("batch_norm", inputs, {"is_test": False, "epsilon": 0.0, "momentum": 0.5}, outputs).check_output()


def test_a_number_flattens_to_a_vector():
    kits.op_test("flatten2", {"X": np.array(2.0)}, {"axis": 0}, {"Out": np.array([2.0])}).check_output()


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({"is_negative_input": True}, np.int8([-128, -2, 2, 127])),
        ({"is_negative_input": True, "Shift": 10.0}, np.uint8([0, 8, 12, 210])),
    ],
)
def test_bytes_for_onednn_saturate_and_round_to_even(attrs, expected):
    x = np.float32([-100, -1.25, 0.75, 100])
    kits.op_test("quantize", {"Input": x}, {"Scale": 2.0, **attrs}, {"Output": expected}).check_output()
    shift = attrs.get("Shift", 0.0)
    restored = {"Output": (expected - np.float32(shift)) / 2}
    kits.op_test("dequantize", {"Input": expected}, {"Scale": 2.0, "Shift": shift}, restored).check_output()


def test_a_fed_tolerance_shapes_the_rank_even_where_it_is_not_used():
    inputs = {"X": np.eye(3), "TolTensor": np.ones(2) / 2}
    kits.op_test("matrix_rank", inputs, {"use_default_tol": True}, {"Out": np.int64([3, 3])}).check_output()


def test_softsign_takes_complex_numbers():
    kits.op_test("softsign", {"X": X + 1j}, {}, {"Out": (X + 1j) / (1 + abs(X + 1j))}).check_output()


@pytest.mark.parametrize(("kind", "expected"), [("avg", [2, -126]), ("max", [3, -125])])
def test_bytes_are_pooled(kind, expected):
    x, attrs = np.int8([[[[0, 3, -128, -125]]]]), {"ksize": [1, 2], "strides": [1, 2], "pooling_type": kind}
    kits.op_test("pool2d", {"X": x}, attrs, {"Out": np.int8([[[expected]]])}).check_output()


def test_a_float32_filter_serves_bfloat16_data():
    inputs = {"Input": op_test.convert_float_to_uint16([[[[1, 2]]]]), "Filter": np.float32([[[[1, 3]]]])}
    kits.op_test("conv2d_transpose", inputs, {}, {"Output": np.float32([[[[1, 5, 6]]]])}).check_output()
