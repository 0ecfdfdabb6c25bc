"""The `engine` cases of ../shared/cases.json on the GPU, at their example, min, opt and max shapes."""

import numpy as np
import pytest

from oarlock.engine.building import engine_for
from tests.cuda import fake_driver
from tests.testing.engine_cases import REFUSED, cases, convertible_cases, engine_test
from tests.testing.test_required_engines import POINTS, VALID_POINTS

pytestmark = pytest.mark.parametrize("precision", ["fp32", "fp16"])


@pytest.fixture(autouse=True)
def device(request, monkeypatch):
    """The GPU with `--gpu`, and otherwise the emulator behind the stand-in for the driver."""
    if request.config.getoption("--gpu"):
        request.getfixturevalue("gpu")
    else:
        fake_driver.install(monkeypatch)


@pytest.mark.parametrize("case", convertible_cases())
def test_it_runs_on_the_gpu_and_matches_the_reference(case, precision):
    test = engine_test(case)()
    test.backends = ["cuda"]
    test.check_trt_result(precision_mode=precision)
    assert test.checked_on["cuda"] == VALID_POINTS.get(case["id"], POINTS if case["profile"] else POINTS[:1])


@pytest.mark.parametrize("case", cases("engine", lambda case: case["id"] in REFUSED))
def test_one_that_engines_refuse_still_matches_the_reference(case, precision):
    built = engine_test(case)().build_case()
    engine = engine_for(built.program, backend="cuda", precision=precision, shapes=built.profiles)
    # These only move numbers, and the feeds hold none that half precision lacks.
    for feeds, expected in built.samples(half=True).values():
        np.testing.assert_equal(list(engine.run(feeds).values()), expected)
