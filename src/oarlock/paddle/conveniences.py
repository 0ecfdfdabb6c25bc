"""Small names of `paddle` itself that few programs use."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import FLOAT64
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dtypes import DTypeLike, float_or
from oarlock.paddle.core.tensor import PRINT_OPTIONS, Tensor
from oarlock.paddle.tensor.conventions import Operand, created
from oarlock.paddle.tensor.creation import arange


class LazyGuard(nullcontext[None]):
    """Parameters get their values at once all the same."""


def batch(
    reader: Callable[[], Iterable[Any]], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[Any]]]:
    if batch_size < 1:
        raise OperandError(f"batch: batch_size must be positive, not {batch_size}")

    def batches() -> Iterator[list[Any]]:
        items = iter(reader())
        while len(taken := list(itertools.islice(items, batch_size))) >= (batch_size if drop_last else 1):
            yield taken

    return batches


def disable_signal_handler() -> None:
    """Oarlock installs none."""


def range(
    start: Operand = 0,
    end: Operand | None = None,
    step: Operand = 1,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
    **options: Any,
) -> Tensor:
    """Unlike `arange`, it includes `end`."""
    bounds: list[Any] = [0, start, step] if end is None else [start, end, step]
    first, last, stride = (as_tensor(x, FLOAT64) if isinstance(x, Tensor) else x for x in bounds)
    steps = (last - first) / stride
    count = steps.floor() + 1 if isinstance(steps, Tensor) else math.floor(steps) + 1
    return created((arange(count, dtype=FLOAT64) * stride + first).astype(float_or(dtype)), **options)


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """`sci_mode` only allows exponents."""
    counts = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "max_line_width": linewidth}
    if not all(isinstance(count, int | None) for count in counts.values()):
        raise ArgumentTypeError("set_printoptions: precision, threshold, edgeitems and linewidth are integers")
    PRINT_OPTIONS.update({name: count for name, count in counts.items() if count is not None})
    if sci_mode is not None:
        PRINT_OPTIONS["suppress_small"] = not sci_mode


def to_dlpack(x: Tensor) -> Any:
    """A capsule that shares the tensor's memory."""
    if not isinstance(x, Tensor):
        raise ArgumentTypeError(f"to_dlpack takes a tensor, not {type(x).__name__}")
    return x.__dlpack__()
