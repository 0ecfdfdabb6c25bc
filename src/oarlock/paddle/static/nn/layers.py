"""Layers as functions, which make new parameters at each call."""

import math
from collections.abc import Sequence
from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import DTypeLike
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Constant
from oarlock.paddle.framework.parameter import ParamAttrLike
from oarlock.paddle.nn import functional as F
from oarlock.paddle.nn.functional.arguments import refuse, require_choice
from oarlock.paddle.static.nn.parts import Parts

__all__ = ["bilinear_tensor_product", "embedding", "fc", "prelu"]


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: ParamAttrLike | Sequence[ParamAttrLike] = None,
    bias_attr: ParamAttrLike = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The axes from `num_flatten_dims` on are the features. Several inputs have a weight each, and are summed."""
    inputs = [x] if isinstance(x, Tensor) else list(x)
    attrs: list[Any] = list(weight_attr) if isinstance(weight_attr, list | tuple) else [weight_attr] * len(inputs)
    if not inputs or len(attrs) != len(inputs):
        raise OperandError(
            f"fc needs one or more inputs and a weight_attr for each, not {len(inputs)} and {len(attrs)}"
        )
    parts, pairs = Parts("fc", name, inputs[0].dtype, activation), zip(inputs, attrs, strict=True)
    total, *others = (_project(parts, one, size, num_flatten_dims, attr) for one, attr in pairs)
    if (bias := parts.bias([size], bias_attr)) is not None:
        others.append(bias)
    for other in others:
        total = apply("add", total, other)
    return parts.activated(total)


def _project(parts: Parts, x: Tensor, size: int, first_feature: int, attr: ParamAttrLike) -> Tensor:
    weight = parts.weight([math.prod(parts.known_sizes(x, slice(first_feature, None))), size], attr)
    return apply("matmul", apply("flatten", x, start_axis=first_feature, stop_axis=-1), weight)


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
) -> Tensor:
    refuse("embedding", is_distributed=is_distributed)
    return F.embedding(input, Parts("embedding", None, dtype).weight(size, param_attr), padding_idx, sparse=is_sparse)


def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
) -> Tensor:
    if not x.ndim == y.ndim == 2:
        raise OperandError(f"bilinear_tensor_product takes matrices, not the shapes {x.shape} and {y.shape}")
    parts = Parts("bilinear_tensor_product", name, x.dtype, act)
    weight = parts.weight([size, parts.channels(x, "NC"), parts.channels(y, "NC")], param_attr)
    return parts.activated(F.bilinear(x, y, weight, parts.bias([1, size], bias_attr)))


def prelu(
    x: Tensor, mode: str, param_attr: ParamAttrLike = None, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    require_choice(mode, ("all", "channel", "element"), "prelu: mode")
    parts, start = Parts("prelu", name, x.dtype), Constant(0.25)
    if mode == "element":
        slopes = parts.weight([1, *parts.known_sizes(x, slice(1, None))], param_attr, start)
        return apply("prelu", x, slopes, data_format="NCHW", mode=mode)
    shape = [1]
    if mode == "channel":  # Paddle stores these with four axes, whatever the input's rank.
        count = parts.channels(x, data_format)
        shape = [1, count, 1, 1] if data_format.startswith("NC") else [1, 1, 1, count]
    return F.prelu(x, parts.weight(shape, param_attr, start).flatten(), data_format)
