"""The `engine` cases of ../shared/cases.json, as converter tests.

`engine_test(case)().build_case()` gives a case's `program`, its `profiles`, and its `samples()`: the feeds and the
reference's results at the example, min, opt and max shapes.
"""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

from oarlock import paddle
from oarlock.testing import EngineTest

FILE = Path(__file__).parents[3] / "shared" / "cases.json"
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="there is no ../shared/cases.json"))

# Of the eight that Paddle's tests call refused, these are, and one raises. docs/test-kits.md says why the rest convert.
REFUSED = {"gather_axis_fed", "unsqueeze_front", "unsqueeze_front_inplace", "pad3d_bad_format"}
RAISING = {"pad_rank_mismatch"}


def cases(group, keep=lambda case: True):
    """As pytest's parameters."""
    if not FILE.exists():
        return [ABSENT]
    listed = json.loads(FILE.read_text())["cases"]
    return [pytest.param(case, id=case["id"]) for case in listed if case["group"] == group and keep(case)]


def convertible_cases():
    return cases("engine", lambda case: case["id"] not in REFUSED | RAISING)


def each_tensor(argument, convert):
    if isinstance(argument, list):
        return [each_tensor(item, convert) for item in argument]
    return convert(argument) if isinstance(argument, dict | np.ndarray) else argument


def array_of(argument):
    spec, random = argument["tensor"], np.random.default_rng(0)
    if "value" in spec:
        return np.array(spec["value"], spec["dtype"])
    if "range" in spec or spec["dtype"] == "bool":
        return random.integers(*spec.get("range", (0, 2)), spec["shape"]).astype(spec["dtype"])
    numbers = random.uniform(0 if spec["dtype"] == "uint8" else -9, 9, spec["shape"])
    return np.where(np.abs(numbers) < 1, 0, numbers).astype(spec["dtype"])


def function_of(case):
    function = functools.reduce(getattr, case["api"].split(".")[1:], paddle)
    return function(*case["init_args"]) if "init_args" in case else function


def engine_test(case):
    """An EngineTest class. Its attributes are set when it is made."""
    arrays = each_tensor([*case["args"], *case.get("unused_feeds", [])], array_of)
    names = [f"arg{position}_" for position in range(len(arrays))]

    class Test(EngineTest):
        def __init__(self, method="runTest"):
            super().__init__(method)
            self.python_api = lambda *arguments: function_of(case)(*arguments[: len(case["args"])])
            self.api_args = dict(zip(names, arrays, strict=True))
            self.program_config = {"feed_list": [names[i] for i in case["fed"]] + names[len(case["args"]) :]}
            self.min_shape, self.opt_shape, self.max_shape = (
                {names[int(position)]: shapes[point] for position, shapes in case["profile"].items()}
                for point in ("min", "opt", "max")
            )

    return Test
