"""From the same weights and batches, a recogniser, a detector and ResNet-18 train as on real Paddle."""

import hashlib
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

from modelzoo.cache import REPOSITORY, cached_folder
from modelzoo.ocr_clients import PADDLEOCR_3
from modelzoo.paddlex_home import Home
from modelzoo.processes import PADDLE_SCRIPTS, run_python
from oarlock import paddle
from tests.paddle.real_runs import run_in_paddle
from tests.paddle.sample import assert_close

SCRIPT = Path(__file__).with_name("take_steps.py")


def train(framework, task, folder, *options):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        python = PADDLEOCR_3.with_real_paddle(scratch) if framework == "paddle" else PADDLEOCR_3.without_paddle()
        variables = python.variables() | Home(scratch).variables
        variables["PYTHONPATH"] += f"{os.pathsep}{REPOSITORY}"
        run_python(SCRIPT, task, folder, *options, python=python.path, variables=variables)
    assert results(folder)["framework"] == framework
    return folder


def results(folder):
    with np.load(folder / "results.npz") as arrays:
        return dict(arrays)


def changes(folder, since):
    """What training did to the weights, and to the running statistics, which move far more."""
    old, new = (paddle.load(folder / f"{name}.pdparams", return_numpy=True) for name in (since, "last"))
    for statistics in (False, True):
        keys = [key for key in sorted(old) if key.endswith(("._mean", "._variance")) == statistics]
        yield np.concatenate([np.ravel(new[key] - old[key]) for key in keys])


def assert_trains_alike(folder, model, since="first"):
    """At low rates the losses would forgive a wrong gradient, but the changes of the weights do not."""
    losses = results(folder)["losses"]
    np.testing.assert_allclose(losses, results(model)["losses"][-len(losses) :], rtol=1e-3)
    for change, expected in zip(changes(folder, "first"), changes(model, since), strict=True):
        assert np.linalg.norm(change - expected) < 0.1 * np.linalg.norm(expected)


@pytest.fixture(scope="module", params=["recogniser", "detector", "resnet18"])
def task(request):
    return request.param


@pytest.fixture(scope="module")
def theirs(task):
    digest = hashlib.sha256(SCRIPT.read_bytes() + (PADDLE_SCRIPTS / "trainees.py").read_bytes()).hexdigest()[:8]
    return cached_folder(f"trained-{task}-{digest}", lambda folder: train("paddle", task, folder))


@pytest.fixture(scope="module")
def ours(task, tmp_path_factory):
    return train("oarlock.paddle", task, tmp_path_factory.mktemp(task))


def test_twenty_steps_give_paddle_s_losses(ours, theirs):
    assert len(results(ours)["losses"]) == 20
    assert_trains_alike(ours, theirs)


@pytest.mark.long
def test_twenty_steps_under_to_static_give_them_too(task, theirs, tmp_path):
    assert_trains_alike(train("oarlock.paddle", task, tmp_path, "--static"), theirs)


def test_the_optimizer_s_state_has_paddle_s_names_and_shapes(ours, theirs):
    ours, theirs = ({key: x.shape for key, x in paddle.load(side / "pause.pdopt").items()} for side in (ours, theirs))
    assert ours == theirs


@pytest.mark.long
def test_oarlock_resumes_paddle_s_checkpoint(task, theirs, tmp_path):
    assert_trains_alike(train("oarlock.paddle", task, tmp_path, "--resume", theirs), theirs, since="pause")


@pytest.mark.long
def test_paddle_resumes_oarlock_s_checkpoint(task, ours, tmp_path):
    assert_trains_alike(train("paddle", task, tmp_path, "--resume", ours), ours, since="pause")


def test_paddle_runs_the_exported_model(ours):
    (outputs,) = run_in_paddle([(ours / "inference", [results(ours)["pictures"]], "inference")])
    assert_close(outputs, [results(ours)["outputs"]], 1e-3)
