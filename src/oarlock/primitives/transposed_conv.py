"""Transposed convolution, from an ordinary one.

With stride s, the outputs that share a position modulo s depend on the input through a convolution of stride
1. If all these phases have equally many taps, one convolution computes them as extra channels, and a transpose
interleaves them. Otherwise each has its own, since a filling of zero taps would turn an infinity nearby into NaN.
"""

import math
from collections.abc import Mapping, Sequence

from oarlock.ir import Size, Value
from oarlock.ir.sizes import ceil_divide
from oarlock.ir.types import replace_size, static_shape
from oarlock.primitives.broadcasting import reshaped
from oarlock.primitives.composites import full, narrow, permuted
from oarlock.primitives.movement import concat, pad
from oarlock.primitives.windows import Pair, conv


def conv_transpose(
    x: Value,
    weight: Value,
    *,
    strides: Pair,
    dilations: Pair,
    padding: tuple[Size, Size],
    size: tuple[Size, Size],
    groups: int,
) -> Value:
    """`x` is channels last, and `weight` is [rows, columns, input channels, output channels of a group]."""
    taps = weight.shape[:2]
    is_even = all(taps[axis] % strides[axis] == 0 and (dilations[axis] == 1 or taps[axis] == 1) for axis in range(2))
    # As extra channels, the phases of a depthwise filter would make it one that is not.
    is_depthwise = weight.shape[2:] == (groups, 1) and groups > 1
    together = (is_even and not is_depthwise) or static_shape(weight.shape) is None
    skipped = [_skipped(padding[axis], taps[axis], strides[axis], dilations[axis], together) for axis in range(2)]
    cut = [padding[axis] - skipped[axis] for axis in range(2)]
    high, wide = (ceil_divide(cut[axis] + size[axis], strides[axis]) for axis in range(2))
    phases = (_phases_together if together else _phases_apart)(
        x, weight, strides, dilations, skipped, (high, wide), groups
    )
    image = reshaped(phases, (x.shape[0], high * strides[0], wide * strides[1], groups * weight.shape[3]))
    return narrow(narrow(image, 1, cut[0], size[0]), 2, cut[1], size[1])


def _skipped(padding: Size, taps: Size, stride: int, dilation: int, together: bool) -> int:
    """How much of the padding is not computed in the first place. No phase's own padding may fall below 0."""
    if not (isinstance(padding, int) and isinstance(taps, int)) or padding < 0:
        return 0
    if together:
        return min(padding, (taps - 1) * dilation) // stride * stride
    return min(padding, *(along[-1] * dilation for along in _taps_by_phase(taps, stride, dilation, 0).values()))


def _phases_apart(
    x: Value,
    weight: Value,
    strides: Pair,
    dilations: Pair,
    skipped: Sequence[int],
    size: tuple[Size, Size],
    groups: int,
) -> Value:
    """[images, rows, their phases, columns, their phases, channels]"""
    *_, depth, width = weight.shape
    grouped = permuted(reshaped(weight, (*weight.shape[:2], groups, depth // groups, width)), (0, 1, 3, 2, 4))
    filters = reshaped(grouped, (*weight.shape[:2], depth // groups, groups * width))
    rows, columns = map(_taps_by_phase, static_shape(weight.shape[:2]) or (), strides, dilations, skipped)
    gaps = tuple(dilation // math.gcd(stride, dilation) for stride, dilation in zip(strides, dilations, strict=True))

    def phase(*taps: range) -> Value:
        own = filters
        for axis, along in enumerate(taps):
            own = narrow(own, axis, along[-1], len(along), -along.step)
        before = tuple(
            (along[-1] * dilations[axis] - skipped[axis]) // strides[axis] for axis, along in enumerate(taps)
        )
        image = conv(x, own, strides=(1, 1), dilations=gaps, padding=before, size=size, groups=groups)
        return reshaped(image, (x.shape[0], size[0], 1, size[1], 1, groups * width))

    lines = {
        row: _joined({column: phase(down, across) for column, across in columns.items()}, 4, strides[1])
        for row, down in rows.items()
    }
    return _joined(lines, 2, strides[0])


def _taps_by_phase(taps: int, stride: int, dilation: int, skipped: int) -> dict[int, range]:
    period = stride // math.gcd(stride, dilation)
    return {(first * dilation - skipped) % stride: range(first, taps, period) for first in range(min(period, taps))}


def _joined(phases: Mapping[int, Value], axis: int, stride: int) -> Value:
    """A phase that no tap reaches holds zeros."""
    starts = sorted(phases)
    ends = [*starts[1:], stride]
    pieces = [_pad_end(phases[start], axis, end - start - 1) for start, end in zip(starts, ends, strict=True)]
    if starts[0]:
        pieces.insert(0, full(replace_size(pieces[0].shape, axis, starts[0]), 0, pieces[0].dtype))
    return concat(*pieces, axis=axis) if len(pieces) > 1 else pieces[0]


def _phases_together(
    x: Value,
    weight: Value,
    strides: Pair,
    dilations: Pair,
    skipped: Sequence[int],
    size: tuple[Size, Size],
    groups: int,
) -> Value:
    for axis in range(2):
        weight = _split_phases(weight, 2 * axis, strides[axis], dilations[axis])
    rows, _, columns, _, depth, width = weight.shape
    grouped = reshaped(weight, (rows, strides[0], columns, strides[1], groups, depth // groups, width))
    filters = reshaped(
        permuted(grouped, (0, 2, 5, 4, 1, 3, 6)),
        (rows, columns, depth // groups, groups * strides[0] * strides[1] * width),
    )
    before = rows - 1 - skipped[0] // strides[0], columns - 1 - skipped[1] // strides[1]
    phases = conv(x, filters, strides=(1, 1), dilations=(1, 1), padding=before, size=size, groups=groups)
    return permuted(reshaped(phases, (x.shape[0], *size, groups, *strides, width)), (0, 1, 4, 2, 5, 3, 6))


def _split_phases(weight: Value, axis: int, stride: int, dilation: int) -> Value:
    """Turns one axis of taps into two: the taps of a phase, last first, and the phase."""
    head, taps, tail = weight.shape[:axis], weight.shape[axis], weight.shape[axis + 1 :]
    reach = (taps - 1) * dilation + 1
    steps = ceil_divide(reach, stride)
    spread = _pad_end(reshaped(weight, (*head, taps, 1, *tail)), axis + 1, dilation - 1)
    dense = narrow(reshaped(spread, (*head, taps * dilation, *tail)), axis, 0, reach)
    phased = reshaped(_pad_end(dense, axis, steps * stride - reach), (*head, steps, stride, *tail))
    return narrow(phased, axis, steps - 1, steps, -1)


def _pad_end(x: Value, axis: int, amount: Size) -> Value:
    after = tuple(amount if position == axis else 0 for position in range(x.rank))
    return pad(x, before=(0,) * x.rank, after=after, value=0) if amount != 0 else x
