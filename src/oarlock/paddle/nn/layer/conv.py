"""Convolution layers."""

import math

from oarlock.errors import OperandError
from oarlock.paddle.core.dtypes import DTypeLike
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Normal
from oarlock.paddle.framework.parameter import ParamAttrLike
from oarlock.paddle.nn import functional as F
from oarlock.paddle.nn.functional.arguments import FORMATS, Padding, Sizes, padding_pairs, repeated, require_choice
from oarlock.paddle.nn.functional.conv import convolve
from oarlock.paddle.nn.layer.layers import Layer

__all__ = ["Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose"]


class _Convolution(Layer):
    # The number of axes of space.
    _count: int
    _transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Place | str | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype)
        as_place(device)
        self._data_format = data_format or FORMATS[self._count][0]
        require_choice(self._data_format, FORMATS[self._count], "data_format")
        require_choice(padding_mode, ("zeros", "reflect", "replicate", "circular"), "padding_mode")
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise OperandError(f"{in_channels} and {out_channels} channels must both divide into {groups} groups")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = repeated(kernel_size, self._count, "kernel_size")
        self._stride = repeated(stride, self._count, "stride")
        self._dilation = repeated(dilation, self._count, "dilation")
        self._padding, self._padding_mode = padding, padding_mode
        if self._transposed:
            channels, initializer = [in_channels, out_channels // groups], None
        else:
            std = math.sqrt(2 / (in_channels * math.prod(self._kernel_size) or 1))
            channels, initializer = [out_channels, in_channels // groups], Normal(0, std)
        self.weight = self.create_parameter(channels + self._kernel_size, weight_attr, default_initializer=initializer)
        self.bias = self.create_parameter([out_channels], bias_attr if bias else False, is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        if self._padding_mode == "zeros":
            return self._convolve(x, self._padding)
        pairs = padding_pairs(self._padding, self._count, self._data_format[-1] == "C")
        amounts = [amount for pair in reversed(pairs) for amount in pair]
        return self._convolve(F.pad(x, amounts, self._padding_mode, data_format=self._data_format), 0)

    def _convolve(self, x: Tensor, padding: Padding, extra: Sizes | None = None, size: Sizes | None = None) -> Tensor:
        geometry = self._stride, padding, self._dilation
        return convolve(self._count, x, self.weight, self.bias, *geometry, self._groups, self._data_format, extra, size)

    def extra_repr(self) -> str:
        ones = [1] * self._count
        defaults = {
            "kernel_size": None,
            "stride": ones,
            "padding": 0,
            "padding_mode": "zeros",
            "dilation": ones,
            "groups": 1,
            "data_format": None,
        }
        shown = [f"{name}={value}" for name in defaults if (value := getattr(self, f"_{name}")) != defaults[name]]
        return ", ".join([str(self._in_channels), str(self._out_channels), *shown])


class Conv1D(_Convolution):
    _count = 1


class Conv2D(_Convolution):
    _count = 2


class Conv3D(_Convolution):
    _count = 3


class _TransposedConvolution(_Convolution):
    _transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr,
            data_format=data_format,
        )
        self.output_padding = output_padding

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._convolve(x, self._padding, self.output_padding if output_size is None else 0, output_size)


class Conv2DTranspose(_TransposedConvolution):
    _count = 2


class Conv3DTranspose(_TransposedConvolution):
    _count = 3


class Conv1DTranspose(_TransposedConvolution):
    _count = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        """Only here does Paddle put `groups` before `dilation`."""
        geometry = kernel_size, stride, padding, output_padding, dilation
        super().__init__(in_channels, out_channels, *geometry, groups, weight_attr, bias_attr, data_format)
