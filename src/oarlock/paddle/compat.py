"""Functions with PyTorch's arguments and results, where Paddle's of the same names have others."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from oarlock.errors import OperandError
from oarlock.paddle import tensor
from oarlock.paddle.core.dispatch import apply_all
from oarlock.paddle.core.exports import renamed
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.publishing import publish

__all__ = ["equal", "max", "median", "min", "nanmedian", "slogdet", "sort", "split", "unique"]


class Chosen(NamedTuple):
    values: Tensor
    indices: Tensor


class Determinant(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def _chosen(input: Tensor, indices: Tensor, dim: int, keepdim: bool = True) -> Chosen:
    values = input.take_along_axis(indices, dim, broadcast=False) if input.ndim else input.clone()
    return Chosen(values, indices) if keepdim else Chosen(values.squeeze(dim), indices.squeeze(dim))


def _extreme(name: str) -> Callable[..., Any]:
    def extreme(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
        """Of all elements, along an axis, or of two tensors."""
        if other is not None or isinstance(dim, Tensor):
            return getattr(input, f"{name}imum")(dim if other is None else other)
        if dim is None:
            return getattr(input, f"a{name}")()
        return _chosen(input, getattr(input, f"arg{name}")(dim, keepdim=True), dim, keepdim)

    return renamed(extreme, name)


def _lower_median(name: str) -> Callable[..., Any]:
    def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        found = getattr(input, name)(dim, keepdim, "min")
        return found if dim is None else Chosen(*found)

    return renamed(median, name)


min, max = map(_extreme, ("min", "max"))
median, nanmedian = map(_lower_median, ("median", "nanmedian"))


def sort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Chosen:
    return _chosen(input, input.argsort(dim, descending, stable), dim)


def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """One number is the size of each piece but the last."""
    sizes, length = split_size_or_sections, tensor.shape[dim]
    if isinstance(sizes, int):
        if sizes < 1 or length < 0:
            raise OperandError(f"split: needs a positive size and a known length, not {sizes} and {length}")
        whole, rest = divmod(length, sizes)
        sizes = [sizes] * whole + [rest] * (rest > 0 or not whole)
    return tuple(tensor.split(list(sizes), dim))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The result is always sorted, which `sorted=False` only leaves open."""
    return input.unique(return_inverse=return_inverse, return_counts=return_counts, axis=dim)


def equal(input: Tensor, other: Tensor) -> bool:
    return input.shape == other.shape and bool(tensor.logic.equal(input, other).all())


def slogdet(x: Tensor) -> Determinant:
    return Determinant(*apply_all("slogdet_v2", x))


publish(globals())
