"""`oarlock.onnxruntime` answers as ONNX Runtime does."""

import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime as theirs
import pytest

import oarlock
from oarlock import onnxruntime as ours
from tests.support.onnx_models import floats, ints, model_of

both = pytest.mark.parametrize("ort", [ours, theirs], ids=["ours", "theirs"])
FEED = {"x": floats(3, 2), "shift": np.array(1.5)}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    text = """(float[batch, 2] x, double shift) => (float[batch, 2] y, int64[batch] best, double moved) {
        y = Softmax (x)  best = ArgMax <axis = 1, keepdims = 0> (x)  moved = Neg (shift)
    }"""
    model = model_of(text, unused=ints(1))
    model.producer_name, model.doc_string = "hand", "A test"
    onnx.helper.set_model_props(model, {"character": "a\n字"})
    onnx.save(model, path := tmp_path_factory.mktemp("session") / "model.onnx")
    return path


def description_of(session):
    metadata = session.get_modelmeta()
    return (
        [(x.name, x.type, x.shape) for x in (*session.get_inputs(), *session.get_outputs())],
        {name: getattr(metadata, name) for name in ours.ModelMetadata.__annotations__},
        session.get_providers(),
        session.get_provider_options(),
    )


def test_a_session_describes_and_runs_a_model_alike(path):
    real, renamed = theirs.InferenceSession(path), path.with_name("model.bin")
    renamed.write_bytes(path.read_bytes())
    for session in map(ours.InferenceSession, (path, str(path), renamed, path.read_bytes())):
        assert description_of(session) == description_of(real)
        for names in (None, [], ["moved", "y"]):
            for got, wanted in zip(session.run(names, FEED), real.run(names, FEED), strict=True):
                np.testing.assert_allclose(got, wanted, rtol=1e-6, strict=True)


@both
def test_a_missing_provider_gives_a_warning_and_the_cpu(ort, path):
    providers = [("CUDAExecutionProvider", {"device_id": 0}), ("CPUExecutionProvider", {})]
    with pytest.warns(
        UserWarning, match="Specified provider 'CUDAExecutionProvider' is not in available provider names"
    ):
        assert ort.InferenceSession(path, providers=providers).get_providers() == ["CPUExecutionProvider"]
    assert ort.get_device() == "CPU" and "CUDAExecutionProvider" not in ort.get_available_providers()


@both
@pytest.mark.filterwarnings("ignore:(Specified|Duplicate) provider")
def test_a_provider_outside_a_list(ort, path):
    assert ort.InferenceSession(path, providers="CPUExecutionProvider").get_providers() == ["CPUExecutionProvider"]


@both
def test_errors_are_caught_by_the_same_names(ort, path, tmp_path):
    errors, session = ort.capi.onnxruntime_pybind11_state, ort.InferenceSession(path)
    with pytest.raises(ValueError, match="shift"):
        session.run(None, {"x": FEED["x"]})
    for names, feed in ((["z"], {}), (None, {"z": FEED["x"]}), (None, {"x": floats(3, 5)}), (None, {"x": floats(2)})):
        with pytest.raises(errors.InvalidArgument):
            session.run(names, FEED | feed)
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(path.read_bytes()[:50])


def test_options_and_enumerations_have_the_same_defaults():
    for kind in ("SessionOptions", "RunOptions"):
        own, real = getattr(ours, kind)(), getattr(theirs, kind)()
        for name in (name for name in own.__slots__ if not name.startswith("_")):
            assert getattr(own, name) == getattr(getattr(real, name), "value", getattr(real, name)), name
        with pytest.raises(AttributeError):
            own.misspelt = 1
    for kind in ("GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"):
        assert all(getattr(getattr(theirs, kind), member.name).value == member for member in getattr(ours, kind))


def test_an_option_that_promises_a_file_is_refused(path):
    options = ours.SessionOptions()
    options.optimized_model_filepath = "fast.onnx"
    with pytest.raises(oarlock.UnsupportedError, match="optimized_model_filepath"):
        ours.InferenceSession(path, options)


def test_it_cannot_replace_the_real_one_once_that_is_imported():
    with pytest.raises(oarlock.OarlockError, match="real ONNX Runtime is already imported"):
        oarlock.install_as_onnxruntime()


@pytest.mark.parametrize(("flags", "name"), [(["--onnxruntime"], "oarlock.onnxruntime"), ([], "onnxruntime")])
def test_the_flag_of_oarlock_python(flags, name, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, onnxruntime\nfrom onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile\n"
        "assert NoSuchFile is onnxruntime.capi.onnxruntime_pybind11_state.NoSuchFile\n"
        "print(onnxruntime.__name__, *sys.argv[1:])"
    )
    command = [sys.executable, "-m", "oarlock", "python", *flags, script, "--onnxruntime"]
    printed = subprocess.check_output(command, text=True, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"})
    assert printed.split() == [name, "--onnxruntime"]
