"""The operators of layers that few networks have."""

from functools import reduce

from oarlock import primitives as p
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Value, require_equal
from oarlock.ir.sizes import product
from oarlock.ir.types import FLOAT64
from oarlock.operators.arguments import as_axis, unrolled
from oarlock.operators.nn.activations import softmax, softplus
from oarlock.operators.nn.images import channel_axis, from_channels_last, to_channels_last
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import widened


@operator()
def mish(x: Value, *, lambda_: float = 20.0) -> Value:
    return p.multiply(x, p.tanh(softplus(x, threshold=lambda_)))


@operator()
def rrelu(x: Value, *, lower: float = 1 / 8, upper: float = 1 / 3, is_test: bool = False) -> Value:
    if not is_test:
        raise UnsupportedError("rrelu has random slopes while training; call eval() before saving")
    return p.where(p.less(x, 0), p.multiply(x, (lower + upper) / 2), x)


@operator()
def lrn(
    x: Value, *, n: int = 5, k: float = 2.0, alpha: float = 1e-4, beta: float = 0.75, data_format: str = "AnyLayout"
) -> list[Value]:
    """Divides by a power of the sum of squares over `n` neighbouring channels. That power's base follows."""
    if n < 1 or n % 2 == 0:
        raise OperandError(f"'n' must be positive and odd, not {n}")
    x, border = to_channels_last(x, data_format), (0, 0, 0, n // 2)
    squares = p.pad(p.multiply(x, x), before=border, after=border, value=0)
    total = reduce(p.add, (p.narrow(squares, 3, start, x.shape[3]) for start in unrolled(n, "channels")))
    base = p.add(p.multiply(total, alpha), k)
    return [from_channels_last(y, data_format) for y in (p.multiply(x, p.power(base, -beta)), base)]


@operator()
def affine_channel(x: Value, scale: Value, bias: Value, *, data_layout: str = "AnyLayout") -> Value:
    # Unlike other operators, Paddle's takes every layout but NCHW to have the channels last.
    axis = channel_axis("NHWC" if data_layout == "AnyLayout" else data_layout, x.rank)
    for vector in (scale, bias):
        require_equal(vector.type.count, x.shape[axis], "the scale and the bias must have an entry for each channel")
    return p.add(p.multiply(x, p.along_axis(scale, axis, x.rank)), p.along_axis(bias, axis, x.rank))


@operator()
def bilinear(x: Value, y: Value, weight: Value, bias: Value | None = None) -> Value:
    """Output i of each row is `x @ weight[i] @ y`."""
    if (x.rank, y.rank, weight.rank) != (2, 2, 3):
        raise OperandError(f"bilinear takes ranks 2, 2 and 3, not {x.type}, {y.type} and {weight.type}")
    outputs, left, right = weight.shape
    rows = require_equal(x.shape[0], y.shape[0], "the two inputs must have the same number of rows")
    require_equal(y.shape[1], right, "the second input must have the weight's last size")
    halfway = p.matmul(x, p.reshaped(p.swap_axes(weight, 0, 1), (left, outputs * right)))
    terms = p.multiply(p.reshaped(halfway, (rows, outputs, right)), p.reshaped(y, (rows, 1, right)))
    result = p.reshaped(p.reduce(terms, kind="sum", axes=(2,)), (rows, outputs))
    return p.add(result, p.reshaped(bias, (1, outputs))) if bias else result


@operator()
def spectral_norm(
    weight: Value, u: Value, v: Value, *, dim: int = 0, power_iters: int = 1, eps: float = 1e-12
) -> Value:
    """Divides by the largest singular value, as power iteration from `u` and `v` estimates it."""
    axis = as_axis(dim, weight.rank)
    others = [other for other in range(weight.rank) if other != axis]
    height, width = weight.shape[axis], product(weight.shape[other] for other in others)
    matrix = p.reshaped(p.permuted(weight, (axis, *others)), (height, width))

    def total(x: Value, *axes: int) -> Value:
        return p.reduce(x, kind="sum", axes=axes)

    def unit(x: Value) -> Value:
        return p.stop_gradient(p.divide(x, p.add(p.sqrt(total(p.multiply(x, x), 0, 1)), eps)))

    u, v = p.reshaped(u, (height, 1)), p.reshaped(v, (1, width))
    for _ in unrolled(power_iters, "iterations"):
        v = unit(total(p.multiply(matrix, u), 0))
        u = unit(total(p.multiply(matrix, v), 1))
    return p.divide(weight, p.reshaped(total(p.multiply(p.multiply(matrix, u), v), 0, 1), ()))


@operator()
def gumbel_softmax(x: Value, *, temperature: float = 1.0, hard: bool = False, axis: int = -1) -> Value:
    """With `hard` the result is one-hot, but has the soft one's gradient."""
    if temperature <= 0:
        raise OperandError(f"gumbel_softmax: the temperature must be positive, not {temperature}")
    axis, wide = as_axis(axis, x.rank), widened(p.reshaped(x, x.shape or (1,)))
    shares = p.maximum(p.random(distribution="uniform", shape=wide.shape, dtype=FLOAT64), 1e-300)
    noise = p.converted(p.log(p.negate(p.log(shares))), wide.dtype)
    result = softmax(p.divide(p.subtract(wide, noise), temperature), axis=axis)
    if hard:
        places = p.along_axis(p.iota(length=wide.shape[axis]), axis, wide.rank)
        chosen = p.converted(p.equal(places, p.arg_reduce(result, kind="max", axis=axis)), wide.dtype)
        result = p.add(chosen, p.subtract(result, p.stop_gradient(result)))
    return p.converted(p.reshaped(result, x.shape), x.dtype)
