"""The operators of programs that Paddle has fused or quantised for oneDNN. A byte is a real number times a scale.

Paddle marks some operators as quantised and then leaves them their floats, so only the input's dtype tells.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import DType, Value
from oarlock.ir.types import FLOAT32, dtype_named, is_integer
from oarlock.operators.arguments import Ints, require_one_of
from oarlock.operators.nn.activations import gelu, hardsigmoid, leaky_relu, relu
from oarlock.operators.nn.convolution import conv2d, conv2d_transpose
from oarlock.operators.nn.images import channel_axis
from oarlock.operators.nn.rare_layers import mish
from oarlock.operators.operator import operator
from oarlock.operators.tensor.linalg import fc, matmul_with_flatten

_INT8, _UINT8 = dtype_named("int8"), dtype_named("uint8")
# Each has oneDNN's two parameters, alpha and beta.
_ACTIVATIONS: dict[str, Callable[[Value, float, float], Value]] = {
    "": lambda x, *_: x,
    "abs": lambda x, *_: p.absolute(x),
    **dict.fromkeys(("clip", "relu6"), p.clamp),
    **dict.fromkeys(("gelu", "gelu_erf"), lambda x, *_: gelu(x)),
    "gelu_tanh": lambda x, *_: gelu(x, approximate=True),
    "hard_sigmoid": lambda x, alpha, beta: hardsigmoid(x, slope=alpha, offset=beta),
    "hard_swish": lambda x, alpha, beta: p.multiply(x, hardsigmoid(x, slope=alpha, offset=beta)),
    **dict.fromkeys(
        ("relu", "leaky_relu"), lambda x, alpha, _: leaky_relu(x, negative_slope=alpha) if alpha else relu(x)
    ),
    "mish": lambda x, *_: mish(x),
    "sigmoid": lambda x, *_: p.sigmoid(x),
    "sqrt": lambda x, *_: p.sqrt(x),
    "swish": lambda x, alpha, _: p.multiply(x, p.sigmoid(p.multiply(x, alpha))),
    "tanh": lambda x, *_: p.tanh(x),
}


@operator()
def legacy_to_onednn(
    x: Value, *, scale: float = 1.0, shift: float = 0.0, is_negative_input: bool = False, bfloat16: bool = False
) -> Value:
    """Into the bytes, or the bfloat16, that oneDNN's operators read."""
    return _stored(
        x, dtype_named("bfloat16") if bfloat16 else _INT8 if is_negative_input and not shift else _UINT8, scale, shift
    )


@operator()
def legacy_from_onednn(x: Value, *, scale: float = 1.0, shift: float = 0.0) -> Value:
    _check_scale(scale, shift)
    x = p.converted(x, FLOAT32)
    return x if (scale, shift) == (1, 0) else p.divide(p.subtract(x, shift), scale)


def _check_scale(scale: float, shift: float) -> None:
    if not scale or not 0 <= shift <= 255:
        raise OperandError(f"the scale cannot be 0, and the shift is from 0 to 255, but they are {scale} and {shift}")


