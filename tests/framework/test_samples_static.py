"""Every sample as a program: on the reference back end, compiled, and saved for real Paddle to run."""

import contextlib
import functools
import traceback

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from oarlock.errors import OarlockError
from oarlock.paddle.static.runner import Runner
from tests.framework.real_runs import run_in_paddle
from tests.framework.sample import assert_close, every_sample, flatten

SAMPLES = [pytest.param(sample, id=f"{family}-{sample.name}") for family, sample in every_sample() if sample.static]


def build(sample, open_batch):
    """The program and its outputs. With `open_batch`, the first size of every input is declared unknown."""
    first, program = sample.prepare(paddle), paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program):
            inputs = [
                paddle.static.data(name, declared_shape(x, open_batch), x.dtype) for name, x in feeds(sample).items()
            ]
            return program, flatten(sample.function(first, *inputs))
    finally:
        paddle.disable_static()


def declared_shape(array, open_batch):
    return [-1, *array.shape[1:]] if open_batch and array.ndim else array.shape


def feeds(sample):
    return {f"x{position}": paddle.to_tensor(x)._array for position, x in enumerate(sample.inputs)}


def traced(sample, open_batch):
    """The sample as a function for `jit`, and its input_spec."""
    first = sample.prepare(paddle)
    for name, tensor in first.state_dict().items() if sample.build else ():
        tensor.name = name  # The same in every process, so that Paddle's answer can be kept.
    specs = [paddle.static.InputSpec(declared_shape(x, open_batch), x.dtype, name) for name, x in feeds(sample).items()]
    call = functools.partial(sample.function, first)  # Out of the sight of jit.save, which would set eval mode.
    return lambda *inputs: flatten(call(*inputs)), specs


def with_open_batch_if_allowed(attempt):
    """Some calls need to know the first size, such as one that unbinds it or takes it as a rank."""
    with contextlib.suppress(OarlockError):
        return attempt(True)
    return attempt(False)


def assert_shapes_fit(outputs, arrays):
    for output, array in zip(outputs, arrays, strict=True):
        actual = [-1 if declared == -1 else size for declared, size in zip(output.shape, array.shape, strict=True)]
        assert (output.shape, output.dtype) == (actual, paddle.to_tensor(array).dtype)


def as_numpy(arrays):
    return [paddle.to_tensor(array).numpy() for array in arrays]


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_reference_back_end_matches_eager_mode(sample):
    expected = sample.run(paddle)
    program, outputs = build(sample, open_batch=False)
    assert_shapes_fit(outputs, expected)
    runner = Runner(program._recorder, list(map(program._recorder.value_of, outputs)), backend="reference")
    assert_close(as_numpy(runner.run(feeds(sample))), expected, sample.tolerance)


@pytest.mark.parametrize("sample", SAMPLES)
def test_compiled_code_matches_eager_mode(sample):
    expected = sample.run(paddle)
    program, outputs = with_open_batch_if_allowed(functools.partial(build, sample))
    assert_shapes_fit(outputs, expected)
    assert_close(paddle.static.Executor().run(program, feeds(sample), outputs), expected, sample.tolerance)


@pytest.fixture(scope="module")
def exports(request, tmp_path_factory):
    """For each sample selected: its files' prefix or why it has none, and what real Paddle made of them."""
    folder = tmp_path_factory.mktemp("exports")
    selected = [item.callspec.params["sample"] for item in request.session.items if "exports" in item.fixturenames]
    found, jobs = {}, {}
    for sample in selected:
        prefix = folder / str(len(found)) / "model"
        try:
            with_open_batch_if_allowed(functools.partial(save, sample, prefix))
        except Exception:
            found[id(sample)] = traceback.format_exc()
            continue
        found[id(sample)] = prefix
        if sample.expected is None:
            jobs[id(sample)] = prefix, list(map(np.asarray, sample.inputs)), "jit"
    answers = dict(zip(jobs, run_in_paddle(list(jobs.values())), strict=True))
    return {key: (prefix, answers.get(key)) for key, prefix in found.items()}


def save(sample, prefix, open_batch):
    function, specs = traced(sample, open_batch)
    paddle.jit.save(function, prefix, specs)


@pytest.mark.parametrize("sample", SAMPLES)
def test_its_export_gives_the_same_here_and_in_real_paddle(sample, exports):
    prefix, answer = exports[id(sample)]
    assert not isinstance(prefix, str), prefix
    expected = sample.run(paddle)
    outputs = oarlock.load(prefix, backend="reference").run(feeds(sample))
    assert_close(as_numpy(outputs.values()), expected, sample.tolerance)
    assert not isinstance(answer, str), answer
    if answer is not None:
        assert_close(answer, expected, sample.tolerance)
