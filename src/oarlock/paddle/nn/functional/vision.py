"""Resizing, sampling and rearranging images."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import (
    FORMATS,
    Sizes,
    apply_to_images,
    as_plane,
    is_channels_last,
    refuse,
    repeated,
    require_choice,
    size_of,
)
from oarlock.paddle.nn.functional.pooling import adaptive_mean

NewSize: TypeAlias = int | Tensor | Sequence[int | Tensor] | None
Scale: TypeAlias = float | Tensor | Sequence[float] | None

# The numbers of axes of space that each mode takes.
_MODES = {"nearest": (1, 2, 3), "area": (1, 2, 3), "linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,)}


def interpolate(
    x: Tensor,
    size: NewSize = None,
    scale_factor: Scale = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    refuse("interpolate", antialias=antialias)
    mode, count = mode.lower(), x.ndim - 2
    require_choice(mode, _MODES, "interpolate: mode")
    require_choice(align_mode, (0, 1), "interpolate: align_mode")
    if count not in _MODES[mode]:
        raise OperandError(f"interpolate: mode {mode!r} does not take the shape {x.shape}")
    if (size is None) == (scale_factor is None):
        raise OperandError("interpolate takes exactly one of size and scale_factor")
    if align_corners and mode in ("nearest", "area"):
        raise OperandError(f"interpolate: mode {mode!r} cannot align corners")
    data_format = (data_format or FORMATS[count][0]).upper().replace("NCW", "NCL").replace("NWC", "NLC")
    channels_last = is_channels_last(x, data_format, count)
    if size is None and (recompute_scale_factor or mode == "area"):
        size = _scaled(x.shape[1:-1] if channels_last else x.shape[2:], scale_factor)
    if mode == "area":
        return adaptive_mean(count, x, size.tolist() if isinstance(size, Tensor) else size, data_format)  # type: ignore[arg-type]
    method = "bilinear" if mode == "linear" else mode
    operands, attrs = _target(size, scale_factor, count)
    attrs.update(interp_method=method, align_corners=align_corners, align_mode=align_mode)
    # Paddle's kernel knows only the formats of images, for volumes too.
    return apply_to_images(f"{method}_interp", count, x, *operands, data_format=FORMATS[2][channels_last], **attrs)


def _scaled(extents: Sequence[int], scale_factor: Scale) -> list[int]:
    if UNKNOWN in extents:
        raise UnsupportedError("interpolate: mode 'area' and recompute_scale_factor need known sizes, or `size`")
    factors = repeated(
        scale_factor.tolist() if isinstance(scale_factor, Tensor) else scale_factor, len(extents), "scale_factor"
    )
    return [int(extent * factor) for extent, factor in zip(extents, factors, strict=True)]


def _target(size: NewSize, scale_factor: Scale, count: int) -> tuple[list[Any], dict[str, Any]]:
    """The operands and attributes that tell the operator the new size."""
    if isinstance(size, Tensor) and count > 1 and size.size != 1:
        return [size, None, None], {}
    if size is not None:
        sizes = as_plane(size, count, "size")
        if any(isinstance(one, Tensor) for one in sizes):
            return [None, sizes, None], {}
        return [None, None, None], dict(zip(("out_d", "out_h", "out_w")[-len(sizes) :], map(int, sizes), strict=True))
    if isinstance(scale_factor, Tensor) and count > 1:
        return [None, None, scale_factor], {}
    factors = [float(factor) for factor in as_plane(scale_factor, count, "scale_factor")]
    if min(factors) <= 0:
        raise OperandError(f"interpolate: scale_factor must be positive, not {scale_factor}")
    return [None, None, None], {"scale": factors}


def upsample(
    x: Tensor,
    size: NewSize = None,
    scale_factor: Scale = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)


def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    require_choice(mode, ("bilinear", "nearest"), "grid_sample: mode")
    require_choice(padding_mode, ("zeros", "border", "reflection"), "grid_sample: padding_mode")
    return apply("grid_sample", x, grid, mode=mode, padding_mode=padding_mode, align_corners=align_corners)


def affine_grid(
    theta: Tensor, out_shape: Tensor | Sequence[int | Tensor], align_corners: bool = True, name: str | None = None
) -> Tensor:
    return apply("affine_grid", theta, out_shape, align_corners=align_corners)


def pixel_shuffle(x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    is_channels_last(x, data_format, 2)
    return apply("pixel_shuffle", x, upscale_factor=upscale_factor, data_format=data_format)


def pixel_unshuffle(x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    channels_last, side = is_channels_last(x, data_format, 2), downscale_factor
    height, width, channels = (size_of(x, data_format.index(axis)) for axis in "HWC")
    space = [height // side, side, width // side, side]
    if channels_last:
        blocks = apply("transpose", apply("reshape", x, [0, *space, channels]), perm=[0, 1, 3, 5, 2, 4])
        return apply("flatten", blocks, start_axis=3, stop_axis=5)
    blocks = apply("transpose", apply("reshape", x, [0, channels, *space]), perm=[0, 1, 3, 5, 2, 4])
    return apply("flatten", blocks, start_axis=1, stop_axis=3)


def channel_shuffle(x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    axis = 3 if is_channels_last(x, data_format, 2) else 1
    shape, perm = [size_of(x, other) for other in range(4)], list(range(5))
    shape[axis : axis + 1], perm[axis : axis + 2] = (groups, shape[axis] // groups), (axis + 1, axis)
    swapped = apply("transpose", apply("reshape", x, shape), perm=perm)
    return apply("flatten", swapped, start_axis=axis, stop_axis=axis + 1)


def unfold(
    x: Tensor,
    kernel_sizes: Sizes,
    strides: Sizes = 1,
    paddings: Sizes = 0,
    dilations: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """Four paddings are top, left, bottom and right."""
    return apply("unfold", x, **_patch_attrs(kernel_sizes, strides, paddings, dilations))


def fold(
    x: Tensor,
    output_sizes: Sizes,
    kernel_sizes: Sizes,
    strides: Sizes = 1,
    paddings: Sizes = 0,
    dilations: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    attrs = _patch_attrs(kernel_sizes, strides, paddings, dilations)
    return apply("fold", x, output_sizes=repeated(output_sizes, 2, "output_sizes"), **attrs)


def _patch_attrs(kernel_sizes: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes) -> dict[str, Sizes]:
    is_four = not isinstance(paddings, int) and len(paddings) == 4
    return {
        "kernel_sizes": repeated(kernel_sizes, 2, "kernel_sizes"),
        "strides": repeated(strides, 2, "strides"),
        "paddings": paddings if is_four else 2 * repeated(paddings, 2, "paddings"),
        "dilations": repeated(dilations, 2, "dilations"),
    }


export_definitions(globals())
