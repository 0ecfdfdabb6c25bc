"""Convolution whose taps move."""

import math

from oarlock.errors import OperandError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Normal
from oarlock.paddle.framework.parameter import ParamAttrLike
from oarlock.paddle.nn.functional.arguments import Sizes, repeated
from oarlock.paddle.nn.layer.layers import Layer

__all__ = ["DeformConv2D", "deform_conv2d"]


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    result = apply(
        "deformable_conv",
        x,
        offset,
        weight,
        mask,
        strides=repeated(stride, 2, "stride"),
        paddings=repeated(padding, 2, "padding"),
        dilations=repeated(dilation, 2, "dilation"),
        deformable_groups=deformable_groups,
        groups=groups,
        im2col_step=1,
    )
    return result if bias is None else apply("add", result, apply("reshape", bias, [-1, 1, 1]))


class DeformConv2D(Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups:
            raise OperandError(f"{in_channels} channels must divide into {groups} groups")
        window = repeated(kernel_size, 2, "kernel_size")
        self._geometry = stride, padding, dilation, deformable_groups, groups
        initializer = Normal(0, math.sqrt(2 / (in_channels * math.prod(window))))
        shape = [out_channels, in_channels // groups, *window]
        self.weight = self.create_parameter(shape, weight_attr, default_initializer=initializer)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(x, offset, self.weight, self.bias, *self._geometry, mask)
