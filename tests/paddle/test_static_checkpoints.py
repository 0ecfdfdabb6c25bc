"""`static.save` and `static.load`."""

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import InputError, ModelError
from oarlock.paddle import static
from oarlock.paddle.base import unique_name
from oarlock.paddle.static.mode import mode_guard
from oarlock.paddle.static.nn.control_flow import Assert

FEED = {"x": np.float32([[1, 2], [3, -4]])}


def trainer(width=3):
    program = static.Program()
    with mode_guard(static=True), unique_name.guard(), static.program_guard(program):
        loss = static.nn.fc(static.data("x", [2, 2]), width).square().mean()
        paddle.optimizer.Adam(0.1).minimize(loss)
    return program, lambda: static.Executor().run(static.CompiledProgram(program), FEED, [loss])[0]


def test_training_goes_on_as_if_it_had_not_stopped(tmp_path):
    (first, step), (second, resumed_step) = trainer(), trainer()
    static.save(first, tmp_path / "model")
    static.load(first, tmp_path / "model")
    step()
    static.save(first, tmp_path / "model")
    assert {"fc_0.w_0", "fc_0.b_0", "fc_0.w_0_moment1_0"} <= static.load_program_state(tmp_path / "model").keys()
    # The two programs share their weights by name, so they take turns.
    expected = [step() for _ in range(3)]
    static.load(second, tmp_path / "model")
    np.testing.assert_array_equal([resumed_step() for _ in range(3)], expected)


def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path):
    static.save(trainer(width=4)[0], tmp_path / "wider")
    static.save(static.Program(), tmp_path / "empty")
    for name, message in (("wider", "but the program's is"), ("empty", "lacks")):
        with pytest.raises(ModelError, match=message):
            static.load(trainer()[0], tmp_path / name)


def test_a_run_without_fetches_checks_assertions():
    with mode_guard(static=True), static.program_guard(program := static.Program()):
        Assert(static.data("x", [2, 2]).min() > 0)
    assert static.Executor().run(program, {"x": abs(FEED["x"])}) == []
    with pytest.raises(InputError, match="an assertion fails"):
        static.Executor().run(program, FEED)
