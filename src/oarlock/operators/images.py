"""What the image operators share: Paddle's data formats and its ways of giving padding."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value
from oarlock.ir.sizes import ceil_divide, maximum
from oarlock.operators.arguments import require_one_of

_CHANNELS_FIRST = ("NCHW", "NC", "NCL", "NCDHW", "AnyLayout")
_CHANNELS_LAST = ("NHWC", "NLC", "NDHWC")


def channel_axis(data_format: str, rank: int) -> int:
    require_one_of(data_format, _CHANNELS_FIRST + _CHANNELS_LAST, "data_format")
    return rank - 1 if data_format in _CHANNELS_LAST else min(1, rank - 1)


def to_channels_last(x: Value, data_format: str) -> Value:
    if x.rank != 4:
        raise OperandError(f"the input must have rank 4, but is {x.type}")
    return x if channel_axis(data_format, 4) == 3 else p.permuted(x, p.CHANNELS_LAST)


def from_channels_last(x: Value, data_format: str) -> Value:
    return x if channel_axis(data_format, 4) == 3 else p.permuted(x, p.CHANNELS_FIRST)


def resolve_padding(
    paddings: Sequence[int], algorithm: str, extents: Sequence[Size], window: Sequence[Size], strides: Sequence[int]
) -> list[tuple[Size, Size]]:
    """The padding before and after the rows, then before and after the columns."""
    require_one_of(algorithm, ("EXPLICIT", "SAME", "VALID"), "padding_algorithm")
    if min(strides) < 1:
        raise OperandError(f"strides must be positive, not {list(strides)}")
    if algorithm == "VALID":
        return [(0, 0), (0, 0)]
    if algorithm == "SAME":
        totals = [
            maximum((ceil_divide(extent, stride) - 1) * stride + reach - extent, 0)
            for extent, reach, stride in zip(extents, window, strides, strict=True)
        ]
        return [(total // 2, total - total // 2) for total in totals]
    if len(paddings) not in (2, 4) or min(paddings) < 0:
        raise OperandError(f"paddings must be two or four numbers, none negative, not {list(paddings)}")
    if len(paddings) == 2:
        return [(amount, amount) for amount in paddings]
    return [(paddings[0], paddings[1]), (paddings[2], paddings[3])]
