"""A layer in training under `to_static` gives what it gives eagerly on NumPy, from two compiled passes."""

import copy
import dataclasses
import itertools
import math
import random
from types import SimpleNamespace

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import StateError
from oarlock.paddle import nn
from oarlock.paddle.core.compiled import hot_calls
from oarlock.paddle.jit import training_parts
from oarlock.paddle.nn import functional
from tests.paddle.sample import assert_close, floats


@pytest.fixture(autouse=True)
def operators_stay_on_numpy(compiled, monkeypatch):
    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", math.inf)
    paddle.seed(0)


class Reader(nn.Layer):
    """It has a small feature pyramid, dropout, attention, a frozen layer, and a result that may go unused."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1, bias_attr=False), nn.BatchNorm2D(8), nn.ReLU())
        self.down = nn.Sequential(nn.Conv2D(8, 8, 3, 2, 1, groups=8, bias_attr=False), nn.BatchNorm2D(8), nn.GELU())
        self.attention, self.head = nn.MultiHeadAttention(8, 2), nn.Linear(8, 5)
        self.down[1].weight.stop_gradient = True

    def forward(self, x):
        fine = self.stem(x)
        both = functional.max_pool2d(fine + functional.interpolate(self.down(fine), scale_factor=2), 2)
        words = functional.dropout(both.mean(2), 0.25).transpose([0, 2, 1])
        return {"scores": self.head(self.attention(words)), "words": words, "sizes": words.detach().abs()}


class Calling(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.linear, self.function, self.gain, self.calls = nn.Linear(3, 3), function, 1.0, 0
        self.notes, self.generator = {"calls": []}, np.random.default_rng(0)

    def forward(self, x):
        return self.function(self, self.linear(x)) * self.gain


def twins(layer):
    return paddle.jit.to_static(copy.deepcopy(layer)), layer


def gradients_of(layer, *others):
    return [x.grad.numpy() for x in (*others, *layer.parameters()) if x.grad is not None]


def test_steps_match_and_new_sizes_compile_nothing(compiled):
    outcomes = []
    for layer in twins(Reader()):
        paddle.seed(1)
        optimizer, seen = paddle.optimizer.SGD(0.05, layer.parameters()), []
        for batch, width in [(2, 8), (3, 8), (1, 14), (4, 6)]:
            x = paddle.to_tensor(floats(batch, 3, 4, width), stop_gradient=False)
            results = layer(x)
            assert [result.stop_gradient for result in results.values()] == [False, False, True]
            results["scores"].square().mean().backward()
            seen += [results["scores"].numpy(), *gradients_of(layer, x)]
            optimizer.step()
            optimizer.clear_grad()
        outcomes.append([*seen, *(tensor.numpy() for tensor in layer.state_dict().values())])
    assert len(compiled) == 1
    assert_close(*outcomes, 1e-4)


def test_two_calls_before_one_backward_pass_and_a_second_pass():
    outcomes = []
    for layer in twins(Calling(lambda layer, x: paddle.tanh(x) * x)):
        loss = (layer(paddle.to_tensor(floats(2, 3))) * layer(paddle.to_tensor(floats(1, 3)))).sum()
        loss.backward(retain_graph=True)
        loss.backward()
        outcomes.append(gradients_of(layer))
    assert_close(*outcomes, 1e-5)


def test_a_gradient_of_the_gradient(compiled):
    outcomes = []
    for layer in twins(Calling(lambda layer, x: paddle.tanh(layer.linear(paddle.sin(x + paddle.rand([3])))))):
        paddle.seed(2)
        x = paddle.to_tensor(floats(4, 3), stop_gradient=False)
        result = layer(x)
        (slope,) = paddle.grad(result.sum(), x, create_graph=True)
        (slope.square().sum() + result.sum()).backward()
        outcomes.append(gradients_of(layer, x))
    assert len(compiled) == 1
    assert_close(*outcomes, 1e-5)


def count(layer, x):
    layer.calls += 1
    return x * layer.calls


def remember(layer, x):
    layer.last = x
    return x


def note(layer, x):
    layer.notes["calls"].append(x)
    return x + layer.notes["calls"][0].sum()


def clip_weight(layer, x):
    with paddle.no_grad():
        layer.linear.bias.clip_(0.5, 1)
    return layer.linear(x)


def write_unnoted(layer, x):
    with paddle.no_grad():
        x.scale_(2.0)
    return x


def write_through_view(layer, x):
    x[:, 1].scale_(2.0)
    return x


def write_under_view(layer, x):
    row = x[0]
    x[0] = 5.0
    return x * row


def ask_type(layer, x):
    return x * 2 if isinstance(x.shape[0], int) else x


def hooked(layer, x):
    x.register_hook(lambda gradient: gradient * 3)
    return x


@pytest.mark.filterwarnings("ignore:to_static runs a function eagerly")
@pytest.mark.parametrize(
    "function",
    [
        count,
        remember,
        note,
        clip_weight,
        write_unnoted,
        write_through_view,
        write_under_view,
        ask_type,
        hooked,
        lambda layer, x: x * layer.generator.random(),
        lambda layer, x: x / x.size,
        lambda layer, x: x * random.random(),
        lambda layer, x: x * np.random.rand(),
        lambda layer, x: x.exp() if x.sum() > 0 else -x,
        lambda layer, x: x[x > 0],
        lambda layer, x: x * math.log(len(x)),
    ],
)
def test_what_cannot_be_compiled_for_all_calls_still_gives_the_same(function):
    outcomes = []
    for layer in twins(Calling(function)):
        random.seed(0)
        np.random.seed(0)
        results = [layer(paddle.to_tensor(floats(rows, 3) * sign)) for rows, sign in [(2, 9), (2, -9), (3, 1)]]
        sum(result.sum() for result in results).backward()
        outcomes.append([*(x.numpy() for x in (*results, getattr(layer, "last", results[0]))), *gradients_of(layer)])
    assert_close(*outcomes, 1e-5)


def test_changed_settings_and_outside_tensors_are_seen():
    shift, x = paddle.zeros([3]), paddle.ones([2, 3])
    static, eager = twins(Calling(lambda layer, x: x + shift))
    for gain, number in [(1.0, 0), (2.0, 0), (2.0, 5), (2.0, 7)]:
        static.gain = eager.gain = gain
        shift.fill_(number) if number else None
        assert_close([static(x).numpy()], [eager(x).numpy()], 1e-6)


GAIN = 1.0


@dataclasses.dataclass(slots=True)
class Options:
    shifts: list


@pytest.mark.parametrize("mode", ["train", "eval"])
def test_whatever_python_reads_is_seen_to_change(mode, monkeypatch):
    options, table, columns = Options([0.0]), np.ones(3, np.float32), paddle.to_tensor(3)

    def function(layer, x):
        return (x * GAIN + options.shifts[0] + paddle.to_tensor(table))[:, : columns.item()]

    layers, x = [getattr(layer, mode)() for layer in twins(Calling(function))], paddle.ones([2, 3])
    for change in (
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "GAIN", 2.0),
        lambda: options.shifts.insert(0, 3.0),
        lambda: setattr(options, "shifts", [1.0]),
        lambda: table.fill(4),
        lambda: columns.fill_(2),
        lambda: [layer.linear.register_forward_post_hook(lambda layer, x, y: -y) for layer in layers],
    ):
        change()
        assert_close(*([layer(x).numpy()] for layer in layers), 1e-6)


def test_a_hook_collects_real_tensors_once_for_each_call():
    layer, features = paddle.jit.to_static(Calling(lambda layer, x: x)), []
    layer.linear.register_forward_post_hook(lambda layer, x, y: features.append(y))
    results = [layer(paddle.ones([2, 3]) * factor) for factor in (1, 2)]
    assert [x.tolist() for x in features] == [x.tolist() for x in results]


def test_an_iterator_gives_one_item_to_each_call():
    numbers = itertools.count()
    layer = paddle.jit.to_static(Calling(lambda layer, x: x * 0 + next(numbers)))
    assert [layer(paddle.ones([1, 3])).max().item() for _ in range(3)] == [0, 1, 2]


def test_sizes_and_objects_come_back_as_in_eager_mode():
    linear, x = nn.Linear(3, 3), paddle.ones([2, 3])
    assert type(paddle.jit.to_static(lambda x: (linear(x), x.shape[0]))(x)[1]) is int
    assert paddle.jit.to_static(lambda x: SimpleNamespace(y=linear(x)))(x).y.tolist() == linear(x).tolist()


def test_an_unused_result_gives_no_gradient():
    used, unused = nn.Linear(3, 3), nn.Linear(3, 3)
    # The root's slope is infinite.
    both = paddle.jit.to_static(lambda x: (used(x), unused(used(x) * 0).sqrt()))
    both(paddle.ones([2, 3]))[0].sum().backward()
    assert (used.weight.grad == 2).all()
    assert unused.weight.grad is None


def test_freezing_and_thawing_compile_once_each(compiled):
    layer = paddle.jit.to_static(Calling(lambda layer, x: x))
    for is_frozen in (False, True) * 3:
        layer.linear.bias.stop_gradient, layer.linear.bias.grad = is_frozen, None
        layer(paddle.ones([2, 3])).sum().backward()
        assert (layer.linear.bias.grad is None) == is_frozen
    assert len(compiled) == 2


def test_normalised_weights_compile(compiled):
    outcomes = []
    for convert in (paddle.jit.to_static, lambda layer: layer):
        paddle.seed(0)
        layer = convert(nn.Sequential(nn.utils.weight_norm(nn.Linear(3, 4)), nn.utils.spectral_norm(nn.Linear(4, 2))))
        for rows in (2, 3, 4):
            layer(paddle.to_tensor(floats(rows, 3))).square().sum().backward()
        outcomes.append([*gradients_of(layer), *(x.numpy() for x in (layer[1].weight, layer[1].weight_u))])
    assert len(compiled) == 1
    assert_close(*outcomes, 1e-5)


def test_the_large_layers_of_an_eager_function_compile(compiled):
    layer = Calling(lambda layer, x: layer.body(x[x[:, 0] > -99]))
    layer.body = nn.Sequential(nn.Linear(3, 3), *(nn.Tanh() for _ in range(training_parts.LEAST_SUBLAYERS)))
    outcomes = []
    for twin in twins(layer):
        for rows in (2, 3, 4):
            twin(paddle.to_tensor(floats(rows, 3))).sum().backward()
        outcomes.append(gradients_of(twin))
    assert len(compiled) == 1
    assert_close(*outcomes, 1e-5)


def test_a_weight_that_changes_before_the_backward_pass_raises():
    layer = paddle.jit.to_static(Calling(lambda layer, x: layer.linear(x)))
    loss = layer(paddle.ones([2, 3])).sum()
    layer.linear.weight.set_value(np.ones((3, 3), np.float32))
    with pytest.raises(StateError, match="changed in place"):
        loss.backward()
