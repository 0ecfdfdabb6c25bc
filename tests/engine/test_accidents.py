"""Everyday mistakes get the cause and the cure, and everyday oddities just work, whichever way the model is run."""

import codecs
import sys

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from oarlock.cli import main
from oarlock.paddle.inference import Config, create_predictor
from tests.support.model_files import PirModel, affine_model

IMAGE = np.random.default_rng(0).standard_normal((2, 3, 64, 2)).astype(np.float32)
TABLE = np.arange(10, dtype=np.float32).reshape(5, 2)
LFS_POINTER = b"version https://git-lfs\noid sha256:00\nsize 4692937\n"


@pytest.fixture
def graph(tmp_path):
    """Like a detector, it adds a map to one that was shrunk 32 times and grown again. It also looks up tokens."""
    model = PirModel()
    image = model.input("image", [-1, 3, -1, 2])
    window = model.op("full_int_array", value=[32, 1], dtype={"#": "1.a_dtype", "D": "int64"})
    small = model.op("pool2d", image, window, pooling_type="max", strides=[32, 1], ceil_mode=True)
    large = model.op("nearest_interp", small, interp_method="nearest", scale=[32.0, 1.0], align_corners=False)
    model.output(model.op("add", large, image))
    model.output(model.op("embedding", model.input("tokens", [-1], "int64"), model.parameter("table", TABLE)))
    return model.save(tmp_path / "模型 é", "检测")


@pytest.fixture(params=["load", "command", "predictor"])
def run(request, tmp_path, monkeypatch):
    def load(path, feeds):
        return list(oarlock.load(path).run(feeds).values())

    def command(path, feeds):
        np.savez(tmp_path / "输入.npz", **feeds)
        arguments = ["run", path, tmp_path / "输入.npz", "-o", tmp_path / "输出.npz"]
        monkeypatch.setattr(sys, "argv", ["oarlock", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        if stop.value.code:
            raise oarlock.OarlockError(stop.value.code)
        with np.load(tmp_path / "输出.npz") as outputs:
            return list(outputs.values())

    def predictor(path, feeds):
        files = [path] if path.is_dir() else [path, path.with_suffix(".pdiparams")]
        predictor = create_predictor(Config(*map(str, files)))
        for name, array in feeds.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

    return locals()[request.param]


def feeds(**changes):
    return {"image": IMAGE, "tokens": np.int64([4, 0])} | changes


def assert_right(outputs):
    np.testing.assert_array_equal(outputs[0], IMAGE + IMAGE.reshape(2, 3, 2, 32, 2).max(3).repeat(32, 2), strict=True)
    np.testing.assert_array_equal(outputs[1], TABLE[[4, 0]])


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".json", lambda content: b"", "is empty; download or export it again"),
        (".json", lambda content: content[:500], "cut short.*download or export it again"),
        (".json", lambda content: LFS_POINTER, "Git LFS pointer.*git lfs pull"),
        (".pdiparams", lambda content: content[:-2], "2 bytes too soon.*download or export it again"),
        (".pdiparams", lambda content: LFS_POINTER, "Git LFS pointer.*git lfs pull"),
    ],
)
def test_a_damaged_file(run, graph, suffix, damage, message):
    path = graph.with_suffix(suffix)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(oarlock.OarlockError, match=f"检测{suffix} .*{message}"):
        run(graph, feeds())


@pytest.mark.parametrize("name", ["m.tar", "m.oar", "m.nb"])
def test_a_git_lfs_pointer_for_a_model_in_one_file(tmp_path, name):
    (tmp_path / name).write_bytes(LFS_POINTER)
    with pytest.raises(oarlock.ModelError, match="git lfs pull"):
        oarlock.load(tmp_path / name)


def test_a_checkpoint_for_the_graph_or_for_the_weights(run, graph):
    checkpoint = graph.with_suffix(".pdparams")
    paddle.save({"table": paddle.to_tensor(TABLE)}, str(checkpoint))
    with pytest.raises(oarlock.OarlockError, match=r"pdparams is a training checkpoint.*jit\.save"):
        run(checkpoint, feeds())
    checkpoint.replace(graph.with_suffix(".pdiparams"))
    with pytest.raises(oarlock.OarlockError, match=r"pdiparams is a training checkpoint.*jit\.save"):
        run(graph, feeds())


def test_two_models_in_a_folder(run, graph):
    affine_model(".pdmodel", [[1]], [1]).save(graph.parent, "rec")
    with pytest.raises(oarlock.OarlockError, match=r"several models \(rec.pdmodel, 检测.json\); give the path of one"):
        run(graph.parent, feeds())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"image": IMAGE}, "'tokens'"),
        (feeds(image=IMAGE.transpose(0, 2, 3, 1)), r"'image'.*channels come last, use \.transpose\(0, 3, 1, 2\)"),
        (feeds(image=IMAGE[:, :, :50]), "'image'.*axis 2 should be a multiple of 32, such as 32 or 64"),
        (feeds(tokens=np.int64([1, 777])), "'tokens'.*index 777 is out of range for an axis of size 5"),
    ],
)
def test_a_wrong_input(run, graph, given, message):
    with pytest.raises(oarlock.OarlockError, match=message):
        run(graph, given)


def test_a_graph_file_saved_on_windows(run, graph):
    graph.write_bytes(codecs.BOM_UTF8 + graph.read_bytes().replace(b"\n", b"\r\n"))
    assert_right(run(graph.parent, feeds()))


def test_a_graph_with_a_bom_in_memory(graph):
    config, weights = Config(), graph.with_suffix(".pdiparams").read_bytes()
    content = codecs.BOM_UTF8 + graph.read_bytes()
    config.set_model_buffer(content, len(content), weights, len(weights))
    assert create_predictor(config).get_input_names() == ["image", "tokens"]


def test_arrays_of_any_layout_or_a_safe_dtype_and_an_empty_batch(run, graph):
    frozen = np.frombuffer(IMAGE.tobytes(), np.float32).reshape(IMAGE.shape)
    for image in (frozen, np.asfortranarray(IMAGE), IMAGE.repeat(2, 3)[..., ::2], IMAGE.astype(np.float64)):
        assert_right(run(graph, {"image": image, "tokens": np.int32([0, 4])[::-1]}))
    empty = run(graph, {"image": IMAGE[:0], "tokens": np.int64([])})
    assert [array.shape for array in empty] == [(0, 3, 64, 2), (0, 2)]
