"""Layers as functions, which make new parameters at each call."""

import math
from collections.abc import Sequence
from typing import Any

from oarlock.errors import OperandError, UnsupportedError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.parameter import ParamAttrLike, create_parameter
from oarlock.paddle.nn import functional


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
    if activation is not None and not hasattr(functional, activation):
        raise UnsupportedError(f"fc: there is no activation {activation!r}")
    total, *others = (_project(one, size, num_flatten_dims, attr) for one, attr in zip(inputs, attrs, strict=True))
    if bias_attr is not False:
        others.append(create_parameter([size], total.dtype, attr=bias_attr, is_bias=True))
    for other in others:
        total = apply("add", total, other)
    return total if activation is None else getattr(functional, activation)(total)


def _project(x: Tensor, size: int, first_feature: int, attr: ParamAttrLike) -> Tensor:
    features = list(x.shape)[first_feature:]
    if not features or -1 in features:
        raise OperandError(f"fc: the sizes of {list(x.shape)} from axis {first_feature} on must be known")
    weight = create_parameter([math.prod(features), size], x.dtype, attr=attr)
    return apply("matmul", apply("flatten", x, start_axis=first_feature, stop_axis=-1), weight)
