"""The operator, Lite and shape cases of ../shared/cases.json."""

import math

import numpy as np
import pytest

from oarlock.errors import OperandError
from oarlock.testing import Arena, Place, infer_shape
from tests.testing.engine_cases import cases
from tests.testing.kits import LiteCase, named, op_test


def build(argument, random):
    if isinstance(argument, list):
        return [build(item, random) for item in argument]
    spec = argument["tensor"]
    if "value" in spec:
        return np.array(spec["value"], spec["dtype"])
    if spec.get("fill") == "arange":
        return np.arange(math.prod(spec["shape"]), dtype=spec["dtype"]).reshape(spec["shape"])
    return random.uniform(*spec.get("range", (0, 1)), spec["shape"]).astype(spec["dtype"])


def inputs_of(case):
    return dict(zip(case["slots"], build(case["args"], np.random.default_rng(0)), strict=True))


@pytest.mark.parametrize("case", cases("op"))
def test_op(case):
    x = inputs_of(case)["X"]
    if case["api"] == "concat":
        x, out = named("x", x), np.concatenate(x, case["attrs"]["axis"])
    else:
        out = x.reshape(case["out_shapes"][0])
    assert [list(out.shape)] == case["out_shapes"]
    test = op_test(case["api"], {"X": x}, case["attrs"], {"Out": out})
    test.check_output(check_dygraph="eager" in case["modes"])
    assert test.checked_on[:2] == ["cpu", "reference"]
    if "check_grad" in case:
        test.check_grad(case["check_grad"], "Out")


@pytest.mark.parametrize("case", cases("lite"))
def test_lite(case):
    inputs = inputs_of(case)
    outputs = {"Out": inputs["X"].reshape(case["out_shapes"][0])}
    if "xshape" in case:
        outputs["XShape"] = inputs["X"].reshape(case["xshape"]["case_expects"])
    arena = Arena(LiteCase(case["api"], inputs, case["attrs"], outputs), Place("host"), case["abs_error"]["host"])
    assert arena.TestPrecision()
    assert arena.backends == ["cpu", "reference"]


@pytest.mark.parametrize("case", cases("lite", lambda case: case["runs_on_npu"]))
def test_lite_as_on_an_npu(case):
    inputs = inputs_of(case)
    outputs = {"Out": inputs["X"].reshape(case["out_shapes"][0])} | ({"XShape": []} if "xshape" in case else {})
    arena = Arena(
        LiteCase(case["api"], inputs, case["attrs"], outputs), Place("onnx", "fp16"), case["abs_error"]["npu"]
    )
    assert arena.TestPrecision(["xshape"])
    assert arena.backends == ["onnx"]


@pytest.mark.parametrize("case", cases("shape"))
def test_shape(case):
    shapes = {slot: list(array.shape) for slot, array in inputs_of(case).items()}
    if case["expected"] == "raises":
        with pytest.raises(OperandError):
            infer_shape(case["api"], shapes, case["attrs"])
    else:
        assert [result.shape for result in infer_shape(case["api"], shapes, case["attrs"])] == case["out_shapes"]
