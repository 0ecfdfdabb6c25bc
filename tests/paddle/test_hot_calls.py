"""Eager operators give the same answers before and after they are compiled, whatever happens to the weights."""

import math
import os
import weakref

import numpy as np
import pytest

from oarlock import paddle
from oarlock.paddle.core.compiled import hot_calls
from oarlock.paddle.core.write_times import owner_of
from oarlock.paddle.nn import functional
from tests.paddle.conftest import forget_hot_calls
from tests.paddle.sample import assert_close, every_sample, floats


def by_numpy(x, weight):
    windows = np.lib.stride_tricks.sliding_window_view(x.numpy(), (3, 3), (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, weight.numpy())


@pytest.mark.parametrize("change", [lambda w: w[1].zero_(), lambda w: np.from_dlpack(w).fill(2)])
def test_packed_weights_are_dropped_when_they_change(compiled, change):
    x, weight = paddle.randn([2, 9, 6, 7]), paddle.randn([5, 9, 3, 3])
    for call in range(8):
        if call == 4:
            assert compiled == [False, True]
            change(weight)
        np.testing.assert_allclose(functional.conv2d(x, weight).numpy(), by_numpy(x, weight), atol=1e-4)


def test_views_of_filters_that_start_alike_are_told_apart(compiled):
    x, weight = paddle.randn([2, 9, 6, 7]), paddle.randn([5, 9, 5, 5])
    for view in [*[weight[:, :, :3, :3]] * 2, weight[:, :, ::2, ::2]]:
        np.testing.assert_allclose(functional.conv2d(x, view).numpy(), by_numpy(x, view), atol=1e-4)


def test_filters_are_not_packed_in_every_step_that_uses_them_twice(compiled, monkeypatch):
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", 100_000)
    x, weight = paddle.randn([2, 9, 6, 7]), paddle.randn([5, 9, 3, 3])
    for _ in range(5):
        functional.conv2d(x, weight) + functional.conv2d(x, weight)
        weight.scale_(0.5)
    assert compiled == [False, True]


@pytest.mark.parametrize(("function", "written"), [(functional.relu, 1), (functional.softplus, 0)])
def test_a_write_that_does_no_harm_on_numpy_does_none_later(function, written, compiled, monkeypatch):
    def slope():
        x = paddle.to_tensor(floats(4, 5), stop_gradient=False)
        tensors = [doubled := x * 2, function(doubled)]
        tensors[written][0] = -1.0
        return [paddle.grad(tensors[1].square().sum(), x)[0].numpy()]

    native = slope()
    forget_hot_calls()
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", math.inf)
    assert_close(native, slope(), 1e-6)


def penalised_slopes(x, weight, scale):
    """The gradients of a loss, and those of their squares."""
    features = functional.conv2d(x, weight, padding=1)
    features = functional.batch_norm(features, paddle.zeros([6]), paddle.ones([6]), scale, scale, training=True)
    loss = functional.softmax(functional.max_pool2d(functional.relu(features), 2), 1).square().sum()
    plain = paddle.grad(loss, [x, weight, scale], retain_graph=True)
    first = paddle.grad(loss, [x, weight, scale], create_graph=True)
    second = paddle.grad(sum(slope.square().sum() for slope in first), [x, weight, scale])
    return [slope.numpy() for slope in (*plain, *first, *second)]


def test_gradients_of_two_orders_stay_the_same(compiled, monkeypatch):
    tensors = [paddle.to_tensor(floats(*shape), stop_gradient=False) for shape in [(3, 4, 8, 8), (6, 4, 3, 3), (6,)]]
    native, count = penalised_slopes(*tensors), len(compiled)
    forget_hot_calls()
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", math.inf)
    assert_close(native, penalised_slopes(*tensors), 1e-4)
    assert len(compiled) == count >= 5


@pytest.mark.skipif(not paddle.amp.is_bfloat16_supported(), reason="amp has no effect on this CPU")
def test_mixed_precision_stays_the_same(compiled, monkeypatch):
    def outcome():
        with paddle.amp.auto_cast(dtype="bfloat16"):
            features = functional.relu(functional.conv2d(x, weight, padding=1))
        assert features.dtype == paddle.bfloat16
        return [y.astype("float32").numpy() for y in (features, *paddle.grad((features * features).sum(), [x, weight]))]

    x, weight = (paddle.to_tensor(floats(*shape), stop_gradient=False) for shape in [(2, 9, 5, 7), (6, 9, 3, 3)])
    native = outcome()
    assert len(compiled) >= 4
    forget_hot_calls()
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", math.inf)
    assert_close(native, outcome(), 2**-7)


# OARLOCK_HOT_SAMPLES_STEP=1 takes them all.
SAMPLES = every_sample()[:: int(os.environ.get("OARLOCK_HOT_SAMPLES_STEP", 40))]


@pytest.mark.parametrize("sample", [pytest.param(one, id=f"{family}-{one.name}") for family, one in SAMPLES])
def test_a_sample_stays_the_same(sample, compiled, monkeypatch):
    def outcome():
        paddle.seed(0)
        found = sample.run(paddle, differentiate=sample.gradient)
        return [*found[0], *found[1]] if sample.gradient else found

    native = outcome()
    forget_hot_calls()
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", math.inf)
    assert_close(native, outcome(), 10 * sample.tolerance)


@pytest.mark.parametrize("work", [1, math.inf])
def test_a_history_keeps_only_what_the_gradient_reads(work, compiled, monkeypatch):
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", work)
    x = paddle.to_tensor(floats(4, 5), stop_gradient=False)
    shifted = x + 1
    memory, loss = weakref.ref(owner_of(shifted._array)), (shifted - 2).exp().sum()
    del shifted
    assert memory() is None
    loss.backward()
    assert_close([x.grad.numpy()], [np.exp(x.numpy() - 1)], 1e-6)


def test_gradients_that_are_equal_share_no_memory(compiled):
    a, b = (paddle.to_tensor(floats(4, 5), stop_gradient=False) for _ in range(2))
    ((a + b) * 2).sum().backward()
    a.grad.zero_()
    assert (b.grad == 2).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda weights: paddle.optimizer.SGD(0.1, weights, 0.2),
        lambda weights: paddle.optimizer.Momentum(0.1, 0.8, weights, use_nesterov=True, weight_decay=0.2),
        lambda weights: paddle.optimizer.AdamW(0.1, parameters=weights, amsgrad=True),
    ],
)
def test_a_fused_update_gives_the_same_bits(make, compiled, monkeypatch):
    outcomes = []
    for work in (math.inf, 1):
        monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", work)
        weights = [paddle.to_tensor(floats(*shape), stop_gradient=False) for shape in [(), (32,), (5, 7)]]
        optimizer = make(weights)
        for step in range(3):
            for tensor in weights:
                tensor.grad = paddle.to_tensor(floats(*tensor.shape, seed=step + 1))
            optimizer.step()
        outcomes.append([tensor.numpy() for tensor in (*weights, *optimizer.state_dict().values())])
    assert_close(*outcomes, 0)


