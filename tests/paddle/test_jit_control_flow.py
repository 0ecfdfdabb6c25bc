"""Python's own control flow under `to_static`. The same function, run eagerly, gives the expected values."""

import importlib
import sys
from functools import partial

import numpy as np
import onnxruntime
import pytest

import oarlock
from oarlock import paddle
from oarlock.errors import InputError, OperandError, StateError, UnsupportedError
from oarlock.paddle.jit import to_static
from oarlock.paddle.jit.conversion.functions import converted
from tests.paddle.control_flow_programs import PROGRAMS
from tests.paddle.real_runs import run_in_paddle
from tests.paddle.sample import assert_close, flatten

SPEC = [paddle.static.InputSpec([None, 3], name="x")]
INPUTS = [
    np.float32(rows)
    for rows in (
        [[1, 2, 3], [0.5, -0.25, 1], [-2, 0, 1]],
        [[-0.25, -0.5, -0.25]],
        [[0.25, -0.5, 0], [-0.75, 0.25, 0]],
        [[-3, -1, 0], [0.5, 0, 0]],
    )
]


def outputs(function, x):
    return [y.numpy() for y in flatten(function(paddle.to_tensor(x)))]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("control")

    def save(name):
        if not (folder / name).exists():
            paddle.jit.save(PROGRAMS[name], folder / name / "model", SPEC)
        return folder / name / "model"

    return save


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_saved_function_takes_every_path(name, saved):
    engine = oarlock.load(saved(name), backend="reference")
    for x in INPUTS:
        assert_close(list(engine.run({"x": x}).values()), outputs(PROGRAMS[name], x), 1e-5)


@pytest.mark.parametrize("how", ["jit", "inference"])
def test_real_paddle_runs_them(how, saved):
    cases = [(name, x) for name in PROGRAMS for x in INPUTS[: 1 if how == "inference" else None]]
    answers = run_in_paddle([(saved(name), [x], how) for name, x in cases])
    assert not {name: answer for (name, _), answer in zip(cases, answers, strict=True) if isinstance(answer, str)}
    for (name, x), answer in zip(cases, answers, strict=True):
        assert_close(answer, outputs(PROGRAMS[name], x), 1e-5)


@pytest.mark.parametrize("name", ["while_with_jumps", "growing_lists", "writes_in_place"])
def test_compiled_results_and_gradients(name):
    found = []
    for function in (to_static(PROGRAMS[name], SPEC, full_graph=True), PROGRAMS[name]):
        x = paddle.to_tensor(INPUTS[0], stop_gradient=False)
        results = flatten(function(x))
        sum(y.square().sum() for y in results).backward()
        found.append([y.numpy() for y in (*results, x.grad)])
    assert_close(*found, 1e-5)


COUNT = 0


