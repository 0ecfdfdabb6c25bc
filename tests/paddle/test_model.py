"""`paddle.Model` and its callbacks, against real Paddle."""

import errno
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from modelzoo.processes import run_python
from oarlock import paddle
from oarlock.errors import ModelError, OperandError, StateError, UnsupportedError
from tests.paddle.programs import fitting
from tests.paddle.programs.fitting import CLASSES, PICTURES, classifier, dataset, fitted
from tests.paddle.programs.running import in_real_paddle, kept_from_real_paddle


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple):
        assert (type(ours), len(ours)) == (type(theirs), len(theirs))
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, str | None):
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)


def weights_of(model):
    return [weight.numpy() for weight in model.parameters()]


@pytest.mark.filterwarnings("ignore:.*has no effect")
@pytest.mark.parametrize("program", fitting.PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_gives_real_paddles_results(program, tmp_path):
    _, expected = kept_from_real_paddle(fitting.fitting_programs)
    (np.testing.assert_equal if program is fitting.sizes else assert_alike)(
        program(paddle, tmp_path), expected[program.__name__]
    )


def test_it_resumes_real_paddles_checkpoint_whatever_its_layers_are_named():
    folder, expected = kept_from_real_paddle(fitting.fitting_programs)
    classifier(paddle)
    assert_alike(fitting.resumed(paddle, folder), expected["resumed"])


def test_real_paddle_resumes_its_checkpoint_and_runs_its_export(tmp_path):
    with paddle.utils.unique_name.guard():
        fitting.plain_fit(paddle, tmp_path)
    fitting.export(paddle, tmp_path)
    _, expected = kept_from_real_paddle(fitting.fitting_programs)
    assert_alike(in_real_paddle(fitting.resumed, tmp_path), expected["resumed"])


@pytest.mark.parametrize("failing_write", [0, 1])
def test_a_full_disk_leaves_both_files_of_the_old_checkpoint(failing_write, tmp_path, monkeypatch):
    model = classifier(paddle)
    model.train_batch(PICTURES, CLASSES)
    model.save(tmp_path / "run.v1")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    model.train_batch(PICTURES, CLASSES)
    write, counts = Path.write_bytes, iter(range(2))

    def write_until_full(path, content):
        is_full = next(counts) == failing_write
        write(path, content[:9] if is_full else content)
        if is_full:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "run.v1")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    model.load(tmp_path / "run.v1")


def test_a_checkpoint_that_does_not_fit_changes_nothing_unless_mismatches_are_skipped(tmp_path):
    source, model = classifier(paddle, seed=1), classifier(paddle)
    source.network[3] = paddle.nn.Linear(32, 5)
    source.save(tmp_path / "other")
    before = weights_of(model)
    with pytest.raises(OperandError, match=r"other\.pdparams does not fit the network: 3\.weight"):
        model.load(tmp_path / "other")
    with pytest.raises(ModelError, match=r"absent\.pdparams"):
        model.load(tmp_path / "absent")
    np.testing.assert_equal(weights_of(model), before)
    with pytest.warns(UserWarning, match="is not loaded"):
        model.load(tmp_path / "other", skip_mismatch=True)
    np.testing.assert_equal(weights_of(model), weights_of(source)[:-2] + before[-2:])


def test_an_export_without_declared_inputs_takes_the_first_batchs_shapes(tmp_path):
    model = paddle.Model(paddle.jit.to_static(classifier(paddle).network))
    with pytest.raises(StateError, match="inputs' shapes"):
        model.save(tmp_path / "net", training=False)
    expected = model.predict_batch(PICTURES)
    with pytest.warns(UserWarning, match=re.escape("[22, 1, 6, 6]")):
        model.save(tmp_path / "net", training=False)
    assert_alike(paddle.jit.load(tmp_path / "net")(paddle.to_tensor(PICTURES)).numpy(), expected[0])


def test_a_stop_ends_only_its_own_fit_and_evaluations_are_not_counted_as_steps():
    model = classifier(paddle)
    fitted(paddle, model, [paddle.callbacks.EarlyStopping(verbose=0)], eval_data=dataset(paddle), epochs=3)
    events = fitted(paddle, model, eval_data=dataset(paddle), num_iters=7)
    assert [event[1] for event in events if event[0] == "step"] == [0, 1, 2, 0, 1, 2, 0]


