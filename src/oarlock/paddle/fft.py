"""Fourier transforms. Each kind comes for one axis, for two, and for any number."""

from collections.abc import Callable, Sequence
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import complex_dtype, is_complex
from oarlock.operators.arguments import as_axis
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import DTypeLike, float_or
from oarlock.paddle.core.exports import export_definitions, renamed
from oarlock.paddle.core.promotion import floating
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.conventions import Axes, created, into, listed, narrowed, positive_axes, sizes_of
from oarlock.paddle.tensor.creation import arange
from oarlock.paddle.tensor.publishing import publish

_Ints = Sequence[int] | None
# From a tensor, its sizes if they are given, the axes, and the operator's other attributes.
_Transform = Callable[..., Tensor]


def _resized(x: Tensor, sizes: _Ints, axes: Sequence[int]) -> Tensor:
    """Cut, or padded with zeros."""
    for axis, size in zip(axes, sizes or (), strict=False):
        if (old := x.shape[axis]) < size:
            widths = [size - max(old, 0) if place == 2 * axis + 1 else 0 for place in range(2 * x.ndim)]
            x = apply("pad", x, 0.0, paddings=widths)
        if x.shape[axis] != size:
            x = narrowed(x, axis, 0, size)
    return x


def _whole(x: Tensor, sizes: _Ints, axes: list[int], **attrs: Any) -> Tensor:
    if is_complex(x._dtype):
        return apply("fft_c2c", _resized(x, sizes, axes), axes=axes, **attrs)
    return apply("fft_r2c", _resized(x, sizes, axes), axes=axes, onesided=False, **attrs)


def _to_half(x: Tensor, sizes: _Ints, axes: list[int], **attrs: Any) -> Tensor:
    if is_complex(x._dtype):
        raise ArgumentTypeError(f"a one-sided transform takes real numbers, not {x._dtype}")
    return apply("fft_r2c", _resized(x, sizes, axes), axes=axes, onesided=True, **attrs)


def _from_half(x: Tensor, sizes: _Ints, axes: list[int], **attrs: Any) -> Tensor:
    half = _resized(converted(x, complex_dtype(x._dtype)), sizes and [*sizes[:-1], sizes[-1] // 2 + 1], axes)
    return apply("fft_c2r", half, axes=axes, last_dim_size=sizes[-1] if sizes else 0, **attrs)


def _family(stem: str, transform: _Transform, forward: bool) -> list[Callable[..., Tensor]]:
    def along_any(
        x: Tensor,
        s: _Ints = None,
        axes: _Ints = None,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        if not all(isinstance(items, Sequence | None) for items in (s, axes)):
            raise OperandError(f"{stem}: the sizes and the axes are sequences, not {s!r} and {axes!r}")
        axes = range(-len(s) if s else -x.ndim, 0) if axes is None else axes
        if s is not None and (len(s) != len(axes) or not all(isinstance(size, int) and size > 0 for size in s)):
            raise OperandError(f"{stem}: needs a positive size for each of the axes {list(axes)}, not {list(s)}")
        if norm not in ("backward", "forward", "ortho"):
            raise OperandError(f"{stem}: norm must be 'backward', 'forward' or 'ortho', not {norm!r}")
        own = [as_axis(axis, x.ndim) for axis in axes]
        return into(out, transform(floating(x), s, own, normalization=norm, forward=forward))

    def along_two(
        x: Tensor,
        s: _Ints = None,
        axes: _Ints = (-2, -1),
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        if isinstance(axes, Sequence) and len(axes) != 2:
            raise OperandError(f"{stem}2: takes two axes, not {axes!r}")
        return along_any(x, s, axes, norm, out=out)

    def along_one(
        x: Tensor,
        n: int | None = None,
        axis: int | None = -1,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        return along_any(x, None if n is None else [n], [-1 if axis is None else axis], norm, out=out)

    return [renamed(along_one, stem), renamed(along_two, f"{stem}2"), renamed(along_any, f"{stem}n")]


fft, fft2, fftn = _family("fft", _whole, forward=True)
ifft, ifft2, ifftn = _family("ifft", _whole, forward=False)
rfft, rfft2, rfftn = _family("rfft", _to_half, forward=True)
ihfft, ihfft2, ihfftn = _family("ihfft", _to_half, forward=False)
hfft, hfft2, hfftn = _family("hfft", _from_half, forward=True)
irfft, irfft2, irfftn = _family("irfft", _from_half, forward=False)


def _frequencies(cycles: Tensor, n: int, d: float, dtype: DTypeLike | None, options: dict[str, Any]) -> Tensor:
    if n * d == 0:
        raise OperandError(f"frequencies need a length and a spacing other than 0, not {n} and {d}")
    return created(converted(cycles, float_or(dtype)) * (1 / (n * d)), **options)


def fftfreq(n: int, d: float = 1.0, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return _frequencies(ifftshift(arange(-(n // 2), (n + 1) // 2)), n, d, dtype, options)


def rfftfreq(n: int, d: float = 1.0, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return _frequencies(arange(n // 2 + 1), n, d, dtype, options)


def _rolled_by_half(x: Tensor, axes: Axes, rounding: int) -> Tensor:
    own, sizes = positive_axes(listed(axes), x.ndim), sizes_of(x)
    return apply("roll", x, [(sizes[axis] + rounding) // 2 for axis in own], axis=own)


def fftshift(x: Tensor, axes: Axes = None, name: str | None = None) -> Tensor:
    return _rolled_by_half(x, axes, 0)


def ifftshift(x: Tensor, axes: Axes = None, name: str | None = None) -> Tensor:
    return _rolled_by_half(x, axes, 1)


export_definitions(globals())
publish(globals())
