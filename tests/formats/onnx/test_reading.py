"""ONNX models are found, opened and stored as Paddle's are, and bad ones are refused with their cause."""

import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import oarlock
from oarlock.ir import limits
from tests.support.engine_files import manifest_of
from tests.support.onnx_models import AFFINE, assert_is_affine, engine_for, floats, model_of, save_affine

VERSION_2 = Path(__file__).parents[2] / "engine" / "version_2"


@pytest.fixture
def path(tmp_path):
    return save_affine(tmp_path / "model", external="data/weights.bin")


def assert_refused(path, message, error=oarlock.ModelError):
    with pytest.raises(error, match=message):
        oarlock.load(path, backend="reference")


def relocate(path, location):
    model = onnx.load(path, load_external_data=False)
    for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
        entry.value = location if entry.key == "location" else entry.value
    path.write_bytes(model.SerializeToString())


def test_a_file_a_folder_and_an_archive_open(path, tmp_path):
    with tarfile.open(tmp_path / "model.tar", "w") as archive:
        archive.add(path.parent, "inner")
    for given in (path, path.parent, tmp_path / "model.tar"):
        assert_is_affine(oarlock.load(given, backend="reference"))


def test_a_folder_of_several_lists_them(path):
    path.with_name("other.onnx").write_bytes(path.read_bytes())
    assert_refused(path.parent, r"several models \(model.onnx, other.onnx\)")


def test_the_cache_follows_external_data(path):
    assert_is_affine(oarlock.load(path))
    data = path.parent / "data" / "weights.bin"
    data.write_bytes(bytes(data.stat().st_size))
    assert not oarlock.load(path).run({"x": floats(3, 2)})["y"].any()


def test_a_warm_start_imports_neither_onnx_nor_the_compiler(path):
    script = (
        "import sys, oarlock.onnxruntime as ort\n"
        "assert ort.InferenceSession(sys.argv[1]).get_inputs()[0].shape == ['n', 2]\n"
        "print(*{'onnx', 'llvmlite', 'google.protobuf'} & sys.modules.keys())"
    )
    cold, warm = (subprocess.check_output([sys.executable, "-c", script, path], text=True) for _ in range(2))
    assert "onnx" in cold and warm.split() == []


def test_an_engine_file_holds_the_external_data(path, tmp_path):
    oarlock.load(path).save(saved := tmp_path / "model.oar")
    (path.parent / "data" / "weights.bin").unlink()
    assert manifest_of(saved)["version"] == 2
    for trusts in (False, True):
        assert_is_affine(oarlock.load(saved, trust_code=trusts))


# This file was written once, and must open in every release. Never write it again.
def test_a_file_of_version_2_opens():
    assert_is_affine(oarlock.load(VERSION_2 / "onnx.oar"))


@pytest.mark.parametrize("precision", ["fp16", "bf16", "int16"])
def test_lower_precisions_and_profiles(path, precision):
    engine = oarlock.load(
        path, precision=precision, float_ops=["Add"], shapes={"x": oarlock.Profile([1, 2], [3, 2], [4, 2])}
    )
    assert_is_affine(engine, tolerance=0.05)
    with pytest.raises(oarlock.InputError, match="profile"):
        engine.run({"x": floats(5, 2)})


def test_options_name_operators_as_onnx_does(path):
    engine = oarlock.load(path, disabled_ops=["MatMul"])
    assert [step.backend for step in engine.explain() if step.op == "MatMul"] == ["reference"]


def test_an_input_must_have_its_declared_sizes():
    """The constant would make one row of two images."""
    model = model_of("(float[1, 2, 2] x) => (float[1, 4] y) { y = Reshape (x, s) }", s=np.array([1, -1]))
    with pytest.raises(oarlock.InputError, match="axis 0 is 2, not 1"):
        engine_for(model, backend="reference").run({"x": floats(2, 2, 2)})


def test_nodes_may_come_in_any_order():
    model = model_of("(float[n] x) => (float[n] y) { y = Neg (z)  z = Abs (x) }")
    assert engine_for(model, backend="reference").run({"x": [1.0, -2.0]})["y"].tolist() == [-1, -2]


def test_every_cut_of_a_file_is_refused(tmp_path):
    content = (path := save_affine(tmp_path)).read_bytes()
    for length in range(len(content)):
        path.write_bytes(content[:length])
        assert_refused(path, "model.onnx is (empty|cut short)")


