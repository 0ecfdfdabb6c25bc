"""A trace that serves many sizes gives what a trace for each would."""

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import OperandError
from oarlock.paddle.core import dispatch, general_traces
from tests.paddle.sample import assert_close, every_sample, floats

FAMILIES = sorted({family for family, _ in every_sample()} - {"training"})


@pytest.fixture(autouse=True)
def fixed_traces(monkeypatch):
    """Lists the traces that are made."""
    made, trace = [], general_traces.traced_graph
    monkeypatch.setattr(general_traces, "traced_graph", lambda *arguments: made.append(arguments) or trace(*arguments))
    general_traces._families.clear()
    dispatch._traced_calls.clear()
    return made


def attend(keys, query):
    steps = keys.shape[1]
    mask = paddle.full((steps,), -9.0) * (paddle.arange(steps) > steps // 2).astype("float32")
    shared = paddle.concat([keys, query.unsqueeze(1)], 1)[:, 1:].repeat_interleave(2, 0).reshape([2, 2, steps, 4])
    scores = paddle.matmul(query.expand([2, 2, 4]).unsqueeze(2), shared.transpose([0, 1, 3, 2]))
    return paddle.nn.functional.softmax(scores + mask.expand([2, 2, 1, steps]))


def attend_by_numpy(keys, query):
    steps = keys.shape[1]
    scores = np.einsum("jc,isc->ijs", query, np.concatenate([keys[:, 1:], query[:, None]], 1))
    powers = np.exp(scores - 9 * (np.arange(steps) > steps // 2))[:, :, None]
    return powers / powers.sum(-1, keepdims=True)


def test_a_growing_sequence_stops_being_traced(fixed_traces):
    query = floats(2, 4)
    for steps in range(1, 40):
        if steps == 12:
            fixed_traces.clear()
        keys = floats(2, steps, 4)
        result = attend(paddle.to_tensor(keys), paddle.to_tensor(query))
        np.testing.assert_allclose(result.numpy(), attend_by_numpy(keys, query), atol=1e-6)
    assert fixed_traces == []


def test_gradients_flow_through_a_general_trace():
    for size in range(2, 12):
        x = paddle.to_tensor(floats(size, 3), stop_gradient=False)
        (x.repeat_interleave(2, 0).reshape([-1]) ** 2).sum().backward()
        np.testing.assert_allclose(x.grad.numpy(), 4 * x.numpy(), atol=1e-6)


@pytest.mark.parametrize("call", [lambda x: x.split(2), lambda x: x.reshape([2, -1]), lambda x: x.split([4, -1])])
def test_sizes_that_do_not_fit_still_raise(call):
    for size in range(6, 20, 2):
        call(paddle.ones([size]))
    with pytest.raises(OperandError):
        call(paddle.ones([3]))


def run_seeded(sample):
    """The low-rank decompositions start from random numbers."""
    paddle.seed(0)
    return sample.run(paddle)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_sample_gives_the_same_bits(family, monkeypatch):
    """Most meet traces that earlier samples made for other sizes."""
    samples = [sample for name, sample in every_sample() if name == family]
    monkeypatch.setattr(general_traces, "SIZES_BEFORE_GENERALISING", None)
    expected = [run_seeded(sample) for sample in samples]
    monkeypatch.setattr(general_traces, "SIZES_BEFORE_GENERALISING", 1)
    general_traces._families.clear()
    for _ in range(2):
        dispatch._traced_calls.clear()
        for sample, outputs in zip(samples, expected, strict=True):
            assert_close(run_seeded(sample), outputs, 0)
