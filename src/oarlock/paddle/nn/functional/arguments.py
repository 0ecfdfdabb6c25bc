"""Reads the arguments that the functions of networks share."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = str | int | Sequence[int] | Sequence[Sequence[int]]

FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def require_choice(value: object, choices: Collection[object], name: str) -> None:
    if value not in choices:
        raise OperandError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def refuse(function: str, **options: object) -> None:
    """For options that are not supported unless they are off."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise UnsupportedError(f"{function}: {name}={value!r} is not supported")


def repeated(sizes: Any, count: int, name: str) -> list[Any]:
    """`count` entries, from a list of them or from one for all."""
    if not isinstance(sizes, list | tuple):
        return [sizes] * count
    if len(sizes) != count:
        raise OperandError(f"{name} must be one number or {count} of them, not {list(sizes)}")
    return list(sizes)


def is_channels_last(x: Tensor, data_format: str, count: int) -> bool:
    """Also checks that `x` has `count` axes of space."""
    require_choice(data_format, FORMATS[count], "data_format")
    if x.ndim != count + 2:
        raise OperandError(f"an input in {data_format} has rank {count + 2}, but its shape is {x.shape}")
    return data_format[-1] == "C"


def padding_pairs(padding: Padding, count: int, channels_last: bool) -> list[list[int]]:
    """What goes before and after each axis of space."""
    entries: list[Any] = list(padding) if isinstance(padding, list | tuple) else [padding] * count
    if all(isinstance(entry, Integral) for entry in entries):
        if len(entries) == count:
            return [[entry, entry] for entry in entries]
        if len(entries) == 2 * count:
            return [entries[2 * axis : 2 * axis + 2] for axis in range(count)]
    elif len(entries) == count + 2:
        pairs = [repeated(entry, 2, "padding") for entry in entries]
        if pairs.pop(-1 if channels_last else 1) == pairs.pop(0) == [0, 0]:
            return pairs
    raise OperandError(
        f"padding must be 'SAME', 'VALID', one number, {count} or {2 * count} numbers, or a pair for every axis with "
        f"zeros for the batch and the channels, not {padding!r}"
    )


def window_attrs(x: Tensor, stride: Sizes, padding: Padding, data_format: str, count: int) -> dict[str, Any]:
    """The attributes of a sliding window. One axis of space becomes the width of an image of one row."""
    channels_last = is_channels_last(x, data_format, count)
    if type(padding) is int:
        algorithm, paddings = "EXPLICIT", as_plane(padding, count, "padding", 0)
    elif isinstance(padding, str):
        algorithm, paddings = padding.upper(), as_plane(0, count, "padding", 0)
        require_choice(algorithm, ("SAME", "VALID"), "padding")
    else:
        pairs = [[0, 0]] * (2 - count) + padding_pairs(padding, count, channels_last)
        amounts = [amount for pair in pairs for amount in pair]
        algorithm, paddings = "EXPLICIT", amounts[::2] if amounts[::2] == amounts[1::2] else amounts
    return {
        "strides": as_plane(stride, count, "stride"),
        "paddings": paddings,
        "padding_algorithm": algorithm,
        "data_format": FORMATS[max(count, 2)][channels_last],
    }


def as_plane(sizes: Any, count: int, name: str, neutral: int = 1) -> list[Any]:
    """At least a height and a width."""
    return [neutral] * (2 - count) + repeated(sizes, count, name)


def apply_to_images(name: str, count: int, x: Tensor, *operands: Any, **attrs: Any) -> Tensor:
    if count > 1:
        return apply(name, x, *operands, **attrs)
    rows = [attrs["data_format"].index("H")]
    return apply("squeeze", apply(name, apply("unsqueeze", x, rows), *operands, **attrs), rows)


def size_of(x: Tensor, axis: int) -> Any:
    """An int, or a tensor of rank 0 where only the run can tell."""
    if (size := x.shape[axis]) != UNKNOWN:
        return size
    axis %= x.ndim
    return apply("slice", apply("shape64", x), [axis], [axis + 1], axes=[0], infer_flags=[1], decrease_axis=[0])
