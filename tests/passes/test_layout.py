"""Transposes and reshapes sink until they cancel."""

import pytest

from oarlock import primitives as p
from oarlock.ir.types import INT64
from tests.support.graphs import conv, tensor, weight

BETWEEN = {
    "elementwise": lambda x: p.maximum(x, weight(4, 1, 1)),
    "concat": lambda x: p.concat(x, p.tanh(x), axis=1),
    "pad": lambda x: p.pad(x, before=(0, 1, 2, 0), after=(0, 0, 0, 3), value=1),
    "slice": lambda x: p.narrow(x, 1, 3, 2, -2),
    "reduce and broadcast": lambda x: p.broadcast_to(p.reduce(x, kind="max", axes=(2,)), x.shape),
    "gather": lambda x: p.gather(x, p.constant([1, 0], INT64), axis=2, wrap=False),
}


def channels_first_conv(x):
    return p.permuted(conv(p.permuted(x, p.CHANNELS_LAST), weight(1, 1, x.shape[1], 4)), p.CHANNELS_FIRST)


@pytest.mark.parametrize("case", BETWEEN)
def test_only_the_transposes_at_the_edges_are_left(optimized_ops, case):
    ops = optimized_ops(lambda x: channels_first_conv(BETWEEN[case](channels_first_conv(x))), tensor("n", 3, "h", "w"))
    assert [position for position, op in enumerate(ops) if op == "transpose"] == [0, len(ops) - 1]


def test_a_transpose_stays_before_softmax(optimized_ops):
    assert optimized_ops(lambda x: p.softmax(p.swap_axes(x, 0, 1)), tensor("h", "w")) == ["transpose", "softmax"]


def test_different_transposes_stay_before_a_sum(optimized_ops):
    ops = optimized_ops(lambda x: p.add(p.swap_axes(x, 0, 1), p.swap_axes(x, 1, 2)), tensor(3, 3, 3))
    assert ops == ["transpose", "transpose", "add"]


def test_a_reshape_sinks_with_its_constant(optimized_ops):
    assert optimized_ops(lambda x: p.add(p.reshaped(x, (x.shape[0], 2, 3)), weight(3)), tensor("n", 6)) == [
        "add",
        "reshape",
    ]


def test_a_reshape_stays_where_the_constant_would_need_a_symbolic_size(optimized_ops):
    ops = optimized_ops(lambda x: p.add(p.reshaped(x, (2 * x.shape[0], 3)), weight(3)), tensor("n", 6))
    assert ops == ["reshape", "add"]


def test_a_transpose_sinks_past_a_reshape_of_neighbours(optimized_ops):
    def function(x, gates):
        n, h, w, c = x.shape
        flat = p.reshaped(p.permuted(x, p.CHANNELS_FIRST), (n, c, 1, h * w))
        gated = p.multiply(p.concat(flat, flat, axis=2), p.reshaped(gates, (n, 1, 1, h * w)))
        return p.swap_axes(p.reshaped(gated, (n, c, 2 * h * w)), 1, 2)

    ops = optimized_ops(function, tensor("n", "h", "w", 4), tensor("n", "h", "w"))
    assert ops[-3:] == ["transpose", "multiply", "reshape"] and ops.count("transpose") == 1


def test_a_transpose_stays_before_a_reshape_that_joins_other_axes(optimized_ops):
    def function(x):
        n, h, w, c = x.shape
        return p.reshaped(p.permuted(x, p.CHANNELS_FIRST), (n, c * h, w))

    assert optimized_ops(function, tensor("n", "h", "w", 4)) == ["transpose", "reshape"]


def test_work_after_a_transposed_convolution_keeps_its_channels_last(optimized_ops):
    def function(x, bias):
        geometry = {"strides": (2, 2), "dilations": (1, 1), "padding": (0, 0), "size": (6, 8)}
        image = p.permuted(p.conv_transpose(x, weight(2, 2, 5, 7), groups=1, **geometry), p.CHANNELS_FIRST)
        return p.tanh(p.add(image, bias))

    assert optimized_ops(function, tensor("n", 3, 4, 5), tensor(1, 7, 1, 1))[-3:] == ["add", "tanh", "transpose"]
