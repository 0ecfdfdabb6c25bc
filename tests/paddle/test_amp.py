"""Mixed precision."""

import ml_dtypes
import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import UnsupportedError
from oarlock.paddle import amp, nn
from tests.paddle.programs import precision
from tests.paddle.programs.fitting import CLASSES, PICTURES, classifier
from tests.paddle.programs.running import kept_from_real_paddle
from tests.paddle.sample import floats


@pytest.fixture(autouse=True)
def cpu_with_bfloat16(monkeypatch):
    monkeypatch.setattr(amp.casting, "is_bfloat16_supported", lambda: True)


def rounded(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float32)


def test_float16_changes_nothing_as_in_paddle():
    _, (expected, _) = kept_from_real_paddle(precision.precision_programs)
    with pytest.warns(UserWarning, match="has no effect"):
        np.testing.assert_allclose(precision.scaled_steps(paddle), expected, rtol=1e-5)


def test_bfloat16_changes_nothing_on_a_cpu_without_it(monkeypatch):
    monkeypatch.setattr(amp.casting, "is_bfloat16_supported", lambda: False)
    layer = amp.decorate(nn.Linear(2, 2), level="O2", dtype="bfloat16")
    with pytest.warns(UserWarning, match="has no effect"), amp.auto_cast(level="O2", dtype="bfloat16"):
        assert layer(paddle.ones([2])).dtype == paddle.float32


@pytest.mark.parametrize("number", range(len(precision.SETTINGS)))
def test_operators_get_the_dtypes_that_paddle_gives_them(number):
    _, (_, expected) = kept_from_real_paddle(precision.precision_programs)
    assert precision.result_dtypes(paddle, paddle.ones([2, 3, 4, 4]), precision.SETTINGS[number]) == expected[number]


def test_a_product_has_rounded_operands_and_float32_gradients():
    x, w = floats(3, 64), floats(64, 5)
    weight = paddle.to_tensor(w, stop_gradient=False)
    with amp.auto_cast(dtype="bfloat16"):
        product = paddle.jit.to_static(paddle.matmul)(paddle.to_tensor(x), weight)
        with amp.auto_cast(False):
            assert (weight.T @ weight).dtype == paddle.float32
        product.sum().backward()
    np.testing.assert_equal(product.astype("float32").numpy(), rounded(rounded(x) @ rounded(w)))
    np.testing.assert_allclose(weight.grad.numpy(), rounded(rounded(x).T @ np.ones((3, 5), "float32")), strict=True)
    assert not amp.is_autocast_enabled()


def test_a_change_in_place_keeps_its_dtype():
    wide, half = paddle.ones([2]), paddle.zeros([2], "bfloat16")
    with amp.auto_cast(level="O2", dtype="bfloat16", use_promote=False, custom_black_list=["exp"]):
        wide[0] = 1.001
        half.exp_()
    assert (wide.tolist(), half.dtype, half.tolist()) == ([np.float32(1.001), 1], paddle.bfloat16, [1, 1])


@pytest.mark.parametrize("level, options", [("O1", {}), ("O2", {}), ("O2", {"use_promote": False})])
def test_training_follows_float32(level, options):
    exact, mixed = classifier(paddle, 0.01), classifier(paddle, 0.01)
    network, optimizer = amp.decorate(mixed.network, mixed._optimizer, level, "bfloat16")
    for _ in range(5):
        with amp.auto_cast(level=level, dtype="bfloat16", **options):
            loss = nn.functional.cross_entropy(network(paddle.to_tensor(PICTURES)), paddle.to_tensor(CLASSES))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        assert 0 < abs(float(loss) / exact.train_batch(PICTURES, CLASSES)[0][0] - 1) < 0.02


@pytest.mark.parametrize("master_weight, expected", [(None, 0.9), (False, 1)])
def test_master_weights_gather_steps_that_bfloat16_would_lose(master_weight, expected):
    layer = nn.Linear(1, 1, nn.initializer.Constant(1), bias_attr=False)
    optimizer = paddle.optimizer.SGD(1e-3, layer.parameters())
    amp.decorate(layer, optimizer, "O2", "bfloat16", master_weight)
    layer.weight.sum().backward()
    for _ in range(100):
        optimizer.step()
    assert float(layer.weight) == rounded(np.float32(expected))


def test_decorate_spares_some_layers_and_saves_in_another_dtype():
    network = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2), nn.LayerNorm(2), nn.Sequential(nn.Linear(2, 2)))
    with pytest.raises(UnsupportedError, match="master_grad"):
        amp.decorate(network, level="O2", dtype="bfloat16", master_grad=True)
    amp.decorate(network, None, "O2", "bfloat16", save_dtype="float32", excluded_layers=[nn.LayerNorm, network[3]])
    assert [layer.parameters()[0].dtype for layer in network] == [paddle.bfloat16, *[paddle.float32] * 3]
    assert {tensor.dtype for tensor in network.state_dict().values()} == {paddle.float32}
    network.set_state_dict({key: paddle.ones_like(x) for key, x in network.state_dict(use_hook=False).items()})
    assert network[0].bias.tolist() == [1, 1]
