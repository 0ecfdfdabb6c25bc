"""A weights file that does not fit its graph raises an error that names it."""

import re

import numpy as np
import pytest

import oarlock
from tests.support.model_files import LegacyModel, PirModel, weights_bytes


@pytest.fixture
def weights(tmp_path, model):
    return model.save(tmp_path).with_suffix(".pdiparams")


def assert_refused(weights, reason):
    with pytest.raises(oarlock.ModelError, match=f"{re.escape(str(weights))}.*{reason}"):
        oarlock.load(weights.parent)


def test_the_tests_write_records_as_paddle_does():
    recorded = bytes.fromhex("00000000 0000000000000000 00000000 04000000 08051002 00004040 00008040")
    assert weights_bytes({"a": np.float32([3, 4])}) == recorded


def test_two_bytes_short_even_after_a_cached_load(weights):
    oarlock.load(weights.parent)
    weights.write_bytes(weights.read_bytes()[:-2])
    assert_refused(weights, "2 bytes too soon, in parameter 'a_2'")


def test_cut_at_every_byte(weights):
    content = weights.read_bytes()
    for length in range(len(content)):
        weights.write_bytes(content[:length])
        assert_refused(weights, "too soon")


@pytest.mark.parametrize("extra", [b"\0", weights_bytes({"z": np.float32([1])})], ids=["byte", "record"])
def test_too_long(weights, extra):
    weights.write_bytes(weights.read_bytes() + extra)
    assert_refused(weights, f"{len(extra)} bytes left over")


@pytest.mark.parametrize(("shape", "dtype"), [((3, 2), "float32"), ((2, 4), "float32"), ((2, 3), "int32")])
def test_from_another_model(weights, model, shape, dtype):
    weights.write_bytes(weights_bytes(model.parameters | {"a_2": np.ones(shape, dtype)}))
    assert_refused(weights, "another model.*'a_2'")


def test_from_another_model_whose_sizes_of_one_lie_elsewhere(tmp_path):
    model = PirModel()
    model.output(model.op("add", model.input("x", [3, 3]), model.parameter("b", np.ones((3, 1), np.float32))))
    weights = model.save(tmp_path).with_suffix(".pdiparams")
    weights.write_bytes(weights_bytes({"b": np.ones((1, 3), np.float32)}))
    assert_refused(weights, "another model.*'b'")


def test_missing(weights):
    weights.unlink()
    assert_refused(weights, "is missing")


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"<html>404 Not Found</html>", "no weights file"), (b"version https://git-lfs", "git lfs pull")],
)
def test_a_failed_download(weights, content, reason):
    weights.write_bytes(content)
    assert_refused(weights, reason)


@pytest.mark.parametrize(("model", "operand"), [(PirModel, lambda x: x), (LegacyModel, lambda x: {"X": x})])
def test_a_model_without_parameters_needs_no_file(tmp_path, model, operand):
    model = model()
    model.output(model.op("relu", operand(model.input("x", [-1]))))
    assert not model.save(tmp_path).with_suffix(".pdiparams").exists()
    (result,) = oarlock.load(tmp_path).run({"x": np.float32([-1, 2])}).values()
    np.testing.assert_array_equal(result, [0, 2])
