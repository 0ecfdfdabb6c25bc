"""Tensors that are put together from others: blocks, diagonals, powers and all choices of elements."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock.errors import OperandError, UnsupportedError
from oarlock.operators.arguments import as_axis
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.reshaping import moveaxis, reshape


def _known_shape(x: Tensor, function: str, *ranks: int) -> list[int]:
    if ranks and x.ndim not in ranks:
        raise OperandError(f"{function}: takes rank {' or '.join(map(str, ranks))}, not the shape {x.shape}")
    if -1 in x.shape:
        raise UnsupportedError(f"{function}: the sizes must be known, but the shape is {x.shape}")
    return x.shape


def _picked(x: Tensor, positions: Any, axis: int = 0) -> Tensor:
    """The axes of `positions` take the place of `axis`."""
    flat = apply("gather", x, to_tensor(positions.reshape(-1), "int64"), axis)
    return reshape(flat, [*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :]])


def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    blocks = [reshape(x, [1, 1, *_known_shape(x, "block_diag", 0, 1, 2)][-2:]) for x in inputs]
    edges = [0, *itertools.accumulate(block.shape[1] for block in blocks)]
    borders = ([0, 0, start, edges[-1] - end] for start, end in itertools.pairwise(edges))
    return apply("concat", [apply("pad", x, 0.0, paddings=one) for x, one in zip(blocks, borders, strict=True)], 0)


def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    if any(one.ndim != 1 for one in x):
        raise OperandError(f"cartesian_prod: takes vectors, not the shapes {[one.shape for one in x]}")
    return x[0] if len(x) == 1 else reshape(apply("stack", apply_all("meshgrid", list(x)), axis=-1), [-1, len(x)])


@method
def combinations(x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Tensor:
    (count,) = _known_shape(x, "combinations", 1)
    if r < 0:
        raise OperandError(f"combinations: r must not be negative, but is {r}")
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return _picked(x, np.array(list(choose(range(count), r))).reshape(-1, r)) if r else x[:0]


@method
def vander(x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None) -> Tensor:
    n = _known_shape(x, "vander", 1)[0] if n is None else n
    if x.ndim != 1 or n < 0:
        raise OperandError(f"vander: takes a vector and a count, not the shape {x.shape} and {n}")
    powers = [apply("full_like", x, 1, dtype=x._dtype)]
    for _ in range(n - 1):
        powers.append(powers[-1] * x)
    return apply("stack", powers if increasing else powers[::-1], axis=1)[:, :n]


@method
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    return apply("fill_diagonal_tensor", x, y, offset=offset, dim1=dim1, dim2=dim2)


fill_diagonal_tensor_ = in_place(fill_diagonal_tensor)


@method
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    return fill_diagonal_tensor(x, y, offset, axis1, axis2)


@method
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """Windows along `axis`, on a new last axis. It is a copy, where Paddle's is a view."""
    axis = as_axis(axis, x.ndim)
    length = _known_shape(x, "unfold")[axis]
    if not 0 <= size <= length or step < 1:
        raise OperandError(f"unfold: windows of {size} at steps of {step} do not fit {length} elements")
    return moveaxis(_picked(x, np.arange(0, length - size + 1, step)[:, None] + np.arange(size), axis), axis + 1, -1)


@method
def as_strided(
    x: Tensor, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None
) -> Tensor:
    """Of the elements of `x` in their order. `offset` is in bytes. It is a copy, where Paddle's is a view."""
    if len(shape) != len(stride) or offset % x.element_size():
        raise OperandError("as_strided: takes a stride for each size, and an offset of whole elements")
    positions = np.tensordot(np.array(stride, np.int64), np.indices(shape), 1) + offset // x.element_size()
    if positions.size and not 0 <= positions.min() <= positions.max() < np.prod(_known_shape(x, "as_strided")):
        raise OperandError(f"as_strided: the shape {list(shape)} at these strides reaches outside {x.shape}")
    return _picked(reshape(x, [-1]), positions)


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Any:
    first, second = np.triu_indices(_known_shape(x, "pdist", 2)[0], 1)
    return (_picked(x, first) - _picked(x, second)).norm(p, -1)


export_definitions(globals())
