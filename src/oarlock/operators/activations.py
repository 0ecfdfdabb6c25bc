"""Activation functions, and dropout as inference sees it."""

import math

from oarlock import primitives as p
from oarlock.errors import UnsupportedError
from oarlock.ir import Value
from oarlock.operators.arguments import Scalar, as_axis, as_floats, require_one_of
from oarlock.operators.arithmetic import as_float
from oarlock.operators.images import channel_axis
from oarlock.operators.operator import operator


@operator()
def relu(x: Value) -> Value:
    return p.maximum(x, 0)


@operator()
def relu6(x: Value) -> Value:
    return p.clamp(x, 0, 6)


@operator()
def leaky_relu(x: Value, *, negative_slope: Scalar = 0.02) -> Value:
    return p.where(p.less(x, 0), p.multiply(x, negative_slope), x)


@operator()
def prelu(x: Value, alpha: Value, *, data_format: str = "NCHW", mode: str = "all") -> Value:
    require_one_of(mode, ("all", "channel", "element"), "mode")
    if mode == "channel":
        return leaky_relu(x, negative_slope=p.along_axis(alpha, channel_axis(data_format, x.rank), x.rank))
    return leaky_relu(x, negative_slope=p.reshaped(alpha, () if mode == "all" else x.shape[1:]))


@operator()
def sigmoid(x: Value) -> Value:
    return p.sigmoid(as_float(x))


@operator("swish", "silu")
def swish(x: Value) -> Value:
    return p.multiply(x, p.sigmoid(x))


@operator()
def hardsigmoid(x: Value, *, slope: float = 0.2, offset: float = 0.5) -> Value:
    return p.clamp(p.add(p.multiply(x, slope), offset), 0, 1)


@operator()
def hardswish(x: Value) -> Value:
    return p.multiply(x, hardsigmoid(x, slope=1 / 6))


@operator()
def gelu(x: Value, *, approximate: bool = False) -> Value:
    if not approximate:
        return p.gelu(x)
    # (1 + tanh(u)) / 2 is sigmoid(2u).
    factor = 2 * math.sqrt(2 / math.pi)
    return p.multiply(x, p.sigmoid(p.multiply(x, p.add(p.multiply(p.multiply(x, x), 0.044715 * factor), factor))))


@operator()
def softmax(x: Value, *, axis: int = -1) -> Value:
    axis = as_axis(axis, x.rank)
    if x.rank == 0:
        return p.full((), 1, x.dtype)
    perm = [*(other for other in range(x.rank) if other != axis), axis]
    return p.permuted(p.softmax(p.permuted(x, perm)), p.inverse_permutation(perm))


@operator()
def dropout(
    x: Value,
    seed_tensor: Value | None,
    probability: Scalar,
    *,
    is_test: bool,
    mode: str = "downgrade_in_infer",
    seed: int = 0,
    fix_seed: bool = False,
) -> Value:
    """The seeds only matter while training, which is refused."""
    require_one_of(mode, ("upscale_in_train", "downgrade_in_infer", "downscale_in_infer"), "mode")
    (rate,) = as_floats(probability, "p")
    if rate and not is_test:
        raise UnsupportedError("the model was exported in training mode; call eval() before saving it")
    return x if mode == "upscale_in_train" else p.multiply(x, 1 - rate)
