"""Every sample as a program: on the reference back end, compiled, and saved for real Paddle to run."""

import functools
import re
import traceback

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from oarlock.backends.cpu.runtime.executable import NativeSegment
from oarlock.backends.cpu.runtime.steered import SteeredSegment
from oarlock.errors import OarlockError
from oarlock.paddle.static.runner import ProgramRunner
from tests.paddle.real_runs import run_in_paddle
from tests.paddle.sample import Sample, assert_close, every_sample, flatten, floats

SAMPLES = [pytest.param(sample, id=f"{family}-{sample.name}") for family, sample in every_sample() if sample.static]


def samples_named(**names):
    """By family. Other families may have samples of the same names."""
    return {id(sample) for family, sample in every_sample() if sample.name in names.get(family, "").split()}


# These take a first size as a count or a rank, and so refuse to leave it unknown.
NEED_FIRST_SIZES = samples_named(
    elementwise="increment",
    manipulation="unsqueeze_fed tile split_fed slice_fed pad_fed roll_fed",
)
# The filter is among their inputs, and a kernel needs its size.
FED_FILTERS = samples_named(nn_layers="conv1d conv2d", nn_volumes="conv3d", raw_bindings="conv2d_transpose")
# Generated code must do all other work.
KNOWN_FALLBACKS = re.compile(
    "there is no kernel for (tan|asin|acos|atan2|sinh|asinh|remainder|floor_divide) of float32"
    "|there is no kernel for (exp|log|log1p|power|floor|rint) of float64"
    "|there is no kernel for shift_(left|right) of int64"
    "|there are no complex(64|128) kernels"
    "|there is no kernel for (solve|cholesky|determinant|slogdet|lu|swapped_order|qr|svd|eigh|random|log_gamma) of .*"
    "|there is no kernel for (upper_gamma|next_after) of .*"
    "|matmul has a kernel for float32 only"
    "|the segment only relabels a static shape"
)


def build(sample, open_batch):
    """The program and its outputs. With `open_batch`, the first size of every input is declared unknown."""
    first, program = sample.prepare(paddle), paddle.static.Program()
    program._recorder.works_in_place = True  # As under `to_static`.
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


def run_compiled(program, given, outputs):
    """Fails unless generated code did all the work that there is a kernel for."""
    segments = []
    with pytest.MonkeyPatch.context() as patch:
        for kind in (NativeSegment, SteeredSegment):
            patch.setattr(kind, "run", lambda *given, run=kind.run: segments.append(given[0]) or run(*given))
        results = paddle.static.Executor().run(program, given, outputs)
    (runner,) = program._runners.values()
    steps = runner._engine.explain()
    for step in steps:
        assert step.backend in ("cpu", "engine") or KNOWN_FALLBACKS.fullmatch(step.reason), f"a fallback in\n{steps}"
    assert bool(segments) == any(step.backend == "cpu" for step in steps), f"no generated code ran for\n{steps}"
    return results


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
    runner = ProgramRunner(program._recorder, list(map(program._recorder.value_of, outputs)), backend="reference")
    assert_close(as_numpy(runner.run(feeds(sample))), expected, sample.tolerance)


@pytest.mark.parametrize("sample", SAMPLES)
def test_compiled_code_matches_eager_mode(sample):
    expected = sample.run(paddle)
    if id(sample) in NEED_FIRST_SIZES:
        with pytest.raises(OarlockError, match=r"must be known|must have a known length|of shape \[-1\]"):
            build(sample, open_batch=True)
    program, outputs = build(sample, open_batch=id(sample) not in NEED_FIRST_SIZES | FED_FILTERS)
    assert_shapes_fit(outputs, expected)
    assert_close(run_compiled(program, feeds(sample), outputs), expected, sample.tolerance)


RELU = Sample("relu", lambda paddle, x: paddle.nn.functional.relu(x), (floats(2, 3),))


def test_the_sweep_fails_if_generated_code_did_not_run(monkeypatch):
    monkeypatch.setattr(
        "oarlock.paddle.static.executor.ProgramRunner", functools.partial(ProgramRunner, backend="reference")
    )
    with pytest.raises(AssertionError, match="a fallback"):
        test_compiled_code_matches_eager_mode(RELU)


def test_the_sweep_fails_if_an_unknown_size_is_refused():
    def relu_of_known_size(paddle, x):
        if -1 in x.shape:
            raise oarlock.UnsupportedError("planted")
        return RELU.function(paddle, x)

    with pytest.raises(oarlock.UnsupportedError, match="planted"):
        test_compiled_code_matches_eager_mode(Sample("relu", relu_of_known_size, RELU.inputs))


@pytest.fixture(scope="module")
def exports(request, tmp_path_factory):
    """For each sample selected: its files' prefix or why it has none, and what real Paddle made of them."""
    folder = tmp_path_factory.mktemp("exports")
    selected = [item.callspec.params["sample"] for item in request.session.items if "exports" in item.fixturenames]
    found, jobs = {}, {}
    for sample in selected:
        prefix = folder / str(len(found)) / "model"
        try:
            save(sample, prefix, open_batch=id(sample) not in NEED_FIRST_SIZES)
        except Exception:  # It fails that sample's own test.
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
