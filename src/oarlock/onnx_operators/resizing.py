"""Nearest, linear and cubic resizing, one axis at a time. Positions are worked out in float32, as in ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value, require_equal
from oarlock.ir.sizes import ceil_divide, maximum
from oarlock.ir.types import FLOAT32, INT64, is_float, replace_size
from oarlock.onnx_operators.shaping import distinct_axes, without_axis
from oarlock.onnx_operators.table import onnx_operator
from oarlock.operators.arguments import as_sizes, require_one_of
from oarlock.operators.nn.sampling import component, counting
from oarlock.operators.nn.scaled_sizes import fed_sizes
from oarlock.operators.tensor.arithmetic import as_float, widened

_MAPPINGS = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn")
_MAPPINGS_OF_CORNERS = ("align_corners", "asymmetric", "tf_crop_and_resize")
# With these, nearest resizing by a whole scale repeats each pixel.
_REPEATING = [("asymmetric", "floor")] + [(m, f"round_prefer_{r}") for m in _MAPPINGS[:3] for r in ("floor", "ceil")]
# A size times a scale with at most this denominator is exact in float32.
_PLAINEST = 64


@dataclass(frozen=True)
class _Axis:
    position: int
    old: Size
    new: Size
    scale: Value
    # The part of the axis that is kept, as shares of it.
    region: Sequence[Value]

    def sources(self, mapping: str) -> Value:
        """Where each output lies among the inputs."""
        places = p.converted(p.iota(length=self.new), FLOAT32)
        old, new = (p.as_value(size, FLOAT32) for size in (self.old, self.new))
        span, steps, is_lone = p.subtract(old, 1), p.maximum(p.subtract(new, 1), 1), p.equal(new, 1)
        if mapping == "asymmetric":
            return p.divide(places, self.scale)
        if mapping == "align_corners":
            return p.divide(p.multiply(places, span), steps)
        if mapping == "tf_crop_and_resize":
            start, end = self.region
            offsets = p.divide(p.multiply(p.multiply(places, p.subtract(end, start)), span), steps)
            middle = p.multiply(p.multiply(p.add(start, end), 0.5), span)
            return p.where(is_lone, middle, p.add(p.multiply(start, span), offsets))
        centres = p.divide(p.add(places, 0.5), self.scale)
        if mapping == "tf_half_pixel_for_nn":
            return centres
        if mapping == "half_pixel_symmetric":
            lost = p.subtract(1, p.divide(new, p.multiply(old, self.scale)))
            centres = p.add(p.multiply(p.multiply(old, 0.5), lost), centres)
        sources = p.subtract(centres, 0.5)
        return p.where(is_lone, 0, sources) if mapping == "pytorch_half_pixel" else sources

    def take(self, x: Value, places: Value) -> Value:
        return p.gather(x, p.clamp(p.converted(places, INT64), 0, self.old - 1), axis=self.position, wrap=False)

    def repeats(self) -> int | None:
        times = self.new // self.old
        is_whole = isinstance(times, int) and self.old * times == self.new
        return int(times) if is_whole and self.scale.data == times else None  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Filter:
    # The slope of the cubic kernel at a distance of one pixel, or None for the linear one.
    slope: float | None
    antialias: bool
    exclude_outside: bool

    def apply(self, x: Value, axis: _Axis, sources: Value) -> Value:
        radius: Size = 1 if self.slope is None else 2
        if self.antialias:
            radius = maximum(ceil_divide(radius * axis.old, maximum(axis.new, 1)), radius) + 1
        column = p.along_axis(sources, 0, 2)
        places = p.add(p.floor(column), p.subtract(counting(2 * radius, 1, 2, FLOAT32), radius - 1))
        distances = p.absolute(p.subtract(places, column))
        weights = self._weights(p.multiply(distances, p.minimum(axis.scale, 1)) if self.antialias else distances)
        if self.exclude_outside:
            weights = p.where(p.equal(places, p.clamp(places, 0, axis.old - 1)), weights, 0)
        if self.exclude_outside or self.antialias:
            weights = p.divide(weights, p.reduce(weights, kind="sum", axes=(1,)))
        weights = p.converted(weights, x.dtype)
        if self.antialias:
            spread = p.reshaped(weights, replace_size((1,) * x.rank, axis.position, *weights.shape))
            total = p.reduce(p.multiply(axis.take(x, places), spread), kind="sum", axes=(axis.position + 1,))
            return without_axis(total, axis.position + 1)
        terms = (
            p.multiply(
                axis.take(x, component(places, 1, tap)), p.along_axis(component(weights, 1, tap), axis.position, x.rank)
            )
            for tap in range(2 if self.slope is None else 4)
        )
        return reduce(p.add, terms)

    def _weights(self, distances: Value) -> Value:
        if (slope := self.slope) is None:
            return p.maximum(p.subtract(1, distances), 0)

        def polynomial(*coefficients: float) -> Value:
            first = p.constant(coefficients[0], FLOAT32)
            return reduce(lambda total, each: p.add(p.multiply(total, distances), each), coefficients[1:], first)

        far = p.where(p.less(distances, 2), polynomial(slope, -5 * slope, 8 * slope, -4 * slope), 0)
        return p.where(p.less_equal(distances, 1), polynomial(slope + 2, -slope - 3, 0, 1), far)


@onnx_operator("Resize")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    opset: int,
    antialias: int = 0,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    mapping = coordinate_transformation_mode
    if opset < 11:
        roi, scales, mapping, nearest_mode = None, roi, "asymmetric", "ceil_if_shrinking"
    require_one_of(mapping, _MAPPINGS + _MAPPINGS_OF_CORNERS, "coordinate_transformation_mode")
    require_one_of(mode, ("nearest", "linear", "cubic"), "mode")
    named, is_cropped = distinct_axes(axes or range(x.rank), x.rank), mapping == "tf_crop_and_resize"
    news, factors = _targets([x.shape[axis] for axis in named], scales, sizes, keep_aspect_ratio_policy)
    ends = p.reshaped(p.converted(roi, FLOAT32), (2, len(named))) if is_cropped and roi else None
    # Images are resized with their channels last, as the convolutions around them are.
    perm = p.CHANNELS_LAST if x.rank == 4 else tuple(range(x.rank))
    planned = []
    for number, (axis, new, factor) in enumerate(zip(named, news, factors, strict=True)):
        region = [component(component(ends, 1, number), 0, end) if ends else p.constant(end, FLOAT32) for end in (0, 1)]
        is_whole = all(bound.data == end for end, bound in enumerate(region))
        if not (new == x.shape[axis] and factor.data == 1 and is_whole):
            planned.append(_Axis(perm.index(axis), x.shape[axis], new, factor, region))
    result = p.permuted(x, perm)
    if mode == "nearest":
        result = _nearest(result, planned, mapping, nearest_mode)
    else:
        kernel = _Filter(cubic_coeff_a if mode == "cubic" else None, bool(antialias), bool(exclude_outside))
        result = widened(as_float(result))
        for each in reversed(planned):
            result = kernel.apply(result, each, each.sources(mapping))
        if not is_float(x.dtype):
            # ONNX Runtime truncates a linear blend of integers.
            rounded = result if mode == "linear" and not antialias else p.rint(result)
            result = p.clamp(rounded, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
        result = p.converted(result, x.dtype)
    for each in planned if is_cropped else ():
        sources = p.along_axis(each.sources(mapping), each.position, x.rank)
        result = p.where(p.equal(sources, p.clamp(sources, 0, each.old - 1)), result, extrapolation_value)
    return p.permuted(result, p.inverse_permutation(perm))


@onnx_operator("Upsample")
def upsample(x: Value, scales: Value | Sequence[float], *, mode: str = "nearest") -> Value:
    return resize(x, scales if isinstance(scales, Value) else p.constant(scales, FLOAT32), opset=10, mode=mode)


def _targets(
    olds: list[Size], scales: Value | None, sizes: Value | None, policy: str
) -> tuple[list[Size], list[Value]]:
    """The new size and the scale of each axis."""
    require_one_of(policy, ("stretch", "not_larger", "not_smaller"), "keep_aspect_ratio_policy")
    given = [value for value in (scales, sizes) if value and value.type.count != 0]
    rule = f"either the scales or the sizes must be given, for each of the {len(olds)} axes"
    if len(given) != 1 or given[0].rank != 1:
        raise OperandError(rule)
    require_equal(given[0].shape[0], len(olds), rule)
    if given[0] is scales:
        scales = p.reshaped(scales, (len(olds),))
        factors = [component(scales, 0, number) for number in range(len(olds))]
        if scales.data is None:
            return fed_sizes(olds, scales, FLOAT32), factors
        return list(map(_scaled, olds, factors)), factors
    news = as_sizes(p.reshaped(given[0], (len(olds),)), "sizes")
    factors = list(map(_ratio, news, olds))
    if policy == "stretch":
        return news, factors
    common = reduce(p.minimum if policy == "not_larger" else p.maximum, factors)
    rounded = p.add(p.multiply(p.converted(p.size_tensor(olds), FLOAT32), common), 0.5)
    return as_sizes(p.converted(rounded, INT64), "sizes"), [common] * len(olds)


def _scaled(old: Size, scale: Value) -> Size:
    assert scale.data is not None
    if (fraction := Fraction(float(scale.data))) <= 0:
        raise OperandError("the scales must be positive")
    if fraction.denominator <= _PLAINEST:
        return old * fraction.numerator // fraction.denominator
    return fed_sizes([old], scale, FLOAT32)[0]


def _ratio(new: Size, old: Size) -> Value:
    if old != 0 and isinstance(times := new // old, int) and old * times == new:
        return p.constant(times, FLOAT32)
    return p.divide(p.as_value(new, FLOAT32), old)


def _nearest(x: Value, axes: Sequence[_Axis], mapping: str, rounding: str) -> Value:
    repeats = {axis.position: times for axis in axes if (times := axis.repeats())}
    if len(repeats) == len(axes) and ((mapping, rounding) in _REPEATING or rounding == "ceil_if_shrinking"):
        return p.repeat_elements(x, [repeats.get(position, 1) for position in range(x.rank)])
    for axis in axes:
        sources = axis.sources(mapping)
        below = p.floor(sources)
        rest = p.subtract(sources, below)
        goes_up = {
            "round_prefer_floor": p.less(0.5, rest),
            "round_prefer_ceil": p.less_equal(0.5, rest),
            "floor": p.less(1, rest),
            "ceil": p.less(0, rest),
            "ceil_if_shrinking": p.bitwise_and(p.less(axis.scale, 1), p.less(0, rest)),
        }
        require_one_of(rounding, goes_up, "nearest_mode")
        x = axis.take(x, p.add(below, p.converted(goes_up[rounding], FLOAT32)))
    return x