def plain_python(limit, *, shift=2):
    global COUNT
    seen: list[int] = []
    numbers = iter(range(9))
    for n in numbers:
        try:
            if n == limit:
                return seen, next(numbers), COUNT
            if n % 2:
                continue
            seen.append(12 // n)
        except ZeroDivisionError as error:
            import math

            seen.append((math.e, str(error)))
        else:
            seen += [k + shift for k in range(n) if k or not seen]
        finally:
            COUNT += 1
        while (size := len(seen)) > 5:
            del seen[0]
        if size == 5 and limit is None:
            break
    else:
        return "through", seen or None
    match seen:
        case [first, *_] if 0 < first < 99:
            return plain_python(first)


@pytest.mark.parametrize("limit", [0, 3, 4, 20, None])
def test_rewritten_code_keeps_its_meaning_on_plain_values(limit):
    results = []
    for function in (plain_python, converted(plain_python)):
        globals()["COUNT"] = 0
        results.append((function(limit), COUNT))
    assert function.__code__ is not plain_python.__code__
    assert results[0] == results[1]


def changes_rank(x):
    if x.sum() > 0:
        x = x.flatten()
    return x


def may_return_nothing(x):  # noqa: RET503
    if x.sum() > 0:
        return x


def returns_its_list(x):
    rows = []
    for row in x:
        rows.append(row)
    return rows


@pytest.mark.parametrize(
    "function, kind, message",
    [
        (changes_rank, OperandError, "x: a value must keep its dtype and rank"),
        (may_return_nothing, OperandError, "the result depends on a tensor.* is TracedTensor and None"),
        (returns_its_list, UnsupportedError, "stack or concat it"),
        (lambda x: x if x > 0 else -x, OperandError, "one element"),
        (lambda x: [x[i] for i in range(len(x))], UnsupportedError, "only a for statement"),
        (paddle.jit.not_to_static(lambda x: x if x.sum() > 0 else -x), StateError, "static.nn.cond"),
    ],
)
def test_what_cannot_be_recorded_says_why(function, kind, message, tmp_path):
    with pytest.raises(kind, match=message):
        paddle.jit.save(function, tmp_path / "model", SPEC)


def test_a_file_that_changed_after_its_import_is_not_believed(tmp_path, monkeypatch):
    text = "def forward(x):\n    return x + {}\n"
    (tmp_path / "edited_model.py").write_text(text.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    forward = importlib.import_module("edited_model").forward
    del sys.modules["edited_model"]
    (tmp_path / "edited_model.py").write_text(text.format(2))
    assert converted(forward)(0) == 1


def test_the_rewritten_code_can_be_shown(capsys):
    paddle.jit.set_code_level(also_to_stdout=True)
    try:
        converted(lambda shown: not shown)
    finally:
        paddle.jit.set_code_level(0)
    assert ".negation(" in capsys.readouterr().out


def asserts_positive(x):
    assert x.sum() > 0, "too small"
    return x + 1


def asserts_on_one_side(x):
    if x.shape[0] < 3:
        assert x.sum() > 0
    return x + 1


def asserts_in_each_turn(x):
    for row in x:
        assert row.max() > 0
    return x + 1


def binds_on_one_side(x):
    if x.sum() > 0:
        y = x * 2
    return y + 1


def binds_a_number(x):
    if x.sum() > 0:
        step = 2
    step += 1
    return x * step


def binds_an_item(x):
    found = {}
    if x.sum() > 0:
        found["y"] = x * 2
    if x.shape[0] < 3:
        return found["y"]
    return x


def binds_in_a_loop(x):
    while x.sum() > 0:
        y = x = x - 1
    return y


def starts_as_none(x):
    y = None
    while x.sum() > 0:
        y = x = x - 1
    return y + 1


CHECKED = {
    asserts_positive: "assert x.sum.. > 0, 'too small'` fails",
    asserts_on_one_side: "assert x.sum",
    asserts_in_each_turn: "assert row.max",
    binds_on_one_side: "y is read, but",
    binds_a_number: "step is read, but",
    binds_an_item: r"found\['y'\] is read, but",
    binds_in_a_loop: "y is read, but",
    starts_as_none: "y is read, but",
}
ALLOWED, FORBIDDEN = INPUTS[:2]


@pytest.mark.parametrize("function", CHECKED)
def test_a_run_raises_where_python_would(function, tmp_path):
    paddle.jit.save(function, tmp_path / "model", SPEC)
    engine = oarlock.load(tmp_path / "model", backend="reference")
    runs = [lambda x: list(engine.run({"x": x}).values())]
    if function in (asserts_on_one_side, asserts_in_each_turn, binds_on_one_side):
        runs += [partial(outputs, to_static(function, SPEC)), partial(outputs, paddle.jit.load(tmp_path / "model"))]
    for run in runs:
        assert_close(run(ALLOWED), outputs(function, ALLOWED), 1e-5)
        with pytest.raises((InputError, OperandError), match=CHECKED[function]):
            run(FORBIDDEN)


def test_real_paddle_checks_saved_assertions(tmp_path):
    functions = [asserts_positive, asserts_on_one_side, binds_on_one_side]
    for function in functions:
        paddle.jit.save(function, tmp_path / function.__name__, SPEC)
    answers = run_in_paddle([(tmp_path / f.__name__, [x], "jit") for f in functions for x in (ALLOWED, FORBIDDEN)])
    for function, allowed, forbidden in zip(functions, answers[::2], answers[1::2], strict=True):
        assert_close(allowed, outputs(function, ALLOWED), 1e-5)
        assert "AssertOp" in forbidden


@pytest.mark.parametrize("function", [asserts_on_one_side, asserts_in_each_turn])
def test_an_onnx_export_keeps_assertions(function, tmp_path):
    paddle.jit.save(function, tmp_path / "model", SPEC)
    oarlock.export_onnx(tmp_path / "model", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert_close(session.run(None, {"x": ALLOWED}), outputs(function, ALLOWED), 1e-5)
    with pytest.raises(Exception, match=CHECKED[function]):
        session.run(None, {"x": FORBIDDEN})