def test_a_changed_byte_gives_a_model_or_one_of_our_errors(tmp_path):
    content, refusals = (path := save_affine(tmp_path)).read_bytes(), 0
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ (1, 0x10, 0x80)[place % 3]]) + content[place + 1 :])
        try:
            oarlock.load(path, backend="reference")
        except oarlock.OarlockError:
            refusals += 1
    assert refusals > len(content) // 3


@pytest.mark.parametrize("name", ["model.onnx", "data/weights.bin"])
def test_a_pointer_of_git_lfs(path, name):
    (path.parent / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    assert_refused(path, f"{Path(name).name} is only a Git LFS pointer")


def test_external_data_that_is_short_or_missing(path):
    data = path.parent / "data" / "weights.bin"
    data.write_bytes(data.read_bytes()[:-1])
    assert_refused(path, "weights.bin is cut short")
    data.unlink()
    assert_refused(path, "'data/weights.bin', which is missing")


@pytest.mark.parametrize(
    "location", ["../outside.bin", "data/../../outside.bin", "..\\outside.bin", "{}", "C:outside.bin"]
)
def test_external_data_cannot_lie_outside_the_folder(path, tmp_path, location):
    outside = (path.parent / "data" / "weights.bin").rename(tmp_path / "outside.bin")
    relocate(path, location.format(outside))
    assert_refused(path, "external data outside its folder")


def test_a_link_cannot_lead_out_of_the_folder_unless_the_graph_lies_there_too(path, tmp_path):
    (blobs := tmp_path / "blobs").mkdir()
    data = path.parent / "data" / "weights.bin"
    data.symlink_to(data.rename(blobs / "1"))
    assert_refused(path, "a link out of its folder")
    path.symlink_to(path.rename(blobs / "2"))
    assert_is_affine(oarlock.load(path, backend="reference"))


def test_nor_can_a_link_under_the_name_of_a_side_file(path, tmp_path):
    path.with_name("inference.yml").symlink_to((path.parent / "data" / "weights.bin").rename(tmp_path / "outside.bin"))
    relocate(path, "inference.yml")
    assert_refused(path, "a link out of its folder")


def test_missing_operators_are_listed_at_once():
    text = """(bool c, float[2, 2] x) => (float[] y) {
        a = Det (x)  b = Det (a)  d = own.Fused (b)  e = Swish (d)
        y = If <then_branch = t () => (float[] f) { f = BitCast <to = 1> (e) },
                else_branch = u () => (float[] g) { g = Neg (e) }> (c)
    }"""
    with pytest.raises(oarlock.UnsupportedError, match=r"not supported: BitCast \(1x\); Det \(2x\); own.Fused \(1x\)$"):
        engine_for(model_of(text, opset=26))


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (model_of(AFFINE), oarlock.ModelError, "'w' is read where nothing has written it"),
        (
            model_of("(float[2] x) => (float[2] y) { y = Neg (z)  z = Neg (y) }"),
            oarlock.ModelError,
            "nothing has written",
        ),
        (model_of("(float[2] x) => (float[2] y) { y = Neg (x)  y = Abs (x) }"), oarlock.ModelError, "written twice"),
        (model_of("(float[2] x) => (float[2] y) { y = Neg <odd = 1> (x) }"), oarlock.ModelError, "odd"),
        (model_of("(float[2] x) => (float[2] y) { y = Neg (x) }", opset=6), oarlock.UnsupportedError, "opset is 6"),
        (model_of("(float[2] x) => (float[2] y) { y = Neg (x) }", opset=999), oarlock.UnsupportedError, "opset is 999"),
        (model_of("(string[2] x) => (string[2] y) { y = Identity (x) }"), oarlock.UnsupportedError, "string"),
    ],
)
def test_an_invalid_graph(model, error, message):
    with pytest.raises(error, match=message):
        engine_for(model, backend="reference")


def test_functions_count_towards_the_limits(monkeypatch):
    def calling(*bodies):
        header = '<domain: "own", opset_import: ["": 21, "own": 1]>'
        functions = "".join(f"{header} F{number} (x) => (y) {{ {body} }}" for number, body in enumerate(bodies))
        return model_of("(float[2] x) => (float[2] y) { y = own.F0 (x) }", functions=functions)

    with pytest.raises(oarlock.ModelError, match="nested too deeply"):
        engine_for(calling("y = own.F0 (x)"))
    monkeypatch.setattr(limits, "MOST_OPERATORS", 200)
    with pytest.raises(oarlock.ModelError, match="over the limit of 200"):
        engine_for(calling(*(f"z = own.F{n} (x)  y = own.F{n} (z)" for n in range(1, 60)), "y = Neg (x)"))
