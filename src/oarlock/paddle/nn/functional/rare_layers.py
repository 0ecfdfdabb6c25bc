"""The functions of layers that few networks have."""

from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import FORMATS, require_choice, size_of
from oarlock.paddle.nn.functional.common import dropout
from oarlock.paddle.tensor.conventions import narrowed, select, sizes_of
from oarlock.paddle.tensor.random import rand, rand_like

# What SELU tends to for very negative inputs.
_SELU_FLOOR = -1.7580993408473766


def bilinear(x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    return apply("bilinear", x1, x2, weight, bias)


def temporal_shift(
    x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Tensor:
    require_choice(data_format, FORMATS[2], "data_format")
    return apply("temporal_shift", x, seg_num=seg_num, shift_ratio=float(shift_ratio), data_format=data_format)


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    require_choice(data_format, [name for pair in FORMATS.values() for name in pair], "data_format")
    if x.ndim < 3 or size < 1:
        raise OperandError(f"local_response_norm takes rank 3 or more and a positive size, not {x.shape} and {size}")
    axis = x.ndim - 1 if data_format[-1] == "C" else 1
    amounts = [
        amount for other in range(x.ndim) for amount in ((size // 2, (size - 1) // 2) if other == axis else (0, 0))
    ]
    squares, channels = apply("pad", x * x, 0.0, paddings=amounts), size_of(x, axis)
    total = apply("add_n", [narrowed(squares, axis, start, start + channels) for start in range(size)])
    return x / (total * (alpha / size) + k) ** beta


def rrelu(
    x: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True, name: str | None = None
) -> Tensor:
    if not 0 <= lower <= upper <= 1:
        raise OperandError(f"rrelu: the slopes must be in order between 0 and 1, not {lower} and {upper}")
    if not training:
        return apply("rrelu", x, lower=float(lower), upper=float(upper), is_test=True)
    return select(x < 0, x * (rand_like(x) * (upper - lower) + lower), x)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """With `hard` the result is one-hot, but has the soft one's gradient."""
    return apply("gumbel_softmax", x, temperature=float(temperature), hard=hard, axis=axis)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """As in Paddle, a channel is dropped for the whole batch, and never in place."""
    require_choice(input.ndim, (2, 3), "dropout1d: the rank")
    return dropout(input, p, input.ndim - 2, training)


def _alpha_dropout(x: Tensor, mask_shape: list[Any], p: float, training: bool) -> Tensor:
    """It keeps a mean of 0 and a variance of 1."""
    if not 0 <= p <= 1:
        raise OperandError(f"alpha_dropout: p must be from 0 to 1, not {p}")
    if not training or p == 1:
        return x * 0 if training else x
    factor: float = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return (select(rand(mask_shape, "float32") < p, _SELU_FLOOR, x) - p * _SELU_FLOOR) * factor


def alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    return _alpha_dropout(x, sizes_of(x), p, training)


def feature_alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    if x.ndim < 2:
        raise OperandError(f"feature_alpha_dropout needs a batch and channels, not the shape {x.shape}")
    return _alpha_dropout(x, sizes_of(x)[:2] + [1] * (x.ndim - 2), p, training)


export_definitions(globals())
