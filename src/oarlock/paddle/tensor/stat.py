"""Statistics: spread, order statistics and counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import FLOAT32, FLOAT64, INT64, is_float, is_integer
from oarlock.paddle.core.conversion import as_tensor, converted
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.promotion import floating
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import Axes, flattened, into, positive_axes, select

__all__ = ["bincount", "corrcoef", "cov", "histogram", "median", "nanmedian", "nanquantile", "quantile", "std", "var"]


@method
def var(
    x: Tensor,
    axis: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    if unbiased is not None and correction != 1:
        raise OperandError("var: takes unbiased or correction, not both")
    # Of integers, Paddle cuts both the mean and the result to integers.
    wide = converted(x, FLOAT64 if x._dtype == FLOAT64 else FLOAT32 if is_float(x._dtype) else INT64)
    centre = wide.mean(axis, keepdim=True)
    squares = floating((wide - centre).square().sum(axis, keepdim=keepdim))
    count = converted(apply("numel", x), FLOAT64) / converted(apply("numel", centre), FLOAT64)
    freedom = (count - (correction if unbiased is None else int(unbiased))).clip(0)
    return into(out, converted(squares / converted(freedom, squares._dtype), x._dtype))


@method
def std(x: Tensor, axis: Axes = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None) -> Tensor:
    return apply("sqrt", floating(var(x, axis, unbiased, keepdim)))


class _Rows:
    """A tensor with the reduced axes merged into a last one, and sorted along that. NaN comes last."""

    def __init__(self, x: Tensor, axis: Axes, keepdim: bool, skips_nan: bool) -> None:
        axes = sorted(positive_axes(axis, x.ndim))
        self._restored = axes if keepdim else []
        kept = [other for other in range(x.ndim) if other not in axes]
        self.unsorted = x.transpose(kept + axes).flatten(len(kept)) if kept else flattened(x)
        if self.unsorted.shape[-1] == 0:
            raise OperandError(f"the axes {axes} of the shape {x.shape} hold no elements to rank")
        self.values, self.places = apply_all("argsort", self.unsorted, axis=-1, descending=False, stable=True)
        is_number = self.values == self.values
        self.last = (is_number.sum(-1, keepdim=True) - 1).clip(0)
        # Where a NaN spoils the row, every rank reads it.
        self._first_nan = None if skips_nan or not is_float(x._dtype) else is_number.sum(-1, keepdim=True)
        self._clean = is_number.all(-1, keepdim=True)

    def at(self, rank: Tensor, part: Tensor) -> Tensor:
        rank = rank if self._first_nan is None else select(self._clean, rank, self._first_nan)
        result: Tensor = part.take_along_axis(rank, -1)
        return result

    def reduced(self, column: Tensor) -> Tensor:
        result = apply("squeeze", column, [-1])
        return apply("unsqueeze", result, self._restored) if self._restored else result


def _median(x: Tensor, axis: Axes, keepdim: bool, mode: str, skips_nan: bool) -> Any:
    if mode not in ("avg", "min"):
        raise OperandError(f"median: mode must be 'avg' or 'min', not {mode!r}")
    rows = _Rows(x if mode == "min" or x._dtype == FLOAT64 else converted(x, FLOAT32), axis, keepdim, skips_nan)

    def middle(rank: Tensor) -> Tensor:
        value = rows.at(rank, rows.values)
        if x.stop_gradient:
            return value
        # Equal elements share the gradient.
        ties = rows.unsorted == value
        moved = select(ties & value.isfinite(), rows.unsorted - rows.unsorted.detach(), 0).sum(-1, keepdim=True)
        shared: Tensor = value.detach() + moved / converted(ties.sum(-1, keepdim=True).clip(1), value._dtype)
        return shared

    lower = rows.last // 2
    if mode == "avg":
        return rows.reduced(middle(lower) * 0.5 + middle(rows.last - lower) * 0.5)
    values = rows.reduced(middle(lower))
    return (values, rows.reduced(rows.at(lower, rows.places))) if isinstance(axis, int) else values


@method
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """With an axis, the mode 'min' also gives the positions."""
    return into(out, _median(x, axis, keepdim, mode, skips_nan=False))


@method
def nanmedian(x: Tensor, axis: Axes = None, keepdim: bool = False, mode: str = "avg", name: str | None = None) -> Any:
    return _median(x, axis, keepdim, mode, skips_nan=True)


def _quantile(rows: _Rows, q: float | Sequence[float] | Tensor, interpolation: str) -> Tensor:
    if interpolation not in ("linear", "lower", "higher", "nearest", "midpoint"):
        raise OperandError(f"quantile: {interpolation!r} is not a kind of interpolation")
    shares = np.ravel(q.tolist() if isinstance(q, Tensor) else q).tolist()
    if not shares or not all(0 <= share <= 1 for share in shares):
        raise OperandError(f"quantile: q must lie between 0 and 1, but is {shares}")

    def one(share: float) -> Tensor:
        rank = converted(rows.last, FLOAT64) * share
        below, above, nearest = (
            rows.at(converted(whole, INT64), rows.values) for whole in (rank.floor(), rank.ceil(), rank.round())
        )
        if interpolation in ("linear", "midpoint"):
            weight = converted(rank.frac(), below._dtype) if interpolation == "linear" else 0.5
            return below + (above - below) * weight
        return {"lower": below, "higher": above, "nearest": nearest}[interpolation]

    results = [rows.reduced(one(share)) for share in shares]
    return results[0] if len(results) == 1 else apply("stack", results, axis=0)


@method
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    return into(out, _quantile(_Rows(floating(x), axis, keepdim, skips_nan=False), q, interpolation))


@method
def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    return _quantile(_Rows(floating(x), axis, keepdim, skips_nan=True), q, interpolation)


@method
def bincount(x: Tensor, weights: Tensor | None = None, minlength: int | Tensor = 0, name: str | None = None) -> Tensor:
    if not is_integer(x._dtype):
        raise ArgumentTypeError(f"bincount: counts integers, not {x._dtype}")
    if x._data is not None and (x._data < 0).any():
        raise OperandError(f"bincount: counts numbers from 0 up, but one is {x._data.min()}")
    return apply("bincount", x, weights, minlength)


@method
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """If `min` equals `max`, the range is that of the data."""
    return apply("histogram", input, weight, bins=bins, min=float(min), max=float(max), density=density)


@method
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    if x.ndim not in (1, 2):
        raise OperandError(f"cov: takes rank 1 or 2, not the shape {x.shape}")
    rows = x.unsqueeze(0) if x.ndim == 1 else x if rowvar else x.t()
    ones = apply("full_like", rows.sum(0), 1, dtype=x._dtype)
    repeats, trust = (ones if given is None else as_tensor(given, x._dtype) for given in (fweights, aweights))
    weights = repeats * trust
    total = weights.sum()
    centred = rows - (rows * weights).sum(1, keepdim=True) / total
    freedom = total - (weights * trust).sum() / total if ddof else total
    return apply("squeeze", (centred * weights).matmul(centred, transpose_y=True) / freedom.clip(0), [])


@method
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    covariances = cov(x, rowvar)
    spreads = covariances.diag().sqrt() if covariances.ndim else covariances.sqrt()
    return apply("clip", covariances / (spreads.outer(spreads) if covariances.ndim else spreads * spreads), -1.0, 1.0)
