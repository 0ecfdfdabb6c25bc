"""Convolutions that make their own weights. `use_cudnn` only decides what those are named."""

import math
from collections.abc import Callable

from oarlock.errors import OperandError
from oarlock.paddle.core.exports import renamed
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Normal
from oarlock.paddle.framework.parameter import ParamAttrLike
from oarlock.paddle.nn.functional.arguments import FORMATS, Padding, Sizes, is_channels_last, padding_pairs, repeated
from oarlock.paddle.nn.functional.conv import convolve
from oarlock.paddle.static.nn.parts import Parts

__all__ = ["conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


def _share(channels: int, groups: int) -> int:
    if groups < 1 or channels < 1 or channels % groups:
        raise OperandError(f"{channels} channels must divide into {groups} groups")
    return channels // groups


def _conv(count: int) -> Callable[..., Tensor]:
    title = f"conv{count}d"

    def conv(
        input: Tensor,
        num_filters: int,
        filter_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = FORMATS[count][0],
    ) -> Tensor:
        channels = input.shape[-1 if is_channels_last(input, data_format, count) else 1]
        is_depthwise = count == 2 and not use_cudnn and channels == groups
        parts = Parts(f"depthwise_{title}" if is_depthwise else title, name, input.dtype, act)
        groups = 1 if groups is None else groups
        window = repeated(filter_size, count, "filter_size")
        shape = [num_filters, _share(parts.channels(input, data_format), groups), *window]
        weight = parts.weight(shape, param_attr, Normal(0, math.sqrt(2 / max(channels * math.prod(window), 1))))
        bias = parts.bias([num_filters], bias_attr)
        return parts.activated(convolve(count, input, weight, bias, stride, padding, dilation, groups, data_format))

    return renamed(conv, title)


def _conv_transpose(count: int) -> Callable[..., Tensor]:
    title = f"conv{count}d_transpose"

    def conv_transpose(
        input: Tensor,
        num_filters: int,
        output_size: Sizes | Tensor | None = None,
        filter_size: Sizes | None = None,
        padding: Padding = 0,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        groups: int | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = FORMATS[count][0],
    ) -> Tensor:
        channels_last = is_channels_last(input, data_format, count)
        is_depthwise = count == 2 and not use_cudnn and input.shape[-1 if channels_last else 1] == num_filters == groups
        parts = Parts(f"depthwise_{title}" if is_depthwise else title, name, input.dtype, act)
        groups = 1 if groups is None else groups
        if filter_size is None:
            sizes = parts.known_sizes(input, slice(1, -1) if channels_last else slice(2, None))
            pairs = padding_pairs(0 if isinstance(padding, str) else padding, count, channels_last)
            filter_size = _window_between(sizes, output_size, stride, pairs, dilation)
        channels = [parts.channels(input, data_format), _share(num_filters, groups)]
        weight = parts.weight(channels + repeated(filter_size, count, "filter_size"), param_attr)
        bias, geometry = parts.bias([num_filters], bias_attr), (stride, padding, dilation)
        return parts.activated(convolve(count, input, weight, bias, *geometry, groups, data_format, 0, output_size))

    return renamed(conv_transpose, title)


def _window_between(
    sizes: list[int], output_size: Sizes | Tensor | None, stride: Sizes, pairs: list[list[int]], dilation: Sizes
) -> list[int]:
    """The largest filter whose result fits into `output_size`."""
    wanted = repeated(output_size, len(sizes), "output_size")
    if any(size is None or isinstance(size, Tensor) for size in wanted):
        raise OperandError("a transposed convolution without a filter_size needs an output_size of plain numbers")
    strides, dilations = repeated(stride, len(sizes), "stride"), repeated(dilation, len(sizes), "dilation")
    return [
        (out + sum(pair) - (size - 1) * step - 1) // spacing + 1
        for out, pair, size, step, spacing in zip(wanted, pairs, sizes, strides, dilations, strict=True)
    ]


conv2d, conv3d = map(_conv, (2, 3))
conv2d_transpose, conv3d_transpose = map(_conv_transpose, (2, 3))
