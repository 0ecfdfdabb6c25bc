"""The small modules that clients import, and what a missing name says."""

import os
import subprocess
import sys

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from oarlock.backends.cpu.runtime.steered import SteeredSegment
from oarlock.paddle.vision import transforms
from tests.support.client_calls import answers

OARLOCK_PYTHON = [sys.executable, "-m", "oarlock", "python"]


def test_facts_and_colours_match_real_paddle(tmp_path):
    variables = os.environ | {"PADDLE_TRAINER_ID": "2", "PADDLE_TRAINERS_NUM": "3"}
    (our_name, our_facts, ours), (their_name, their_facts, theirs) = (
        answers(tmp_path, command, variables, ["pillow", "tensor"]) for command in (OARLOCK_PYTHON, [sys.executable])
    )
    assert (our_name, their_name) == ("oarlock.paddle", "paddle")
    assert our_facts == their_facts
    for name, expected in theirs.items():
        np.testing.assert_allclose(ours[name], expected, atol=1e-5, err_msg=name, strict=True)


def test_a_process_without_a_launcher_is_alone(monkeypatch):
    monkeypatch.delenv("PADDLE_TRAINER_ID", raising=False)
    monkeypatch.delenv("PADDLE_TRAINERS_NUM", raising=False)
    assert (paddle.distributed.get_rank(), paddle.distributed.get_world_size()) == (0, 1)


def test_try_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match="pip install opencv-python"):
        paddle.utils.try_import("cv2")
    with pytest.raises(ImportError, match=r"^my advice$"):
        paddle.utils.try_import("cv2", "my advice")


def test_run_check_reports_success(capsys):
    paddle.utils.run_check()
    assert "works" in capsys.readouterr().out


def test_run_check_notices_wrong_code(monkeypatch):
    run = SteeredSegment.run
    monkeypatch.setattr(SteeredSegment, "run", lambda *arguments: [result + 1e-3 for result in run(*arguments)])
    with pytest.raises(oarlock.OarlockError, match="differs from the reference"):
        paddle.utils.run_check()


@pytest.mark.parametrize(
    "call, complaint",
    [
        (lambda: paddle.distributed.get_rank(group=object()), "process groups"),
        (lambda: transforms.BrightnessTransform(-1), "range of factors"),
        (lambda: transforms.HueTransform((0, 0.7)), "range of factors"),
        (lambda: transforms.ContrastTransform("much"), "a number or a pair"),
        (lambda: transforms.ColorJitter(keys=["boxes"]), "cannot transform 'boxes'"),
        (lambda: transforms.adjust_hue(paddle.ones([3, 2, 2]), 0.6), "not within"),
        (lambda: transforms.adjust_brightness([[1]], 2), "not list"),
        (lambda: transforms.adjust_brightness(np.ones((2, 2, 3)), 2), "uint8"),
        (lambda: transforms.functional.adjust_saturation(np.ones((2, 3), np.uint8), 2), "height, width, 3"),
        (lambda: transforms.adjust_contrast(paddle.ones([2, 2, 3]), 2), "1 or 3 channels"),
        (lambda: transforms.adjust_contrast(paddle.ones([3, 2, 2]), -1), "negative"),
    ],
)
def test_bad_arguments_are_refused(call, complaint):
    with pytest.raises(oarlock.OarlockError, match=complaint):
        call()


ABSENCES = {
    "paddle.absent": "AttributeError: Oarlock lacks paddle.absent",
    "paddle.nn.functional.absent": "AttributeError: Oarlock lacks paddle.nn.functional.absent",
    "paddle.vision.transforms.Absent": "AttributeError: Oarlock lacks paddle.vision.transforms.Absent",
    "import paddle.absent.deeper": "ModuleNotFoundError: Oarlock lacks paddle.absent",
    "import paddle.utils.absent": "ModuleNotFoundError: Oarlock lacks paddle.utils.absent",
    "from paddle import absent": "ModuleNotFoundError: Oarlock lacks paddle.absent",
    "from paddle.nn import Absent": "ModuleNotFoundError: Oarlock lacks paddle.nn.Absent",
    "from paddle.metric import absent": "ModuleNotFoundError: Oarlock lacks paddle.metric.absent",
    "import paddle.sparse.nn": "ModuleNotFoundError: Oarlock lacks paddle.sparse: tensors are dense",
    "from oarlock.paddle.io import Absent": "ModuleNotFoundError: Oarlock lacks paddle.io.Absent",
    "import paddle_absent": "ModuleNotFoundError: No module named 'paddle_absent'",
    "print(hasattr(paddle.io, 'absent'), importlib.util.find_spec('paddle.absent'))": "False None",
}
TRY_EACH = """
import importlib.util, sys, paddle
for statement in sys.argv[1:]:
    try:
        exec(statement)
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
"""


def test_a_missing_name_says_that_oarlock_lacks_it(tmp_path):
    (tmp_path / "client.py").write_text(TRY_EACH)
    printed = subprocess.check_output([*OARLOCK_PYTHON, tmp_path / "client.py", *ABSENCES], text=True)
    assert printed.splitlines() == list(ABSENCES.values())


THREADS_AND_CHILDREN = """
import multiprocessing, subprocess, sys
from concurrent.futures import ThreadPoolExecutor

def which(_):
    import paddle
    from paddle.vision.transforms import Compose
    return paddle.Tensor.__module__.partition(".")[0], Compose.__module__.partition(".")[0]

if __name__ == "__main__":
    with ThreadPoolExecutor(4) as threads, multiprocessing.get_context("spawn").Pool(1) as children:
        print({*threads.map(which, range(4)), children.apply(which, [0])}, flush=True)
    subprocess.run([sys.executable, "-c", "import paddle; print(paddle.__name__)"])
"""


def test_oarlock_python_reaches_threads_and_child_processes(tmp_path):
    (tmp_path / "client.py").write_text(THREADS_AND_CHILDREN)
    printed = subprocess.check_output([*OARLOCK_PYTHON, tmp_path / "client.py"], text=True, timeout=300)
    assert printed == "{('oarlock', 'oarlock')}\noarlock.paddle\n"
