"""Transposed convolution, from an ordinary one.

With stride s, the outputs that share a position modulo s depend on the input through a convolution of stride
1. One convolution computes all these phases as extra channels, and a transpose interleaves them.
"""

from oarlock.ir import Size, Value
from oarlock.ir.sizes import ceil_divide
from oarlock.primitives.broadcasting import reshaped
from oarlock.primitives.composites import narrow, permuted
from oarlock.primitives.movement import pad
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
    for axis in range(2):
        weight = _split_phases(weight, 2 * axis, strides[axis], dilations[axis])
    rows, _, columns, _, depth, width = weight.shape
    grouped = reshaped(weight, (rows, strides[0], columns, strides[1], groups, depth // groups, width))
    filters = reshaped(
        permuted(grouped, (0, 2, 5, 4, 1, 3, 6)),
        (rows, columns, depth // groups, groups * strides[0] * strides[1] * width),
    )
    high, wide = (ceil_divide(padding[axis] + size[axis], strides[axis]) for axis in range(2))
    phases = conv(
        x, filters, strides=(1, 1), dilations=(1, 1), padding=(rows - 1, columns - 1), size=(high, wide), groups=groups
    )
    batch = x.shape[0]
    interleaved = permuted(reshaped(phases, (batch, high, wide, groups, *strides, width)), (0, 1, 4, 2, 5, 3, 6))
    image = reshaped(interleaved, (batch, high * strides[0], wide * strides[1], groups * width))
    return narrow(narrow(image, 1, padding[0], size[0]), 2, padding[1], size[1])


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