def test_a_stream_is_batched(capsys):
    class Stream(paddle.io.IterableDataset):
        def __iter__(self):
            return zip(PICTURES, CLASSES, strict=True)

    assert_alike(classifier(paddle).evaluate(Stream(), 8), classifier(paddle).evaluate(dataset(paddle), 8, verbose=0))
    assert re.fullmatch(r"Eval begin...\nstep +3 - loss: .*\nEval samples: 22\n", capsys.readouterr().out)


def test_misuse_is_named():
    with pytest.raises(StateError, match="prepare"):
        paddle.Model(paddle.nn.Flatten()).fit(dataset(paddle), verbose=0)
    with pytest.raises(OperandError, match="no batch to train on"):
        fitted(paddle, classifier(paddle), batch_size=23, drop_last=True)
    for name in ("VisualDL", "WandbCallback"):
        with pytest.raises(UnsupportedError, match=name):
            getattr(paddle.callbacks, name)("logs")


@pytest.mark.parametrize("verbose, steps", [(1, [6]), (2, [2, 4, 6]), (3, [2, 4, 6])])
def test_a_log_file_gets_plain_lines(verbose, steps, capsys, monkeypatch):
    monkeypatch.setattr("oarlock.paddle.hapi.progressbar._SECONDS_BETWEEN_LOGGED_BARS", np.inf)
    events = fitted(paddle, classifier(paddle), batch_size=4, log_freq=2, verbose=verbose)
    title, *lines, end = capsys.readouterr().out.split("\n")
    assert (title, end) == ("Epoch 1/1", "") and all(map(str.isprintable, lines))
    for line, step in zip(lines, steps, strict=True):
        assert line.startswith(f"step {step}/6 - loss: {events[step][2]['loss'][0]:.4f} - acc_top1: ")
        assert ("samples/sec" in line) == (verbose == 3)


@pytest.mark.parametrize("columns", [40, 120])
def test_a_terminal_gets_one_line_that_is_drawn_over(columns, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    fitted(paddle, classifier(paddle), log_freq=1, verbose=1)
    title, *drawn, last = capsys.readouterr().out.split("\r")
    assert title == "Epoch 1/1\n" and [line[:8] for line in drawn] == ["step 1/3", "step 2/3"]
    assert all(line.isprintable() and len(line) < columns and len(line) <= len(last) for line in drawn)
    assert "acc_top2" in last and last.endswith("\n") and (f"[{'=' * 30}]" in last) == (columns == 120)


def test_a_summary_shows_each_layer_and_leaves_the_network_as_it_was(capsys):
    network = paddle.jit.to_static(classifier(paddle).network)
    network[2].eval()
    before = weights_of(network)
    for _ in range(2):
        paddle.summary(network, (2, 1, 6, 6))
        assert re.search(r"Linear-\d+ +\[\[2, 32\]\] +\[2, 3\] +99\n", capsys.readouterr().out)
    assert [layer.training for layer in network] == [True, True, False, True]
    np.testing.assert_equal(weights_of(network), before)


def test_importing_paddle_loads_none_of_it():
    late = "{f'oarlock.paddle.{name}' for name in ('hapi', 'amp', 'vision', 'io', 'optimizer')}"
    run_python("-c", f"import sys, oarlock.paddle; assert not {late} & set(sys.modules); oarlock.paddle.Model")


def test_wrong_arguments_are_named():
    network, batches = paddle.nn.Linear(4, 2), [paddle.ones([1, 4])]
    with pytest.raises(ValueError, match="no entry for 'input'"):
        paddle.Model(network, {"x": paddle.static.InputSpec([None, 4])})
    with pytest.raises(ValueError, match="a number or a pair"):
        paddle.Model(network).fit(batches, batch_size=[1, 2, 3])
    with pytest.raises(TypeError, match="pass EarlyStopping"):
        paddle.Model(network).predict(batches, callbacks=[paddle.callbacks.EarlyStopping])