FILTERS, DEPTHWISE = paddle.to_tensor(floats(5, 8, 3, 3)), paddle.to_tensor(floats(8, 1, 5, 3))
CALLS = {
    "strided": lambda x: functional.conv2d(x, FILTERS, stride=2, padding=1),
    "lopsided": lambda x: functional.conv2d(x, DEPTHWISE, padding=[0, 2, 3, 1], dilation=[1, 2], groups=8),
    "pool": lambda x: functional.max_pool2d(x, 3, 2, ceil_mode=True),
    "gelu": lambda x: functional.gelu(x[..., ::-2]),
    "sigmoid": lambda x: functional.sigmoid(x.transpose([2, 0, 3, 1])),
    "softmax": lambda x: functional.softmax(x, 2),
    "layer_norm": lambda x: functional.layer_norm(x, x.shape[3:]),
    "sum": lambda x: x.sum([2, 3]),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_new_sizes_compile_nothing(call, compiled, monkeypatch):
    shapes = [(2, 8, 45, 45), (2, 8, 47, 51), (3, 8, 41, 43), (5, 8, 5, 201), (2, 8, 63, 31), (4, 8, 101, 11)]
    images = [paddle.to_tensor(floats(*shape, low=-4, high=4)) for shape in [*shapes, (2, 8, 46, 48)]]
    results = [call(x).numpy() for x in images[:2]]
    count = len(compiled)
    results += [call(x).numpy() for x in images[2:6]]
    assert len(compiled) == count > 0
    # This may take another form, as where a pool overhangs its image.
    results.append(call(images[6]).numpy())
    forget_hot_calls()
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", math.inf)
    assert_close(results, [call(x).numpy() for x in images], 1e-5)


@pytest.mark.parametrize("lent_first", [False, True])
def test_a_traced_function_sees_writes_through_dlpack(lent_first):
    weight = paddle.ones([2])
    shared = np.from_dlpack(weight) if lent_first else None
    scaled, x = paddle.jit.to_static(lambda x: x * weight), paddle.to_tensor([1.0, 2.0])
    assert scaled(x).tolist() == [1, 2]
    shared = np.from_dlpack(weight) if shared is None else shared
    for factor in (3, 5):
        shared.fill(factor)
        assert scaled(x).tolist() == [factor, 2 * factor]
