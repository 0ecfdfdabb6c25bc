"""Eager kernels give the same answers before and after they are compiled, whatever happens to the weights."""

import math

import numpy as np
import pytest

from oarlock import paddle
from oarlock.paddle.core.compiled import hot_calls
from oarlock.paddle.nn import functional
from tests.paddle.sample import assert_close, floats
from tests.support.compiling import compiled, forget_hot_calls  # noqa: F401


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


def test_training_uses_general_kernels_and_keeps_its_gradients(compiled, monkeypatch):
    x, weight = paddle.randn([3, 4, 8, 8]), paddle.randn([6, 4, 3, 3])
    x.stop_gradient = weight.stop_gradient = False
    steps = []
    for work in (math.inf, 1, 1):
        monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", work)
        loss = functional.max_pool2d(functional.conv2d(x, weight, padding=1), 2).square().sum()
        steps.append([gradient.numpy() for gradient in paddle.grad(loss, [x, weight])])
        with paddle.no_grad():
            weight.scale_(1.0)
    assert compiled == [False] * 4
    for on_numpy, native in zip(steps[0], steps[2], strict=True):
        np.testing.assert_allclose(native, on_numpy, atol=1e-5 * np.abs(on_numpy).max())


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
