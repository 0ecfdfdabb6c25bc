"""The few of Paddle's raw operator bindings that its operator tests call."""

from collections.abc import Sequence

from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.gathering import slice_and_drop
from oarlock.paddle.tensor.integer_arguments import Int, Ints, integer, integers
from oarlock.paddle.tensor.reshaping import unsqueeze_

__all__ = ["pad3d", "slice", "split", "unsqueeze_"]


def slice(
    x: Tensor, axes: Sequence[int], starts: Ints, ends: Ints, infer_flags: Sequence[int], decrease_axis: Sequence[int]
) -> Tensor:
    """`infer_flags` is a hint about which bounds are tensors, which the bounds themselves tell."""
    return slice_and_drop(x, axes, starts, ends, decrease_axis)


def split(x: Tensor, sections: Ints, axis: Int) -> list[Tensor]:
    return apply_all("split", x, integers(sections, "split: 'sections'"), integer(axis, "split: 'axis'"))


def pad3d(x: Tensor, paddings: Ints, mode: str, value: float, data_format: str) -> Tensor:
    amounts = integers(paddings, "pad3d: 'paddings'")
    return apply("pad3d", x, amounts, mode=mode, pad_value=float(value), data_format=data_format)
