"""Static layers, averages of weights, graphs and helpers, and the reasons for what is left out."""

import operator
import sys

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from oarlock.errors import ModelError, OarlockError, OperandError, StateError, UnsupportedError
from oarlock.paddle import static
from tests.paddle.programs import less_common
from tests.paddle.programs.less_common import FEED, new_program
from tests.paddle.programs.running import kept_from_real_paddle
from tests.paddle.sample import floats


def assert_same(ours, theirs):
    if isinstance(theirs, np.ndarray):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
    elif isinstance(theirs, dict):
        assert_same(sorted(ours.items()), sorted(theirs.items()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == theirs


@pytest.mark.parametrize("program", less_common.PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_gives_real_paddles_results(program):
    _, expected = kept_from_real_paddle(less_common.less_common_programs)
    assert_same(program(paddle), expected[program.__name__])


@pytest.mark.parametrize("steps, decay", [(None, 0.8), (3, 4 / 13)])
def test_a_moving_average_is_a_weighted_mean_of_the_steps(steps, decay):
    """Paddle 3.3 raises when it builds its own, so NumPy decides."""
    with new_program(paddle) as (main, inputs):
        loss = static.nn.fc(inputs["rows"], 2, bias_attr=paddle.ParamAttr(do_model_average=False)).square().mean()
        paddle.optimizer.SGD(0.3).minimize(loss)
        average = static.ExponentialMovingAverage(0.8, steps and paddle.full([1], steps))
        average.update()
    (weight, bias), history = main.all_parameters(), []
    for _ in range(4):
        static.Executor().run(main, FEED)
        history.append(weight.numpy())
    last_bias = bias.numpy()
    with average.apply(static.Executor()):
        np.testing.assert_allclose(weight.numpy(), np.average(history, 0, decay ** np.arange(4)[::-1]), atol=1e-6)
        np.testing.assert_array_equal(bias.numpy(), last_bias)
    np.testing.assert_array_equal(weight.numpy(), history[-1])


def test_a_parameter_without_steps_keeps_its_value_under_an_average():
    layer = paddle.nn.BatchNorm1D(3)
    average = paddle.incubate.ModelAverage(0.15, layer.parameters())
    layer(paddle.to_tensor(FEED["rows"])).sum().backward()
    average.step()
    before = layer._variance.numpy()
    with average.apply():
        np.testing.assert_array_equal(layer._variance.numpy(), before)


def test_print_shows_the_first_runs_of_a_program_and_of_its_clone(capsys):
    with new_program(paddle) as (main, inputs):
        static.Print(inputs["words"], 2, "seen", 3, print_tensor_lod=False, print_tensor_layout=False)
    for program in (main, main.clone(for_test=True), main):
        assert static.Executor().run(program, {"words": np.int64([[4, 5, 6], [7, 8, 9]])}) == []
    lines = ["Variable: words", "  - message: seen", "  - shape: [2, 3]", "  - dtype: int64", "  - data: [4 5 6]"]
    assert capsys.readouterr().out.splitlines() == lines * 2


@pytest.mark.parametrize(
    "call, complaint",
    [
        (lambda x: static.nn.conv2d(x, 4, 3, groups=3), "divide into 3 groups"),
        (lambda x: static.nn.conv3d(x, 4, 3), "rank 5"),
        (lambda x: static.nn.conv2d(x, 4, 3, act="absent"), "no activation"),
        (lambda x: static.nn.conv2d_transpose(x, 4), "needs an output_size"),
        (lambda x: static.nn.layer_norm(x, begin_norm_axis=0), "must be known"),
        (lambda x: static.nn.batch_norm(x, in_place=True), "in_place"),
        (lambda x: static.nn.instance_norm(x, param_attr="scale"), "or neither"),
        (lambda x: [static.nn.fc(x, size, weight_attr="shared") for size in (2, 3)], "'shared' is already"),
        (lambda x: static.nn.cond(x.sum() > 0, lambda: static.Print(x), lambda: x), "in a branch"),
        (lambda x: static.auc(x, x, slide_steps=2), "slide_steps=2"),
    ],
)
def test_a_static_call_that_cannot_be_heeded_is_refused(call, complaint):
    with new_program(paddle) as (_, inputs), pytest.raises(OarlockError, match=complaint):
        call(inputs["image"])


def test_draws_are_distinct_and_reach_every_candidate():
    paddle.seed(0)
    graph = [paddle.to_tensor(part) for part in ([7, 4, 5, 6], [0, 1, 4], [1])]
    pairs = {frozenset(paddle.geometric.sample_neighbors(*graph, 2)[0].tolist()) for _ in range(30)}
    assert paddle.geometric.sample_neighbors(*graph)[0].tolist() == [4, 5, 6]
    assert pairs == set(map(frozenset, [(4, 5), (4, 6), (5, 6)]))
    sample = paddle.nn.functional.class_center_sample
    classes = {tuple(sample(paddle.to_tensor([3, 1]), 4, 3)[1].tolist()) for _ in range(20)}
    assert classes == {(1, 3, 0), (1, 3, 2)}


def test_indices_outside_a_graph_or_the_classes_are_refused():
    for nodes, starts in (([2], [0, 1, 2]), ([-1], [0, 1, 2]), ([1], [0, 1, 3])):
        with pytest.raises(IndexError, match="sample_neighbors"):
            paddle.geometric.sample_neighbors(*map(paddle.to_tensor, ([1, 0], starts, nodes)))
    for centres, counts in (([1, 1], [1, 1]), ([0, 1], [1, 2]), ([0, 1], [3, -1])):
        with pytest.raises(OperandError, match="reindex_graph"):
            paddle.geometric.reindex_graph(*map(paddle.to_tensor, (centres, [3, 4], counts)))
    for label in (4, -1):
        with pytest.raises(OperandError, match="not among the 4 classes"):
            paddle.nn.functional.class_center_sample(paddle.to_tensor([label]), 4, 2)


def test_hub_takes_a_local_folder_and_downloads_nothing(tmp_path):
    (tmp_path / "hub_sizes.py").write_text("WIDTH = 3")
    source = 'from hub_sizes import WIDTH\ndependencies = ["numpy"]\ndef wide(by):\n "Wide."\n return WIDTH * by'
    (tmp_path / "hubconf.py").write_text(source)
    hub, search_path = paddle.hub, list(sys.path)
    assert (hub.list(tmp_path, "local"), hub.help(tmp_path, "wide", "local")) == (["wide"], "Wide.")
    assert hub.load(tmp_path, "wide", "local", by=2) == 6
    assert sys.path == search_path
    with pytest.raises(StateError, match="no function 'WIDTH'"):
        hub.load(tmp_path, "WIDTH", "local")
    with pytest.raises(ModelError, match="no file"):
        hub.list(tmp_path / "absent", "local")
    with pytest.raises(UnsupportedError, match="clone owner/models"):
        hub.list("owner/models")
    with pytest.raises(UnsupportedError, match="downloads nothing"):
        hub.load_state_dict_from_url("https://example.invalid/w.pdparams", tmp_path)
    paddle.save({"w": paddle.ones([1])}, tmp_path / "w.pdparams")
    assert hub.load_state_dict_from_url("https://example.invalid/w.pdparams?x=1", tmp_path)["w"].tolist() == [1]


def test_onnx_export_writes_what_onnx_runtime_runs(tmp_path):
    onnxruntime, layer, x = pytest.importorskip("onnxruntime"), paddle.nn.Linear(3, 2), floats(4, 3)
    with pytest.warns(UserWarning, match="in place of 11"):
        paddle.onnx.export(layer, tmp_path / "new" / "net", [static.InputSpec([None, 3], name="x")], 11)
    (result,) = onnxruntime.InferenceSession(str(tmp_path / "new" / "net.onnx")).run(None, {"x": x})
    np.testing.assert_allclose(result, x @ layer.weight.numpy() + layer.bias.numpy(), atol=1e-6)
    with pytest.raises(UnsupportedError, match="not 30"):
        paddle.onnx.export(layer, tmp_path / "net", opset_version=30)


def test_releases_are_compared_by_their_numbers(capsys):
    paddle.version.show()
    assert "full_version: 3.3.1\n" in capsys.readouterr().out
    paddle.utils.require_version("2.10", "3.3.1.0")
    for limits in (("3.10",), ("2", "3.3"), ("3.x",)):
        with pytest.raises(oarlock.OarlockError, match=r"follows 3\.3\.1|such as"):
            paddle.utils.require_version(*limits)

    def marked(**options):
        return paddle.utils.deprecated(**options)(lambda: 5)

    with pytest.warns(UserWarning, match="Use instead: paddle.abs") as warned:
        assert marked(update_to="paddle.abs", since="2.0", level=1)() == 5
        assert marked()() == marked(since="3.10", level=1)() == 5
    assert len(warned) == 1
    with pytest.raises(StateError, match="deprecated"):
        marked(level=2)()


def test_each_public_name_of_paddle_exists_or_says_why_not():
    _, names = kept_from_real_paddle(less_common.public_names)
    unexplained = set()
    for name in names:
        try:
            operator.attrgetter(name)(paddle)
        except AttributeError as error:
            if ": " not in str(error):
                unexplained.add(str(error))
    assert len(names) > 1800
    assert not unexplained, "\n".join(sorted(unexplained))
