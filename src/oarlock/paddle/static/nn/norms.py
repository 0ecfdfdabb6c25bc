"""Normalisations that make their own parameters."""

import math

from oarlock.errors import OperandError
from oarlock.ir.types import FLOAT32, FLOAT64
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Constant, Normal
from oarlock.paddle.framework.parameter import ParamAttr, ParamAttrLike
from oarlock.paddle.nn import functional as F
from oarlock.paddle.nn.functional.arguments import refuse, require_choice
from oarlock.paddle.static.nn.parts import Parts

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "spectral_norm"]

_LAYOUTS = ("NCHW", "NHWC")


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    refuse("batch_norm", in_place=in_place, momentum_as_tensor=isinstance(momentum, Tensor))
    require_choice(data_layout, _LAYOUTS, "data_layout")
    # Half precision is too coarse for the running statistics.
    parts = Parts("batch_norm", name, FLOAT64 if input._dtype == FLOAT64 else FLOAT32, act)
    shape = [parts.channels(input, data_layout)]
    scale, bias = parts.weight(shape, param_attr, Constant(1)), parts.bias(shape, bias_attr)
    is_averaged = do_model_average_for_mean_and_var
    mean, variance = (
        parts.weight(shape, ParamAttr(title, Constant(start), trainable=False, do_model_average=is_averaged))
        for title, start in ((moving_mean_name, 0), (moving_variance_name, 1))
    )
    settings = not is_test, momentum, epsilon, data_layout, use_global_stats or None
    return parts.activated(F.batch_norm(input, mean, variance, scale, bias, *settings))


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    parts = Parts("layer_norm", name, input.dtype, act)
    sizes = parts.known_sizes(input, slice(begin_norm_axis, None))
    weight = parts.weight([math.prod(sizes)], param_attr, Constant(1)) if scale else None
    bias = parts.bias([math.prod(sizes)], shift and bias_attr)
    return parts.activated(F.layer_norm(input, sizes, weight, bias, epsilon))


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-5,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """As in Paddle, it has only the parameters whose attributes are given."""
    require_choice(data_layout, _LAYOUTS, "data_layout")
    parts = Parts("group_norm", name, input.dtype, act)
    shape = [parts.channels(input, data_layout)]
    weight = parts.weight(shape, param_attr, Constant(1)) if param_attr else None
    bias = parts.bias(shape, bias_attr or False)
    return parts.activated(F.group_norm(input, groups, epsilon, weight, bias, data_layout))


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-5,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> Tensor:
    """As in Paddle, it has parameters only if their attributes are given."""
    if bool(param_attr) != bool(bias_attr):
        raise OperandError("instance_norm takes both param_attr and bias_attr, or neither")
    parts = Parts("instance_norm", name, FLOAT64 if input._dtype == FLOAT64 else FLOAT32)
    shape = [parts.channels(input, "NCHW")]
    weight = parts.weight(shape, param_attr, Constant(1)) if param_attr else None
    return F.instance_norm(input, weight=weight, bias=parts.bias(shape, bias_attr or False), eps=epsilon)


def spectral_norm(
    weight: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Tensor:
    parts = Parts("spectral_norm", name, weight.dtype)
    sizes = parts.known_sizes(weight, slice(None))
    if dim not in (0, 1) or len(sizes) < 2:
        raise OperandError(f"spectral_norm takes two or more axes and a dim of 0 or 1, not {sizes} and {dim}")
    lengths = sizes.pop(dim), math.prod(sizes)
    u, v = (parts.weight([length], ParamAttr(trainable=False), Normal(0, 1)) for length in lengths)
    return apply("spectral_norm", weight, u, v, dim=dim, power_iters=power_iters, eps=float(eps))
