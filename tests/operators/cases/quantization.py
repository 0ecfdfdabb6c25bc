"""The operators of quantised models, alone and as PaddleSlim combines them."""

import numpy as np

from tests.operators.case import case, floats

LINEAR = {"quant_axis": -1, "bit_length": 8, "qmin": -128, "qmax": 127, "round_type": 0}
# With a scale of 127, every other one is a tie. Some are out of range.
HALVES = [np.arange(-270, 270, dtype=np.float32).reshape(-1, 3, 4, 5) / 2]


def stored(P, array):
    return P.static.create_parameter(array.shape, "float32", default_initializer=P.nn.initializer.Assign(array))


def numbers(P, *values):
    return stored(P, np.array(values, np.float32))


def integer_weight(P, *shape):
    return stored(P, np.random.default_rng(0).integers(-127, 128, shape).astype(np.float32))


def linear(P, operator, x, scale, only_observer=False, **attrs):
    zero, attrs = numbers(P, 0), LINEAR | attrs
    if hasattr(P, "legacy"):
        slots = {"X": x, "Scale": scale, "ZeroPoint": zero}
        return P.legacy(operator, slots, "Y", only_observer=only_observer, **attrs)
    unused = numbers(P, 0), numbers(P, 0)
    return getattr(P._C_ops, operator)(x, scale, zero, *unused, *attrs.values(), True, only_observer)[0]


def pair(P, x, scale, **attrs):
    return linear(P, "dequantize_linear", linear(P, "quantize_linear", x, scale, **attrs), scale, **attrs)


@case(x=HALVES)
def linear_rounding(P, x):
    whole, channels = numbers(P, 127), numbers(P, 127, 63.5, 0)
    for round_type in (0, 1):
        yield linear(P, "quantize_linear", x, whole, round_type=round_type)
        yield linear(P, "quantize_linear", x, channels, round_type=round_type, quant_axis=1)
    yield linear(P, "quantize_linear", x, numbers(P, 14), bit_length=4, qmin=-8, qmax=7)
    yield pair(P, x, numbers(P, 3), only_observer=True)


# In PIR, Paddle 3.3.1 drops a pair, and runs the kernel of `quantize_linear` for any other `dequantize_linear`.
@case("legacy", x=HALVES)
def linear_pairs(P, x):
    yield pair(P, x, numbers(P, 127, 63.5, 0), quant_axis=1)
    yield pair(P, x, numbers(P, 63.75), qmin=0, qmax=255)
    yield pair(P, P.F.relu(x), numbers(P, 63.75), qmin=0, qmax=255)


@case("legacy", x=floats((2, 3, 6, 6), (1, 3, 9, 7)))
def linear_form(P, x):
    def conv(x, *shape):
        scales = P.weight(shape[0], low=0.1, high=0.3)
        return P.F.conv2d(x, linear(P, "dequantize_linear", integer_weight(P, *shape), scales, quant_axis=0), padding=1)

    first = P.F.max_pool2d(P.F.relu(conv(pair(P, x, numbers(P, 3.5)), 4, 3, 3, 3)), 2)
    first = pair(P, first, numbers(P, 4))
    yield (joined := P.concat([first, P.F.relu(conv(first, 4, 4, 3, 3) + first)], 1))
    weight = linear(P, "dequantize_linear", integer_weight(P, 8, 5), P.weight(5, low=0.1), quant_axis=1)
    yield P.matmul(pair(P, P.transpose(joined, [0, 2, 3, 1]), numbers(P, 5)), weight)


@case("legacy", x=floats((2, 3, 4, 5), (1, 3, 4, 5)))
def fake_form(P, x):
    scale, channels = numbers(P, 3), numbers(P, 1, 2, 3)
    for name in ("range", "moving_average", "dequantize_moving_average"):
        slots = {"X": x, "InScale": scale}
        yield (integers := P.legacy(f"fake_quantize_{name}_abs_max", slots, "Out OutScale", is_test=True))
    for name in ("quantize", "quantize_dequantize"):
        yield from P.legacy_results(f"fake_{name}_abs_max", {"X": x}, {"Out": 1, "OutScale": 1}, bit_length=6)
    yield P.legacy("fake_channel_wise_quantize_dequantize_abs_max", {"X": x}, "Out OutScale", quant_axis=1)
    weight, found = numbers(P, [1, -2], [0.3, 0.1]), {"OutScale": numbers(P, 2, 0.3)}
    yield P.legacy("fake_channel_wise_quantize_abs_max", {"X": weight}, overwritten=found, is_test=True)
    yield P.legacy("moving_average_abs_max_scale", {"X": x}, "Out OutScale", is_test=True)
    yield P.legacy("fake_dequantize_max_abs", {"X": x, "Scale": scale}, max_range=127.0)
    yield P.legacy("dequantize_abs_max", {"X": P.cast(x, "int8"), "Scale": scale}, max_range=127.0)
    name = "fake_channel_wise_dequantize_max_abs"
    yield P.legacy(name, {"X": x, "Scales": [channels]}, quant_axis=1)
    integers = P.legacy("fake_quantize_range_abs_max", slots, "Out OutScale", is_test=True)
    sums = P.F.conv2d(integers, integer_weight(P, 3, 3, 2, 2))
    yield P.legacy(name, {"X": sums, "Scales": [channels, scale]}, quant_bits=[8, 8], quant_axis=0)
    sums = P.legacy("mul", {"X": integers, "Y": integer_weight(P, 5, 3)}, x_num_col_dims=3)
    yield P.legacy(name, {"X": sums, "Scales": [channels, scale]}, quant_bits=[8, 8], quant_axis=1, x_num_col_dims=3)


@case("pir", x=floats((2, 3, 4, 5), (1, 3, 4, 5)))
def fake_form_in_pir(P, x):
    ops, scale, channels = P._C_ops, numbers(P, 3), numbers(P, 1, 2, 3)
    yield ops.fake_quantize_range_abs_max(x, scale, None, 10000, 8, True, 1)[0]
    yield ops.fake_quantize_moving_average_abs_max(x, scale, None, None, 0.9, 8, True, 0)[0]
    yield ops.fake_quantize_dequantize_moving_average_abs_max(x, scale, None, None, 0.9, 8, True, 1)[0]
    yield from ops.fake_quantize_abs_max(x, 6, 1)
    yield from ops.fake_quantize_dequantize_abs_max(x, 8, 0)
    yield from ops.fake_channel_wise_quantize_dequantize_abs_max(x, 8, 1, 1)
    yield ops.moving_average_abs_max_scale(x, scale, scale, 0.9, True)[0]
    yield ops.fake_dequantize_max_abs(x, scale, 127.0)
    yield ops.dequantize_abs_max(P.cast(x, "int8"), scale, 127.0)
    yield ops.fake_channel_wise_dequantize_max_abs(x, [channels, scale], [8, 8], 0, 1)
