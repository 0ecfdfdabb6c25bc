"""Layers as functions, which make new parameters at each call."""

import math
from collections.abc import Sequence
from typing import Any

from oarlock.errors import OperandError, UnsupportedError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.parameter import ParamAttrLike, new_parameter, unique_name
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
    # Checkpoints find parameters by names that start with this, as Paddle's do.
    owner = name or unique_name("fc")
    pairs = zip(inputs, attrs, strict=True)
    total, *others = (_project(owner, one, size, num_flatten_dims, attr) for one, attr in pairs)
    if bias_attr is not False:
        others.append(new_parameter(owner, [size], total.dtype, bias_attr, True, None))
    for other in others:
        total = apply("add", total, other)
    return total if activation is None else getattr(functional, activation)(total)


def _project(owner: str, x: Tensor, size: int, first_feature: int, attr: ParamAttrLike) -> Tensor:
    features = list(x.shape)[first_feature:]
    if not features or -1 in features:
        raise OperandError(f"fc: the sizes of {list(x.shape)} from axis {first_feature} on must be known")
    weight = new_parameter(owner, [math.prod(features), size], x.dtype, attr, False, None)
    return apply("matmul", apply("flatten", x, start_axis=first_feature, stop_axis=-1), weight)
