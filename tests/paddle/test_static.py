"""Programs, the executor, and gradients in static mode."""

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import InputError, StateError, UnsupportedError
from oarlock.paddle import nn, static
from oarlock.paddle.static import runner
from tests.paddle.sample import floats

X = floats(4, 3)


@pytest.fixture(autouse=True)
def program():
    paddle.enable_static()
    with static.program_guard(static.Program(), static.Program()):
        yield static.default_main_program()
    paddle.disable_static()


@pytest.fixture
def x():
    tensor = static.data("x", [None, 3])
    tensor.stop_gradient = False
    return tensor


def run(fetches, program=None, **feeds):
    return static.Executor(paddle.CPUPlace()).run(program, feeds, fetches)


def check(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


def test_one_program_serves_every_batch_size(x):
    y = paddle.sum(x * x, axis=1)
    assert (y.shape, paddle.in_dynamic_mode()) == ([-1], False)
    for batch in (X, X[:1], X[:0]):
        check(run([y], x=batch)[0], (batch * batch).sum(1))


def test_only_what_the_fetches_need_must_be_fed(x):
    y, other = x + 1, static.data("other", [2]) * 2
    check(run(y.name, x=X, unknown=X)[0], X + 1)
    check(run(["x"], x=X)[0], X)
    with pytest.raises(InputError, match="'other' is missing"):
        run([y, other], x=X)


def test_a_run_may_give_tensors_and_may_fetch_nothing(x):
    (y,) = static.Executor().run(feed={"x": paddle.to_tensor(X)}, fetch_list=[-x], return_numpy=False)
    check(y.numpy(), -X)
    assert static.Executor().run(static.default_startup_program()) == []


def test_errors_come_while_the_program_is_built(x, program):
    with pytest.raises(ValueError):
        paddle.matmul(x, static.data("y", [4, 2]))
    with pytest.raises(StateError, match=r"static\.nn\.cond"):
        bool(x.sum() > 0)
    assert "pd_op.matmul" not in [op.name() for op in program.global_block().ops]


def test_a_tensor_belongs_to_its_program(x):
    with static.program_guard(static.Program()), pytest.raises(StateError, match="another program"):
        x + 1
    paddle.disable_static()
    with pytest.raises(StateError, match="enable_static"):
        static.data("y", [1])


def test_a_program_prints_and_clones(x, program):
    y = paddle.tanh(x)
    twin = program.clone()
    paddle.exp(y)
    assert "tanh" in str(twin) and "exp" not in str(twin) and "exp" in str(program)
    assert twin.global_block().var("x") is x
    check(run([y], twin, x=X)[0], np.tanh(X))


def test_a_change_in_place_affects_only_later_calls(x):
    y, constant = x * 2, paddle.to_tensor(X)
    before = y + constant
    paddle.assign(y + x, y)
    paddle.assign(constant + x, constant)
    for _ in range(2):
        check(run([before, y, constant], x=X), [3 * X, 3 * X, 2 * X])


def test_it_compiles_again_only_for_the_first_change_of_a_parameter(x, monkeypatch):
    compilations, compile = [], runner.ProgramRunner._compile
    monkeypatch.setattr(runner.ProgramRunner, "_compile", lambda self: compilations.append(compile(self)))
    layer = nn.Linear(3, 2)
    y = layer(x)
    for step in range(4):
        for _ in range(2):
            check(run([y], x=X)[0], X @ layer.weight.numpy())
        paddle.disable_static()
        layer.weight.set_value(floats(3, 2, seed=step))
    assert len(compilations) == 2


def test_batch_norm_updates_its_statistics_except_in_a_clone_for_test(x, program):
    layer = nn.BatchNorm1D(3)
    y = nn.functional.dropout(layer(x), 0.5)
    run([y], x=X)
    mean, variance = layer._mean.numpy(), layer._variance.numpy()
    check(mean, 0.1 * X.mean(0))
    check(run([y], program.clone(for_test=True), x=X)[0], (X - mean) / np.sqrt(variance + 1e-5))
    check(layer._mean.numpy(), mean)


def test_gradients_reach_inputs_and_parameters_that_could_be_folded(x):
    weight = paddle.to_tensor(floats(3), stop_gradient=False)
    seed = static.data("seed", [None, 3])
    gradients = static.gradients([x * paddle.exp(weight)], [x, weight], [seed])
    assert gradients[0].shape == [-1, 3]
    of_x, of_weight = run(gradients, x=X, seed=2 * X)
    check(of_x, 2 * X * np.exp(floats(3)))
    check(of_weight, (2 * X * X).sum(0) * np.exp(floats(3)))


def test_gradients_of_higher_order(x):
    (first,) = static.gradients(x * x * x, x)
    (second,) = static.gradients(first, x)
    check(run([first, second], x=X), [3 * X * X, 6 * X])


def test_a_copy_has_a_gradient_of_its_own(x):
    copy = paddle.assign(x)
    check(run(static.gradients(2 * copy + 3 * x, [copy, x]), x=X), [np.full_like(X, 2), np.full_like(X, 5)])


def test_every_way_to_stop_a_gradient(x):
    early, late, listed = x * 2, x * 4, x * 8
    early.stop_gradient = True
    with paddle.no_grad():
        hidden = x * 16
    total = x + early + late + listed + hidden + x.detach() * 32
    late.stop_gradient = True
    fed = static.data("fed", [3])
    gradient, stopped = static.gradients(total + fed, [x, fed], no_grad_set={listed.name})
    assert stopped is None and static.gradients(hidden, x) == [None]
    check(run([gradient], x=X, fed=X[0])[0], np.ones_like(X))


def test_a_gradient_sees_the_random_numbers_of_its_run(x):
    y = nn.functional.dropout(x, 0.5)
    kept, gradient = run([y, *static.gradients(y, x)], x=np.ones((50, 3), "float32"))
    assert 0 < np.count_nonzero(kept) < kept.size
    check(gradient, kept)


def test_a_gradient_passes_sizes_and_axes_that_depend_on_data(x):
    axis = static.data("axis", [1], "int64")
    squares = x * x
    total = paddle.masked_select(squares, x > 0).sum() + paddle.sum(squares, axis).sum()
    check(run(static.gradients(total, x), x=X, axis=np.array([1]))[0], 2 * X * (X > 0) + 2 * X)


def test_a_gradient_through_a_branch_is_refused(x):
    y = static.nn.cond(x.sum() > 0, lambda: x * 2, lambda: x * 3)
    with pytest.raises(UnsupportedError, match="'if'"):
        static.gradients(y, x)


def test_each_run_is_a_step_of_training(x):
    layer = nn.Linear(3, 1, bias_attr=False)
    loss = paddle.mean(layer(x) ** 2)
    _, pairs = paddle.optimizer.SGD(0.1).minimize(loss)
    assert [parameter.name for parameter, _ in pairs] == [layer.weight.name]
    weight = layer.weight.numpy()
    for _ in range(3):
        check(run([loss], x=X)[0], np.mean((X @ weight) ** 2))
        weight = weight - 0.1 * 2 * X.T @ (X @ weight) / len(X)
    check(layer.weight.numpy(), weight)


def test_an_inference_model_is_saved_and_loaded(x, tmp_path):
    layer = nn.Linear(3, 2)
    y = nn.functional.dropout(layer(x))
    total = y + static.data("label", [2])
    executor = static.Executor()
    static.save_inference_model(tmp_path / "model", [x], [y], executor)
    loaded, names, fetches = static.load_inference_model(tmp_path / "model", executor)
    assert names == ["x"] and len(loaded.all_parameters()) == 2
    check(run(fetches, loaded, x=X)[0], X @ layer.weight.numpy())
    with pytest.raises(ValueError, match="'label'"):
        static.save_inference_model(tmp_path / "other", x, total, executor)
    with pytest.raises(ValueError, match="prefix"):
        static.save_inference_model(f"{tmp_path}/", x, y, executor)


def test_gradients_pass_through_decompositions_and_complex_numbers():
    def loss(x):
        return paddle.fft.rfft(paddle.linalg.qr(x)[1] @ x.inverse()[..., :1].mT.expand_as(x)).abs().sum()

    matrices = np.random.default_rng(0).normal(size=(2, 3, 3))
    x = static.data("x", [-1, 3, 3], "float64")
    x.stop_gradient = False
    (slopes,) = run(static.gradients(loss(x), x), x=matrices)
    paddle.disable_static()
    eager = paddle.to_tensor(matrices, stop_gradient=False)
    np.testing.assert_allclose(slopes, paddle.grad(loss(eager), eager)[0].numpy(), 1e-9)


@pytest.mark.parametrize(
    "layer", [lambda x, attr: static.nn.fc(x, 1, weight_attr=attr), lambda x, attr: nn.Linear(2, 1, attr)(x)]
)
def test_a_program_that_is_built_again_shares_the_weights_until_its_startup_program_runs(layer):
    def build(number, trains):
        main, startup = static.Program(), static.Program()
        with static.program_guard(main, startup), paddle.utils.unique_name.guard():
            result = layer(static.data("x", [1, 2]), nn.initializer.Constant(number)).sum()
            if trains:
                paddle.optimizer.SGD(0.25).minimize(result)
        return startup, lambda: executor.run(main, {"x": np.ones((1, 2), np.float32)}, [result])[0].item()

    executor, (startup, train) = static.Executor(), build(1, trains=True)
    executor.run(startup)
    assert train() == 2
    startup, evaluate = build(5, trains=False)
    assert evaluate() == 2 - 3 * 0.25
    executor.run(startup)
    assert evaluate() == 10
