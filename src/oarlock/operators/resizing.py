"""Nearest, linear and cubic resizing of signals, images and volumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, Size, Value, require
from oarlock.ir.sizes import maximum
from oarlock.ir.types import FLOAT32, INT64
from oarlock.operators.arguments import Ints, as_floats, as_sizes, require_one_of
from oarlock.operators.images import from_channels_last, to_channels_last
from oarlock.operators.operator import operator

# A scale is read as the nearest fraction with at most this denominator, so that 0.7 times 10 is 7.
_SCALE_DENOMINATOR = 10_000
# The slope of the cubic kernel at a distance of one pixel.
_CUBIC_SLOPE = -0.75
_METHODS_BY_RANK = {3: ("linear",), 4: ("nearest", "bilinear", "bicubic"), 5: ("nearest", "trilinear")}


@dataclass
class _Axis:
    position: int
    old: Size
    new: Size
    scale: float | None
    # How much all the axes change, together.
    change: Size
    is_of_image: bool

    def step(self, align_corners: bool) -> Value:
        """How far the source position moves for each output, in float32 as Paddle computes it."""
        if align_corners:
            return p.divide(p.as_value(self.old - 1, FLOAT32), p.maximum(p.as_value(self.new - 1, FLOAT32), 1))
        if self.scale:
            # Whatever the scale, Paddle copies an image that keeps its size.
            step = p.where(p.equal(p.size_tensor(self.change), 0), 1, p.constant(1 / self.scale, FLOAT32))
        else:
            step = p.divide(p.as_value(self.old, FLOAT32), self.new)
        # In an image, a lone output is the first pixel, not the middle of the axis.
        return p.where(p.equal(p.size_tensor(self.new), 1), 0, step) if self.is_of_image else step

    def outputs(self) -> Value:
        return p.converted(p.iota(length=self.new), FLOAT32)

    def take(self, x: Value, indices: Value) -> Value:
        return p.gather(x, p.minimum(indices, self.old - 1), axis=self.position, wrap=False)


@operator("nearest_interp", "linear_interp", "bilinear_interp", "trilinear_interp", "bicubic_interp")
def interpolate(
    x: Value,
    out_size: Ints | None = None,
    size_tensor: Ints | None = None,
    scale_tensor: Value | None = None,
    *,
    interp_method: str,
    data_format: str = "NCHW",
    out_d: int = -1,
    out_h: int = -1,
    out_w: int = -1,
    scale: Sequence[float] | float = (),
    align_corners: bool = True,
    align_mode: int = 1,
) -> Value:
    if x.rank not in _METHODS_BY_RANK:
        raise OperandError(f"the input must have rank 3, 4 or 5, but is {x.type}")
    require_one_of(interp_method, _METHODS_BY_RANK[x.rank], "interp_method")
    x = to_channels_last(x, data_format, x.rank)
    scales = [] if size_tensor else as_floats(scale_tensor or scale, "scale")
    axes = _plan_axes(x, size_tensor or out_size, [s for s in scales if s > 0], (out_d, out_h, out_w)[2 - x.rank :])
    if interp_method == "nearest":
        return from_channels_last(_nearest(x, axes, align_corners), data_format)
    for axis in reversed(axes):
        if interp_method == "bicubic":
            x = _cubic(x, axis, align_corners)
        else:
            x = _linear(x, axis, align_corners, half_pixel=align_mode == 0 and not align_corners)
    return from_channels_last(x, data_format)


def scaled_sizes(sizes: Sequence[Size], scales: Sequence[float]) -> list[Size]:
    fractions = [Fraction(scale).limit_denominator(_SCALE_DENOMINATOR) for scale in scales]
    return [old * f.numerator // f.denominator for old, f in zip(sizes, fractions, strict=True)]


def _plan_axes(x: Value, asked: Ints | None, scales: list[float], fixed: Sequence[Size]) -> list[_Axis]:
    sizes = x.shape[1:-1]
    if len(scales) not in (0, 1, len(sizes)):
        raise OperandError(f"the scale must be one number, or one for each of the {len(sizes)} axes, not {scales}")
    scales = scales * len(sizes) if len(scales) == 1 else scales
    if asked:
        fixed = as_sizes(asked, "size")
    elif scales:
        fixed = scaled_sizes(sizes, scales)
    if len(fixed) != len(sizes):
        raise OperandError(f"the size must have a number for each of the {len(sizes)} axes, not {list(fixed)}")
    for size in fixed:
        require(Condition(size, ">=", 1), "the resized image must not be empty")
    change = sum(maximum(new - old, old - new) for old, new in zip(sizes, fixed, strict=True))
    return [
        _Axis(i + 1, sizes[i], fixed[i], scales[i] if scales else None, change, x.rank == 4) for i in range(len(sizes))
    ]


def _nearest(x: Value, axes: Sequence[_Axis], align_corners: bool) -> Value:
    repeats = [axis.new // axis.old for axis in axes]
    # Only for a power of two is Paddle's float32 step exact, and its result a plain repetition.
    if not align_corners and all(
        isinstance(times, int)
        and times.bit_count() == 1
        and axis.old * times == axis.new
        and axis.scale in (None, times)
        for axis, times in zip(axes, repeats, strict=True)
    ):
        return p.repeat_elements(x, (1, *repeats, 1))
    for axis in axes:
        source = p.multiply(axis.outputs(), axis.step(align_corners))
        x = axis.take(x, p.converted(p.add(source, 0.5) if align_corners else source, INT64))
    return x


def _linear(x: Value, axis: _Axis, align_corners: bool, half_pixel: bool) -> Value:
    if half_pixel:
        centres = p.multiply(p.add(axis.outputs(), 0.5), axis.step(align_corners))
        source = p.maximum(p.subtract(centres, 0.5), 0)
    else:
        source = p.multiply(axis.outputs(), axis.step(align_corners))
    below = p.converted(source, INT64)
    weight = p.along_axis(p.converted(p.subtract(source, p.converted(below, FLOAT32)), x.dtype), axis.position, x.rank)
    near, far = axis.take(x, below), axis.take(x, p.add(below, 1))
    return p.add(p.multiply(near, p.subtract(1, weight)), p.multiply(far, weight))


def _cubic(x: Value, axis: _Axis, align_corners: bool) -> Value:
    half = 0 if align_corners else 0.5
    source = p.subtract(p.multiply(p.add(axis.outputs(), half), axis.step(align_corners)), half)
    below = p.floor(source)
    terms = []
    for offset in (-1, 0, 1, 2):
        distance = p.absolute(p.subtract(p.converted(p.subtract(source, below), x.dtype), offset))
        near = offset in (0, 1)
        powers = (_CUBIC_SLOPE + 2, -_CUBIC_SLOPE - 3, 0, 1) if near else [_CUBIC_SLOPE * n for n in (1, -5, 8, -4)]
        weight = p.zeros_like(distance)
        for coefficient in powers:
            weight = p.add(p.multiply(weight, distance), coefficient)
        pixels = axis.take(x, p.maximum(p.add(p.converted(below, INT64), offset), 0))
        terms.append(p.multiply(pixels, p.along_axis(weight, axis.position, 4)))
    return reduce(p.add, terms)
