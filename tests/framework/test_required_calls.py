"""The `api` and `engine` cases of the shared case list, in eager and in static mode, against NumPy."""

import functools
import json

import numpy as np
import pytest

from oarlock import paddle
from tests.testing.engine_cases import FILE, array_of, each_tensor, function_of

if not FILE.exists():
    pytest.skip("the shared case list is not beside this checkout", allow_module_level=True)

RUNS = [
    pytest.param(case, mode, id=f"{case['id']}-{mode}")
    for case in json.loads(FILE.read_text())["cases"]
    if case["group"] in ("api", "engine")
    for mode in case.get("modes", ("eager", "static"))
]
ERRORS = {"static_unsqueeze_float_axis": TypeError, "pad_rank_mismatch": ValueError}
# Paddle declares a wrong shape for the first, and forgets the size of an axis that is not split in the second.
STATIC_SHAPES = {"gather_axis_fed": [[-1, -1, -1]], "split_sections_fed": [[-1, -1, 5]] * 3}


def sliced(x, axes, starts, ends, steps=None):
    ranges = dict(zip(axes, map(slice, starts, ends, [1] * len(axes) if steps is None else steps), strict=True))
    return x[tuple(ranges.get(axis, slice(None)) for axis in range(x.ndim))]


def split(x, sections, axis):
    return np.split(x, sections if np.ndim(sections) == 0 else np.cumsum(sections)[:-1], np.ravel(axis)[0])


def pad3d(amounts, mode, value, layout, x):
    pairs = dict(zip("WHD", np.reshape(amounts, (3, 2)), strict=True))
    options = {"constant_values": value} if mode == "constant" else {}
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return np.pad(x, [pairs.get(name, (0, 0)) for name in layout], mode, **options)


def unsqueeze(x, axes):
    return functools.reduce(np.expand_dims, np.hstack(axes if isinstance(axes, list) else [axes]).tolist(), x)


NUMPY = {
    "cast": np.ndarray.astype,
    "concat": np.concatenate,
    "stack": np.stack,
    "flatten": lambda x, start, stop: x.reshape(*x.shape[:start], -1, *x.shape[stop + 1 :]),
    "expand": np.broadcast_to,
    "expand_as": lambda x, y: np.broadcast_to(x, y.shape),
    "slice": sliced,
    "strided_slice": sliced,
    "_C_ops.slice": lambda x, axes, starts, ends, _, dropped: sliced(x, axes, starts, ends).squeeze(tuple(dropped)),
    "gather": lambda x, index, axis: np.take(x, index, np.ravel(axis)[0]),
    "take_along_axis": np.take_along_axis,
    "split": split,
    "_C_ops.split": split,
    "tile": np.tile,
    "roll": np.roll,
    "squeeze": np.squeeze,
    "unsqueeze": unsqueeze,
    "_C_ops.unsqueeze_": unsqueeze,
    "nn.functional.pad": lambda x, pad, _, value: np.pad(x, np.reshape(pad, (-1, 2)), constant_values=value[0]),
    "nn.Pad3D": pad3d,
    "_C_ops.pad3d": lambda x, amounts, mode, value, _: pad3d(amounts, mode, value, "NDHWC", x),
    "numel": lambda x: np.array(x.size),
    "index_put": lambda x, masks, value: np.where(masks[0][:, None], value, x),
}


def call(case, arguments):
    if case["id"] == "eager_unsqueeze_tuple":
        arguments = [arguments[0], tuple(arguments[1])]
    results = function_of(case)(*arguments)
    return results if isinstance(results, list) else [results]


def run_eagerly(case, arrays):
    return [result.numpy() for result in call(case, each_tensor(arrays, paddle.to_tensor))]


def run_statically(case, arrays):
    feed = {}

    def declare(array, dynamic=False):
        feed[name := f"x{len(feed)}"] = array
        return paddle.static.data(name, [-1, *array.shape[1:]] if dynamic else array.shape, array.dtype.name)

    paddle.enable_static()
    try:
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            arguments = []
            for position, (array, given) in enumerate(zip(arrays, case["args"], strict=True)):
                dynamic = str(position) in case.get("profile", {}) or "declared" in str(given)
                arguments.append(each_tensor(array, functools.partial(declare, dynamic=dynamic)))
            each_tensor(each_tensor(case.get("unused_feeds", []), array_of), declare)
            results = call(case, arguments)
            if "static_shapes" in case:
                assert [x.shape for x in results] == STATIC_SHAPES.get(case["id"], case["static_shapes"])
            return paddle.static.Executor().run(feed=feed, fetch_list=results)
    finally:
        paddle.disable_static()


@pytest.mark.parametrize("case, mode", RUNS)
def test_the_case_gives_the_expected_result(case, mode):
    arrays, run = each_tensor(case["args"], array_of), run_eagerly if mode == "eager" else run_statically
    if case["id"] in ERRORS:
        with pytest.raises(ERRORS[case["id"]]):
            run(case, arrays)
        return
    results = run(case, arrays)
    assert [(list(x.shape), x.dtype.name) for x in results] == [(x, case["out_dtype"]) for x in case["out_shapes"]]
    expected = NUMPY[case["api"].removeprefix("paddle.")](*case.get("init_args", ()), *arrays)
    for result, wanted in zip(results, expected if isinstance(expected, list) else [expected], strict=True):
        np.testing.assert_array_equal(result, wanted)
