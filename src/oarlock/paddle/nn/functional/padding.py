"""Adds borders to a tensor."""

from oarlock.errors import OperandError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.integer_arguments import Int, Ints, integer_list

__all__ = ["pad", "zeropad2d"]

_MODES = ("constant", "reflect", "replicate", "circular")
_FORMATS = {3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


def pad(
    x: Tensor,
    pad: Ints,
    mode: str = "constant",
    value: float | Tensor = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """`pad` holds (before, after) pairs.

    A pair for each axis starts from the first axis, and a pair for each spatial axis from the last spatial one. Any
    other number of pairs starts from the last axis.
    """
    amounts, rank = integer_list(pad, "pad: 'pad'"), x.ndim
    if mode not in _MODES:
        raise OperandError(f"pad: 'mode' is {mode!r}, not one of {', '.join(_MODES)}")
    if len(amounts) % 2 or len(amounts) > 2 * rank:
        raise OperandError(f"pad: the shape {x.shape} takes at most {rank} pairs, not {len(amounts)} numbers")
    pairs = [amounts[i : i + 2] for i in range(0, len(amounts), 2)]
    if rank in _FORMATS and len(pairs) == rank - 2:
        data_format = (data_format or _FORMATS[rank][0]).upper()
        if data_format not in _FORMATS[rank]:
            raise OperandError(f"pad: rank {rank} has the formats {_FORMATS[rank]}, not {data_format!r}")
        channels_last = data_format.endswith("C")
        # In Paddle, only pad3d crops or takes amounts from tensors, and only pad takes its value from one.
        is_plain = isinstance(value, Tensor) or all(isinstance(amount, int) and amount >= 0 for amount in amounts)
        if mode != "constant" or not is_plain:
            return _pad_as_volume(x, amounts, mode, float(value) if mode == "constant" else 0.0, channels_last)
        pairs = [[0, 0], *pairs] if channels_last else pairs
    elif mode != "constant":
        raise OperandError(f"pad: {mode!r} needs rank 3 to 5 and a pair for each spatial axis, not {x.shape} and {pad}")
    if len(amounts) < 2 * rank or not pad_from_left_axis:
        pairs.reverse()
        pairs[:0] = [[0, 0] for _ in range(rank - len(pairs))]
    fill = value if isinstance(value, Tensor) else float(value)
    return apply("pad", x, fill, paddings=[amount for pair in pairs for amount in pair])


def _pad_as_volume(x: Tensor, amounts: list[Int], mode: str, value: float, channels_last: bool) -> Tensor:
    first = 1 if channels_last else 2
    added = list(range(first, first + 5 - x.ndim))
    volume = apply(
        "pad3d",
        apply("unsqueeze", x, added) if added else x,
        amounts + [0, 0] * len(added),
        mode=mode,
        pad_value=value,
        data_format=_FORMATS[5][channels_last],
    )
    return apply("squeeze", volume, added) if added else volume


def zeropad2d(x: Tensor, padding: Ints, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """`padding` is left, right, top, bottom."""
    return pad(x, padding, data_format=data_format)