def _stored(x: Value, dtype: DType, scale: float, shift: float = 0.0) -> Value:
    _check_scale(scale, shift)
    x = x if (scale, shift) == (1, 0) else p.add(p.multiply(x, scale), shift)
    if is_integer(dtype):
        x = p.clamp(p.rint(x), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return p.converted(x, dtype)


def _rounded(weight: Value, scales: Sequence[float], axis: int) -> Value:
    """The real numbers that are left of the weights once they are bytes. `axis` is that of the outputs."""
    factors = p.along_axis(p.constant(scales, FLOAT32), axis, weight.rank)
    steps = weight if is_integer(weight.dtype) else _stored(p.multiply(weight, factors), _INT8, 1)
    return p.divide(p.converted(steps, FLOAT32), factors)


def _activated(x: Value, name: str, alpha: float, beta: float) -> Value:
    require_one_of(name, _ACTIVATIONS, "fuse_activation")
    return _ACTIVATIONS[name](x, alpha, beta)


def _biased(x: Value, bias: Value | None, data_format: str) -> Value:
    if bias is None:
        return x
    return p.add(x, p.along_axis(p.converted(bias, x.dtype), channel_axis(data_format, x.rank), x.rank))


@operator()
def legacy_fused_conv2d(
    x: Value,
    filter: Value,
    bias: Value | None = None,
    residual: Value | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
    fuse_residual_connection: bool = False,
    scale_in: float = 1.0,
    scale_weights: Sequence[float] = (1.0,),
    scale_residual: float = 1.0,
    scale_out: float = 1.0,
    force_fp32_output: bool = False,
) -> Value:
    """The residual is added before the activation, and the result takes its dtype."""
    dtype, is_bytes = x.dtype, is_integer(x.dtype)
    if is_bytes:
        dtype, filter = _UINT8 if fuse_activation in ("relu", "relu6") else _INT8, _rounded(filter, scale_weights, 0)
    else:
        scale_in = scale_residual = scale_out = 1
    window: dict[str, Any] = {"strides": strides, "paddings": paddings, "dilations": dilations, "groups": groups}
    x, filter = legacy_from_onednn(x, scale=scale_in), p.converted(filter, FLOAT32)
    y = _biased(
        conv2d(x, filter, padding_algorithm=padding_algorithm, data_format=data_format, **window), bias, data_format
    )
    if fuse_residual_connection:
        if residual is None:
            raise OperandError("'fuse_residual_connection' needs 'ResidualData'")
        y, dtype = p.add(y, legacy_from_onednn(residual, scale=scale_residual)), residual.dtype
    y = _activated(y, fuse_activation, fuse_alpha, fuse_beta)
    return y if force_fp32_output else _stored(y, dtype, scale_out)


@operator()
def legacy_fused_conv2d_transpose(
    x: Value,
    filter: Value,
    bias: Value | None = None,
    output_size: Ints = (),
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    output_padding: Sequence[int] = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Sequence[int] = (1, 1),
    data_format: str = "NCHW",
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
) -> Value:
    window: dict[str, Any] = {"strides": strides, "paddings": paddings, "dilations": dilations, "groups": groups}
    window |= {"output_padding": output_padding, "padding_algorithm": padding_algorithm}
    y = _biased(conv2d_transpose(x, filter, output_size, data_format=data_format, **window), bias, data_format)
    return _activated(y, fuse_activation, fuse_alpha, fuse_beta)


@operator()
def legacy_fc_on_bytes(
    input: Value,
    w: Value,
    bias: Value | None = None,
    *,
    in_num_col_dims: int = 1,
    activation_type: str = "",
    scale_in: float = 1.0,
    scale_weights: Sequence[float] = (1.0,),
    scale_out: float = 1.0,
    force_fp32_output: bool = False,
) -> Value:
    if not is_integer(input.dtype):
        return fc(input, w, bias, in_num_col_dims=in_num_col_dims, activation_type=activation_type)
    x, w = legacy_from_onednn(input, scale=scale_in), _rounded(w, scale_weights, 1)
    y = fc(x, w, bias, in_num_col_dims=in_num_col_dims, activation_type=activation_type)
    return y if force_fp32_output else _stored(y, _UINT8 if activation_type else _INT8, scale_out)


@operator()
def legacy_mul_on_bytes(
    x: Value,
    y: Value,
    *,
    x_num_col_dims: int = 1,
    y_num_col_dims: int = 1,
    scale_x: float = 1.0,
    scale_y: Sequence[float] = (1.0,),
    scale_out: float = 1.0,
    force_fp32_output: bool = False,
) -> Value:
    if not is_integer(x.dtype):
        return matmul_with_flatten(x, y, x_num_col_dims=x_num_col_dims, y_num_col_dims=y_num_col_dims)
    x, y = legacy_from_onednn(x, scale=scale_x), _rounded(y, scale_y, y.rank - 1)
    product = matmul_with_flatten(x, y, x_num_col_dims=x_num_col_dims, y_num_col_dims=y_num_col_dims)
    return product if force_fp32_output else _stored(product, _INT8, scale_out)
