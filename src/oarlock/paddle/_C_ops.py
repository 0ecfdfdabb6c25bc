"""Paddle's raw operator bindings, which its tests and generated model code call. Most are made on first use."""

from collections.abc import Callable, Sequence
from typing import Any

from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.mutation import rebind, write_into
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.gathering import slice_and_drop
from oarlock.paddle.tensor.integer_arguments import Int, Ints, integer, integers
from oarlock.paddle.tensor.reshaping import unsqueeze

__all__ = ["assign_out_", "pad3d", "slice", "split", "unsqueeze_"]


def assign_out_(x: Tensor, output: Tensor) -> Tensor:
    return write_into(output, apply("assign", x))


def unsqueeze_(x: Tensor, axis: Ints) -> Tensor:
    return rebind(x, unsqueeze(x, axis))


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


def __getattr__(name: str) -> Callable[..., Any]:
    if not name.startswith("_"):
        # Few programs need the table of signatures.
        from oarlock.paddle.core.raw_bindings import raw_binding
        from oarlock.paddle.optimizer.raw_steps import step_binding
        from oarlock.paddle.tensor.raw_arrays import ARRAY_BINDINGS

        if binding := raw_binding(name) or step_binding(name) or ARRAY_BINDINGS.get(name):
            return binding
    raise AttributeError(f"Oarlock lacks paddle._C_ops.{name}")
