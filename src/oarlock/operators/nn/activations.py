"""Activation functions and dropout."""

import math

from oarlock import primitives as p
from oarlock.errors import OperandTypeError, UnsupportedError
from oarlock.ir import Value
from oarlock.ir.types import FLOAT32, FLOAT64, is_inexact, largest_finite
from oarlock.operators.arguments import Scalar, as_axis, as_floats, fed_floats, require_one_of
from oarlock.operators.nn.images import channel_axis
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import as_float, widened
from oarlock.primitives.reductions import below_peak

# Paddle's softmax gives no class less than this power of e, so that its logarithm is finite.
_LEAST_EXPONENT = -64.0


def _require_fractions(x: Value, name: str) -> None:
    """On integers, its slope or its threshold would be cut to a whole number."""
    if not is_inexact(x.dtype):
        raise OperandTypeError(f"{name}: takes floating-point numbers, not {x.dtype}")


@operator()
def relu(x: Value) -> Value:
    return p.maximum(x, 0)


@operator()
def relu6(x: Value) -> Value:
    return p.clamp(x, 0, 6)


@operator()
def leaky_relu(x: Value, *, negative_slope: Scalar = 0.02) -> Value:
    _require_fractions(x, "leaky_relu")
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
    _require_fractions(x, "hardsigmoid")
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
def elu(x: Value, *, alpha: float = 1.0) -> Value:
    # Only what is not positive is raised to a power: an overflow in the unused branch would spoil the gradient.
    positive = p.less(0, x)
    return p.where(positive, x, p.multiply(p.expm1(p.where(positive, 0, x)), alpha))


@operator()
def celu(x: Value, *, alpha: float = 1.0) -> Value:
    positive = p.less(0, x)
    return p.where(positive, x, p.multiply(p.expm1(p.divide(p.where(positive, 0, x), alpha)), alpha))


@operator()
def selu(x: Value, *, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772) -> Value:
    return p.multiply(elu(x, alpha=alpha), scale)


@operator()
def softplus(x: Value, *, beta: float = 1.0, threshold: float = 20.0) -> Value:
    scaled = p.multiply(x, beta)
    linear = p.less(threshold, scaled)
    return p.where(linear, x, p.divide(p.log1p(p.exp(p.where(linear, 0, scaled))), beta))


@operator()
def soft_relu(x: Value, *, threshold: float = 40.0) -> Value:
    return p.log1p(p.exp(p.clamp(x, -threshold, threshold)))


@operator()
def stanh(x: Value, *, scale_a: float = 0.67, scale_b: float = 1.7159) -> Value:
    return p.multiply(p.tanh(p.multiply(x, scale_a)), scale_b)


@operator()
def logsigmoid(x: Value) -> Value:
    negative = p.less(x, 0)
    return p.subtract(p.where(negative, x, 0), p.log1p(p.exp(p.where(negative, x, p.negate(x)))))


@operator()
def softsign(x: Value) -> Value:
    return p.divide(x, p.converted(p.add(p.absolute(x), 1), x.dtype))


@operator()
def hardtanh(x: Value, *, t_min: float = 0.0, t_max: float = 24.0) -> Value:
    _require_fractions(x, "hardtanh")
    return p.clamp(x, t_min, t_max)


@operator()
def hardshrink(x: Value, *, threshold: float = 0.5) -> Value:
    _require_fractions(x, "hardshrink")
    return p.where(p.less(p.absolute(x), threshold), 0, x)


@operator()
def softshrink(x: Value, *, threshold: float = 0.5) -> Value:
    _require_fractions(x, "softshrink")
    return p.where(p.less_equal(p.absolute(x), threshold), 0, p.subtract(x, p.clamp(x, -threshold, threshold)))


@operator()
def tanh_shrink(x: Value) -> Value:
    return p.subtract(x, p.tanh(x))


@operator()
def thresholded_relu(x: Value, *, threshold: float = 1.0, value: float = 0.0) -> Value:
    _require_fractions(x, "thresholded_relu")
    return p.where(p.less(threshold, x), x, value)


@operator()
def log_softmax(x: Value, *, axis: int = -1) -> Value:
    axis = as_axis(axis, x.rank)
    if x.rank == 0 or x.type.count == 0:
        return p.subtract(x, x)
    dtype, x = x.dtype, widened(x)
    # The gradient passes as if there were neither a shift nor a floor.
    finite = p.clamp(x, -largest_finite(x.dtype), largest_finite(x.dtype))
    shifted = p.add(p.stop_gradient(below_peak(x, axis, _LEAST_EXPONENT)), p.subtract(finite, p.stop_gradient(finite)))
    return p.converted(p.subtract(shifted, p.log(p.reduce(p.exp(shifted), kind="sum", axes=(axis,)))), dtype)


@operator()
def softmax(x: Value, *, axis: int = -1) -> Value:
    axis = as_axis(axis, x.rank)
    if x.rank == 0:
        return p.reshaped(softmax(p.reshaped(x, (1,))), ())
    perm = [*(other for other in range(x.rank) if other != axis), axis]
    return p.permuted(p.softmax(p.permuted(x, perm), floor=_LEAST_EXPONENT), p.inverse_permutation(perm))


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
    require_one_of(mode, ("upscale_in_train", "downgrade_in_infer", "downscale_in_infer"), "mode")
    fed = fed_floats(probability)
    rate = p.reshaped(fed, ()) if fed else p.constant(as_floats(probability)[0], FLOAT64)
    kept = p.subtract(1, rate)
    upscale = mode == "upscale_in_train"
    if is_test or rate.data == 0:
        return x if upscale else p.multiply(x, p.converted(kept, x.dtype))
    if fix_seed or seed_tensor:
        raise UnsupportedError("dropout cannot have a seed of its own while training; call eval() before saving")
    dropped = p.less(p.random(distribution="uniform", shape=x.shape, dtype=FLOAT32), p.converted(rate, FLOAT32))
    gain = p.divide(1, p.where(p.less(0, kept), kept, 1))
    return p.where(dropped, 0, p.multiply(x, p.converted(gain, x.dtype)) if upscale else x)
