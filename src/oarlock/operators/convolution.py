"""Two-dimensional convolutions."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, Size, Value, require, require_equal
from oarlock.operators.arguments import Ints, as_pair, as_sizes
from oarlock.operators.images import from_channels_last, resolve_padding, to_channels_last
from oarlock.operators.operator import operator


@operator("conv2d", "depthwise_conv2d")
def conv2d(
    x: Value,
    filter: Value,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Value:
    x, weight = to_channels_last(x, data_format), _taps_first(filter, (2, 3, 1, 0))
    strides, dilations, pads = _geometry(x, weight, strides, dilations, paddings, padding_algorithm)
    size = []
    for axis in range(2):
        slack = x.shape[axis + 1] + sum(pads[axis]) - (weight.shape[axis] - 1) * dilations[axis] - 1
        require(Condition(slack, ">=", 0), "the filter must fit inside the padded input")
        size.append(slack // strides[axis] + 1)
    result = p.conv(
        x,
        weight,
        strides=strides,
        dilations=dilations,
        padding=(pads[0][0], pads[1][0]),
        size=tuple(size),
        groups=groups,
    )
    return from_channels_last(result, data_format)


@operator("conv2d_transpose", "depthwise_conv2d_transpose")
def conv2d_transpose(
    x: Value,
    filter: Value,
    output_size: Ints = (),
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    output_padding: Sequence[int] = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Sequence[int] = (1, 1),
    data_format: str = "NCHW",
) -> Value:
    x, weight = to_channels_last(x, data_format), _taps_first(filter, (2, 3, 0, 1))
    require_equal(x.shape[3], weight.shape[2], "the input must have the filter's channels")
    strides, dilations, pads = _geometry(x, weight, strides, dilations, paddings, padding_algorithm)
    asked, extra = as_sizes(output_size, "output_size"), as_pair(output_padding or 0, "output_padding")
    size: list[Size] = []
    for axis in range(2):
        reach = (weight.shape[axis] - 1) * dilations[axis] + 1
        least = (x.shape[axis + 1] - 1) * strides[axis] + reach - sum(pads[axis])
        size.append(asked[axis] if asked else least + extra[axis])
        rule = "the output may exceed its natural size only by less than a stride or a dilation"
        require(Condition(size[axis], ">=", least), rule)
        require(Condition(least + max(strides[axis], dilations[axis]) - 1, ">=", size[axis]), rule)
    result = p.conv_transpose(
        x,
        weight,
        strides=strides,
        dilations=dilations,
        padding=(pads[0][0], pads[1][0]),
        size=(size[0], size[1]),
        groups=groups,
    )
    return from_channels_last(result, data_format)


def _taps_first(filter: Value, perm: Sequence[int]) -> Value:
    if filter.rank != 4:
        raise OperandError(f"the filter must have rank 4, but is {filter.type}")
    return p.permuted(filter, perm)


def _geometry(
    x: Value, weight: Value, strides: Sequence[int], dilations: Sequence[int], paddings: Sequence[int], algorithm: str
) -> tuple[tuple[int, int], tuple[int, int], list[tuple[Size, Size]]]:
    strides = as_pair(strides, "strides")
    pads = resolve_padding(paddings, algorithm, x.shape[1:3], weight.shape[:2], strides)
    # Paddle drops the dilation under SAME padding.
    return strides, (1, 1) if algorithm == "SAME" else as_pair(dilations, "dilations"), pads
