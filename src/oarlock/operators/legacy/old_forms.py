"""Earlier forms of operators that PIR has, with other operands or another meaning."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, Size, Value, require, require_equal
from oarlock.ir.sizes import is_negative, is_zero, minimum, product
from oarlock.ir.types import FLOAT32, INT64, replace_size
from oarlock.operators.arguments import (
    ANY_SIGN,
    Int,
    Ints,
    Scalar,
    as_axes,
    as_floats,
    as_sizes,
    fed_floats,
    require_one_of,
)
from oarlock.operators.nn.classes import one_hot
from oarlock.operators.nn.images import channel_axis
from oarlock.operators.nn.quantization import abs_max, quantize_linear
from oarlock.operators.nn.resizing import blend, interpolate
from oarlock.operators.nn.scaled_sizes import as_meant, fed_sizes, scaled_size
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import as_float, widened
from oarlock.operators.tensor.creation import assign_value
from oarlock.operators.tensor.indexing import embedding, strided_slice, within
from oarlock.operators.tensor.padding import pad3d
from oarlock.operators.tensor.scattering import set_value_with_tensor

_BEFORE_ANY_START = -(2**31)
# Paddle's `quantize_linear` averages at this rate, whatever its attribute says.
_MOVING_RATE = 0.9


@operator()
def legacy_require_assigned(x: Value, assigned: Value, *, name: str) -> Value:
    """Stands before each use of a variable that only the body of a branch or a loop assigns."""
    if as_sizes(p.converted(assigned, INT64), f"whether {name} is assigned") == [0]:
        raise OperandError(f"{name!r} holds nothing, since the branch or loop that assigns it was skipped")
    return x


@operator()
def legacy_flatten(x: Value, *, axis: int = 1) -> Value:
    if not 0 <= axis <= x.rank:
        raise OperandError(f"axis {axis} is out of range for rank {x.rank}")
    return p.reshaped(x, (product(x.shape[:axis]), product(x.shape[axis:])) if x.rank else (1,))


def _without_last_axis(ids: Value) -> Value:
    require_equal(ids.shape[-1], 1, "the last size of the indices must be 1")
    return p.reshaped(ids, ids.shape[:-1])


@operator()
def legacy_embedding(x: Value, weight: Value, *, padding_idx: int = -1) -> Value:
    return embedding(_without_last_axis(x), weight, padding_idx=padding_idx)


@operator()
def legacy_one_hot(x: Value, num_classes: Int) -> Value:
    return one_hot(_without_last_axis(x), num_classes)


@operator()
def legacy_pad2d(
    x: Value, paddings: Ints, *, mode: str = "constant", pad_value: float = 0.0, data_format: str = "NCHW"
) -> Value:
    """`paddings` is top, bottom, left, right."""
    require_one_of(mode, ("constant", "reflect", "edge"), "mode")
    require_one_of(data_format, ("NCHW", "NHWC"), "data_format")
    amounts, depth = as_sizes(paddings, "paddings", ANY_SIGN), data_format.index("H")
    if x.rank != 4 or len(amounts) != 4:
        raise OperandError(f"pad2d takes rank 4 and 4 paddings, not {x.type} and {amounts}")
    padded = pad3d(
        p.reshaped(x, replace_size(x.shape, depth, 1, x.shape[depth])),
        [*amounts[2:], *amounts[:2], 0, 0],
        mode="replicate" if mode == "edge" else mode,
        pad_value=pad_value,
        data_format=data_format.replace("H", "DH"),
    )
    return p.reshaped(padded, replace_size(padded.shape, depth))


@operator()
def legacy_interp(
    x: Value,
    size: Ints = (),
    scale: Value | float = 0.0,
    *,
    interp_method: str,
    data_format: str = "NCHW",
    align_corners: bool = True,
    align_mode: int = 1,
) -> Value:
    """A scale only gives the size here: the step between samples is the ratio of the whole sizes."""
    return interpolate(
        x,
        _resized(x, size, scale, data_format),
        interp_method=interp_method,
        data_format=data_format,
        align_corners=align_corners,
        align_mode=align_mode,
    )


@operator()
def legacy_centred_interp(
    x: Value, size: Ints = (), scale: Value | Sequence[float] = (), *, interp_method: str, data_format: str = "NCHW"
) -> Value:
    """oneDNN's resizing: the centres of the pixels are aligned, by the ratio of the whole sizes."""
    axes = [axis for axis in range(1, x.rank) if axis != channel_axis(data_format, x.rank)]
    for axis, new in zip(axes, _resized(x, size, scale, data_format), strict=True):
        require(Condition(new, ">=", 1), "the resized image must not be empty")
        x = _centred(x, axis, new, interp_method == "nearest")
    return x


