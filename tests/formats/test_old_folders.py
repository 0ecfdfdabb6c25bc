"""Paddle 1 saved a `__model__`, with a file for each parameter or one for all."""

import shutil

import numpy as np
import pytest

import oarlock
from oarlock.paddle.inference import Config, create_predictor
from tests.support.model_files import LegacyModel, weights_bytes

ONES = np.ones((1, 2), np.float32)


def save(folder, graph="__model__", combined=None, minuend=(10, 20), subtrahend=(1, 2)):
    """`x + a - b`. One name has a slash, as those converted from TensorFlow do."""
    model = LegacyModel()
    a, b = model.parameter("scope/a", np.float32(minuend)), model.parameter("b.w_0", np.float32(subtrahend))
    total = model.op("elementwise_add", {"X": model.input("x", [-1, 2]), "Y": a})
    model.output(model.op("elementwise_sub", {"X": total, "Y": b}))
    (folder / "scope").mkdir(parents=True, exist_ok=True)
    (folder / graph).write_bytes(model.graph_bytes())
    groups = {combined: model.parameters} if combined else {n: {n: array} for n, array in model.parameters.items()}
    for name, parameters in groups.items():
        (folder / name).write_bytes(weights_bytes(parameters))
    return folder


def answer(path, backend="reference"):
    return next(iter(oarlock.load(path, backend=backend).run({"x": ONES}).values())).tolist()


@pytest.mark.parametrize("graph", ["__model__", "model"])
@pytest.mark.parametrize("combined", [None, "__params__", "params", "__variables__"])
def test_every_old_name(tmp_path, graph, combined):
    save(tmp_path, graph, combined)
    (tmp_path / "labels.txt").write_text("cat")
    for path in (tmp_path, tmp_path / graph, tmp_path / (combined or graph)):
        assert answer(path) == [[10, 19]]
    for form in ([tmp_path], [tmp_path / graph], [tmp_path / graph, tmp_path / (combined or "")]):
        assert create_predictor(Config(*form)).run([ONES])[0].tolist() == [[10, 19]]


def test_the_cache_tells_apart_every_weight_and_its_name(tmp_path):
    assert answer(save(tmp_path), "cpu") == [[10, 19]]
    assert answer(save(tmp_path, minuend=(30, 40)), "cpu") == [[30, 39]]
    assert answer(save(tmp_path, minuend=(1, 2), subtrahend=(10, 20)), "cpu") == [[-8, -17]]
    (tmp_path / "b.w_0").rename(tmp_path / "b.w_1")
    with pytest.raises(oarlock.ModelError, match=r"b\.w_0 is missing.*a file for each parameter"):
        answer(tmp_path, "cpu")


def test_a_variant_compiles_after_the_folder_is_gone(tmp_path):
    engine = oarlock.load(save(tmp_path / "old"))
    shutil.rmtree(tmp_path / "old")
    assert [result.shape for result in engine.run({"x": ONES[:0]}).values()] == [(0, 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (weights_bytes({"b": np.float32([1, 2])})[:-1], "too soon"),
        (weights_bytes({"b": np.float32([1, 2, 3])}), "another model"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"", "holds no tensor"),
    ],
)
def test_a_bad_weight_is_named(tmp_path, content, cause):
    (save(tmp_path) / "b.w_0").write_bytes(content)
    with pytest.raises(oarlock.ModelError, match=rf"b\.w_0 .*{cause}"):
        answer(tmp_path)


def test_a_newer_model_in_the_folder_comes_first(tmp_path, model, assert_is_the_model):
    model.save(save(tmp_path))
    (tmp_path / "._inference.pdmodel").write_bytes(b"\0\5\26\7")
    assert_is_the_model(tmp_path)
