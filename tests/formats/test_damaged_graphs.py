"""A damaged graph file raises an error that names it, and never a parser's own exception."""

import re

import pytest

import oarlock
from tests.support.model_files import LegacyModel, PirModel


def assert_refused(graph, reason=""):
    with pytest.raises(oarlock.ModelError, match=f"{re.escape(str(graph))}.*{reason}"):
        oarlock.load(graph.parent)


def test_empty(tmp_path, model):
    graph = model.save(tmp_path)
    graph.write_bytes(b"")
    assert_refused(graph, "is empty")


def test_cut_short(tmp_path, model):
    graph = model.save(tmp_path)
    content = graph.read_bytes()
    for length in [*range(1, len(content), len(content) // 100), len(content) - 1]:
        graph.write_bytes(content[:length])
        assert_refused(graph, "cut short")


@pytest.mark.parametrize(
    "content",
    [b"[]", b'{"base_code": {"magic": "pir", "version": 1}}', b"<html>404</html>", b"\xff\xfe\xfd", b"[" * 100_000],
    ids=["list", "header alone", "web page", "binary", "deep"],
)
def test_something_else(tmp_path, model, content):
    graph = model.save(tmp_path)
    graph.write_bytes(content)
    assert_refused(graph)


def test_a_git_lfs_pointer(tmp_path, model):
    graph = model.save(tmp_path)
    graph.write_bytes(b"version https://git-lfs")
    assert_refused(graph, "git lfs pull")


def test_no_outputs(tmp_path, model):
    model.ops.pop()
    assert_refused(model.save(tmp_path), "no outputs")


def test_an_operand_that_nothing_writes(tmp_path, model):
    del model.ops[-3]
    assert_refused(model.save(tmp_path), "damaged")


def test_any_one_byte_changed_loads_or_raises_an_oarlock_error(tmp_path, model):
    graph = model.save(tmp_path)
    content = b"".join(graph.read_bytes().split()) if model.suffix == ".json" else graph.read_bytes()
    refused = 0
    for position, byte in enumerate(content):
        graph.write_bytes(content[:position] + bytes([byte ^ 1]) + content[position + 1 :])
        try:
            oarlock.load(graph, backend="reference")
        except oarlock.OarlockError:
            refused += 1
    assert refused > len(content) // 2


@pytest.mark.parametrize("names", [("x", []), ("x", "x")])
def test_names_that_cannot_be_keys(tmp_path, names):
    model = PirModel()
    model.output(model.op("add", *(model.input(name, [-1]) for name in names)))
    assert_refused(model.save(tmp_path), "a name is no text, or two inputs share one")


def test_two_inputs_in_one_column(tmp_path):
    model = LegacyModel()
    x, model.input_count = model.input("x", [-1]), 0
    model.output(model.op("elementwise_add", {"X": x, "Y": model.input("y", [-1])}))
    assert_refused(model.save(tmp_path), "'x' is read where nothing has written it")


@pytest.mark.parametrize("axis", [0.5, "1", None, 2**64])
def test_an_integer_attribute_may_have_a_point_but_must_be_whole(tmp_path, axis):
    def save(axis):
        model, order = PirModel(), [{"#": "0.a_i32", "D": axis}, {"#": "0.a_i32", "D": 0.0}]
        model.output(model.op("transpose", model.input("x", [1.0, 2.0]), perm=order))
        return model.save(tmp_path)

    assert oarlock.load(save(1.0), backend="reference").run({"x": [[1, 2]]})["fetch_name_0"].tolist() == [[1], [2]]
    assert_refused(save(axis), "damaged")