def _resized(x: Value, size: Ints, scale: Scalar | Sequence[float], data_format: str) -> list[Size]:
    """A positive scale comes before the size."""
    sizes = replace_size(x.shape, channel_axis(data_format, x.rank))[1:]
    if fed := fed_floats(scale):
        return fed_sizes(sizes, fed, FLOAT32, as_sizes(size, "size"))
    if factors := [factor for factor in as_floats(scale) if factor > 0]:
        factors *= len(sizes) if len(factors) == 1 else 1
        return [scaled_size(old, as_meant(factor)) for old, factor in zip(sizes, factors, strict=True)]
    return as_sizes(size, "size")


def _centred(x: Value, axis: int, new: Size, nearest: bool) -> Value:
    old = x.shape[axis]
    # In units of 1 / (2 * new) pixels, every position is whole.
    centres = p.multiply(p.add(p.multiply(p.iota(length=new), 2), 1), old)
    if nearest:
        return p.gather(x, p.floor_divide(centres, 2 * new), axis=axis, wrap=False)
    sources, wide = p.maximum(p.subtract(centres, new), 0), widened(as_float(x))
    below, rest = p.floor_divide(sources, 2 * new), p.remainder(sources, 2 * new)
    weight = p.along_axis(p.divide(p.converted(rest, wide.dtype), 2 * new), axis, x.rank)
    near, far = (p.gather(wide, p.minimum(p.add(below, side), old - 1), axis=axis, wrap=False) for side in (0, 1))
    return p.converted(blend(near, far, weight), x.dtype)


@operator()
def legacy_quantize_linear_training(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    in_accum: Value | None = None,
    in_state: Value | None = None,
    *,
    quant_axis: int = 0,
    bit_length: int = 8,
    qmin: int = -128,
    qmax: int = 127,
    round_type: int = 0,
    only_observer: bool = False,
) -> list[Value]:
    """It finds its own scale, and gives that too. For a whole tensor, the next count and sum of the average follow."""
    found = [abs_max(x, quant_axis)]
    if quant_axis < 0:
        if in_accum is None or in_state is None:
            raise OperandError("with 'is_test' False, the scale of a whole tensor needs 'InAccum' and 'InState'")
        state = p.add(p.multiply(in_state, _MOVING_RATE), 1)
        accum = p.add(p.multiply(in_accum, _MOVING_RATE), found[0])
        found = [p.divide(accum, state), state, accum]
    y = quantize_linear(
        x, found[0], quant_axis=quant_axis, qmax=qmax, round_type=round_type, only_observer=only_observer
    )
    return [y, *found]


def _python_ends(ends: Ints, steps: Ints) -> list[Size]:
    """To Paddle 2, an end of -1 going backward lies before the first element. It writes `[::-1]` so."""
    pairs = zip(as_sizes(ends, "ends", ANY_SIGN), as_sizes(steps, "steps", ANY_SIGN), strict=True)
    marked = [(end, is_negative(step) * is_zero(minimum(end, 0) + 1)) for end, step in pairs]
    return [end if mark == 0 else within(end, 2**62) + mark * (_BEFORE_ANY_START + 1) for end, mark in marked]


@operator()
def legacy_strided_slice(
    x: Value, starts: Ints, ends: Ints, strides: Ints, *, axes: Sequence[int], decrease_axis: Sequence[int] = ()
) -> Value:
    dropped = as_axes(decrease_axis, x.rank)
    firsts, lasts = as_sizes(starts, "starts", ANY_SIGN), _python_ends(ends, strides)
    for i, axis in enumerate(as_axes(axes, x.rank)):
        # Indexing with -1 is exported as the range from -1 to 0.
        if axis in dropped and (firsts[i], lasts[i]) == (-1, 0):
            lasts[i] = x.shape[axis]
    x = strided_slice(x, firsts, lasts, strides, axes=axes)
    for axis in dropped:
        require_equal(x.shape[axis], 1, "an index must lie inside its axis")
    return p.reshaped(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


@operator()
def legacy_set_value(
    x: Value,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    values: Value | Sequence[float],
    *,
    axes: Sequence[int],
    decrease_axes: Sequence[int] = (),
    none_axes: Sequence[int] = (),
    shape: Sequence[int] = (),
) -> Value:
    if not isinstance(values, Value):
        values = assign_value(shape=shape, dtype=x.dtype, values=values)
    ends = _python_ends(ends, steps)
    return set_value_with_tensor(
        x, values, starts, ends, steps, axes=axes, decrease_axes=decrease_axes, none_axes=none_axes
    )
