"""What Paddle has on trial. Its fused functions are composed of the plain ones: the compiler does its own fusing."""

import math

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.missing_names import offer_on_first_use
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.conventions import sizes_of
from oarlock.paddle.tensor.creation import full

__all__ = ["identity_loss", "softmax_mask_fuse", "softmax_mask_fuse_upper_triangle"]

offer_on_first_use(
    __name__,
    optimizer=("LookAhead", "ModelAverage"),
    graphs=("graph_send_recv", "segment_max", "segment_mean", "segment_min", "segment_sum"),
)


def identity_loss(x: Tensor, reduction: str | int = "none") -> Tensor:
    codes = {"sum": 0, "mean": 1, "none": 2}
    if isinstance(reduction, str) and reduction.lower() not in codes:
        raise ArgumentTypeError(f"identity_loss: the reduction is one of {', '.join(codes)}, not {reduction!r}")
    return apply("identity_loss", x, reduction=codes[reduction.lower()] if isinstance(reduction, str) else reduction)


def softmax_mask_fuse(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    if not x.ndim == mask.ndim == 4:
        raise OperandError(f"softmax_mask_fuse takes rank 4, not the shapes {x.shape} and {mask.shape}")
    return apply("softmax", x + mask, axis=-1)


def softmax_mask_fuse_upper_triangle(x: Tensor) -> Tensor:
    """No step attends to a later one."""
    if x.ndim != 4 or x.shape[2] != x.shape[3]:
        raise OperandError(f"softmax_mask_fuse_upper_triangle takes [batch, heads, steps, steps], not {x.shape}")
    return apply("softmax", x + apply("triu", full(sizes_of(x)[2:], -math.inf, x._dtype), diagonal=1), axis=-1)
