"""Counts points in a grid of bins."""

import math
from collections.abc import Sequence
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import FLOAT64, INT64, is_float
from oarlock.paddle.core.conversion import as_tensor, converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import select
from oarlock.paddle.tensor.creation import arange, linspace, ones_like, zeros

__all__ = ["histogram_bin_edges", "histogramdd"]


@method
def histogramdd(
    x: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """The last axis of `x` has a point's coordinates. Gives the counts, and the edges along each axis."""
    rank = x.shape[-1]
    axes = list(bins) if isinstance(bins, list | tuple) else [bins] * rank
    if not is_float(x._dtype) or not isinstance(density, bool) or not isinstance(ranges, list | tuple | None):
        raise ArgumentTypeError("histogramdd: takes floats, a list for 'ranges' and a truth value for 'density'")
    if len(axes) != rank or (ranges is not None and len(ranges) != 2 * rank):
        raise OperandError(f"histogramdd: each of the {rank} coordinates needs its bins, and two limits in 'ranges'")
    points = converted(x.detach(), FLOAT64).reshape([-1, rank]).unbind(1)
    limits = [None if ranges is None else ranges[2 * axis : 2 * axis + 2] for axis in range(rank)]
    edges = list(map(_edges, points, axes, limits))
    shape = [one.shape[0] - 1 for one in edges]
    shares = ones_like(points[0]) if weights is None else converted(weights.detach(), FLOAT64).reshape([-1])
    if weights is not None and weights.shape != x.shape[:-1]:
        raise OperandError(f"histogramdd: the weights have shape {weights.shape}, but the points {x.shape[:-1]}")
    cells: Any = 0
    for column, own, count in zip(points, edges, shape, strict=True):
        # The last bin includes its right edge.
        place = apply("searchsorted", own, column, out_int32=False, right=True) - 1
        cells = cells * count + converted(place, INT64).clip(0, count - 1)
        shares = select((column >= own[0]) & (column <= own[-1]), shares, 0)
    counts = zeros([math.prod(shape)], FLOAT64).index_add(cells, 0, shares).reshape(shape)
    if density:
        counts = counts / counts.sum()
        for axis, own in enumerate(edges):
            counts = counts / own.diff().reshape([-1, *[1] * (rank - 1 - axis)])
    return converted(counts, x._dtype), [converted(one, x._dtype) for one in edges]


@method
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    if max < min:
        raise OperandError(f"histogram_bin_edges: max {max} is below min {min}")
    low, high = (float(input.min()), float(input.max())) if min == max == 0 else (min, max)
    return linspace(low - (low == high) / 2, high + (low == high) / 2, bins + 1)


def _edges(column: Tensor, bins: object, limits: Sequence[float] | None) -> Tensor:
    if isinstance(bins, Tensor):
        return converted(bins.detach(), FLOAT64)
    if not isinstance(bins, int) or bins < 1:
        raise OperandError(f"histogramdd: bins are a positive count or a tensor of edges, not {bins!r}")
    if limits is not None and limits[0] > limits[1]:
        raise OperandError(f"histogramdd: the range {list(limits)} ends before it starts")
    low, high = (column.min(), column.max()) if limits is None else (as_tensor(one, FLOAT64) for one in limits)
    margin = converted(low == high, FLOAT64) / 2
    low, high, steps = low - margin, high + margin, arange(bins + 1, dtype=FLOAT64)
    return select(steps == bins, high, steps * ((high - low) / bins) + low)
