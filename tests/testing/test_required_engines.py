"""The `engine` cases of ../shared/cases.json. tests/framework/test_required_calls.py holds the reference to NumPy."""

import numpy as np
import pytest

from oarlock.engine.building import engine_for
from oarlock.errors import OperandError
from oarlock.testing import FallbackError
from tests.testing.engine_cases import RAISING, REFUSED, cases, convertible_cases, engine_test

POINTS = ["example", "min", "opt", "max"]
# Their masks fit only some of the shapes.
VALID_POINTS = {"index_put_mask_f32": POINTS[:3], "index_put_mask_i64": POINTS[:1]}


@pytest.mark.parametrize("case", convertible_cases())
def test_it_converts(case):
    test = engine_test(case)()
    _, results = test.build_case().samples()["example"]
    assert [(list(x.shape), x.dtype.name) for x in results] == [(x, case["out_dtype"]) for x in case["out_shapes"]]
    for precision in dict.fromkeys(["fp32", *case["precision"]]):
        test.check_trt_result(precision_mode=precision)
        assert test.checked_on["cpu"] == VALID_POINTS.get(case["id"], POINTS if case["profile"] else POINTS[:1])
    if case["expected"] == "refused":
        test.check_marker(expected_result=True)


@pytest.mark.parametrize("case", cases("engine", lambda case: "_fed" in case["id"] and case["id"] not in REFUSED))
def test_it_converts_with_no_promise_of_the_fed_values(case):
    built = engine_test(case)().build_case()
    engine = engine_for(built.program, shapes={name: built.profiles[name] for name in built.shapes})
    feeds, expected = built.samples()["max"]
    np.testing.assert_equal(list(engine.run(feeds).values()), expected)
    assert engine.marks(feeds)[-1].in_engine


@pytest.mark.parametrize("case", cases("engine", lambda case: case["id"] in REFUSED))
def test_it_is_refused(case):
    test = engine_test(case)()
    test.check_marker(expected_result=False)
    with pytest.raises(FallbackError, match="no engine"):
        test.check_trt_result()
    test.target_marker_op = "pd_op." + case["api"].rpartition(".")[2]
    test.check_marker(expected_result=False)


@pytest.mark.parametrize("case", cases("engine", lambda case: case["id"] in RAISING))
def test_it_raises(case):
    with pytest.raises(OperandError, match="at most 2 pairs"):
        engine_test(case)().check_marker(expected_result=False)
