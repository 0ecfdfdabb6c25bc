"""Functions that join tensors, or cut one into pieces."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import into
from oarlock.paddle.tensor.integer_arguments import Int, axis_of, constants, integer, integers
from oarlock.paddle.tensor.reshaping import atleast_1d, atleast_2d, atleast_3d, reshape


def _pieces(x: Sequence[Tensor], function: str) -> Sequence[Tensor]:
    if not isinstance(x, list | tuple):
        raise ArgumentTypeError(f"{function} takes a list or a tuple of tensors, not {type(x).__name__}")
    for piece in x:
        if not isinstance(piece, Tensor):
            raise ArgumentTypeError(f"{function} joins tensors, but one piece is {type(piece).__name__}")
    return x


def concat(x: Sequence[Tensor], axis: Int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    result = apply("concat", _pieces(x, "concat"), integer(axis, "concat: 'axis'"))
    return into(out, result)


cat = concat


def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    result = apply("stack", _pieces(x, "stack"), axis=int(integer(axis, "stack: 'axis'")))
    return into(out, result)


def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    pieces = list(map(atleast_1d, x))
    return concat(pieces, int(any(piece.ndim > 1 for piece in pieces)))


def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat(list(map(atleast_2d, x)))


row_stack = vstack


def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat(list(map(atleast_3d, x)), 2)


def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat([reshape(piece, [-1, 1]) if piece.ndim < 2 else piece for piece in x], 1)


@method
def split(x: Tensor, num_or_sections: Int | Sequence[Int], axis: Int = 0, name: str | None = None) -> list[Tensor]:
    """A count must divide the size. Sections must add up to it, and one of them may be -1."""
    axis = integer(axis, "split: 'axis'")
    if isinstance(num_or_sections, list | tuple):
        return apply_all("split", x, integers(num_or_sections, "split: a section"), axis)
    return apply_all("split_with_num", x, axis, num=int(integer(num_or_sections, "split: the count")))


@method
def chunk(x: Tensor, chunks: int, axis: Int = 0, name: str | None = None) -> list[Tensor]:
    return split(x, chunks, axis)


@method
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    return apply_all("unbind", input, axis=axis_of(input, axis, "unbind: 'axis'"))


@method
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """`num` gives the size of the axis, where a program does not know it."""
    axis = axis_of(x, axis, "unstack: 'axis'")
    return apply_all("unstack", x, axis=axis, num=num or (max(x.shape[axis], 0) if x.ndim else 0))


@method
def tensor_split(
    x: Tensor, num_or_indices: int | Sequence[int], axis: int = 0, name: str | None = None
) -> list[Tensor]:
    """Cuts at the indices, or into a number of pieces whose sizes differ by at most 1."""
    axis = axis_of(x, axis, "tensor_split: 'axis'")
    if x.ndim == 0:
        raise OperandError("tensor_split needs rank 1 or more")
    cuts: list[Int]
    if isinstance(num_or_indices, list | tuple):
        cuts = list(constants(num_or_indices, "tensor_split: an index"))
    else:
        count = int(integer(num_or_indices, "tensor_split: the count"))
        if count < 1:
            raise OperandError(f"tensor_split: a tensor cannot be split into {count} pieces")
        size = apply("shape64", x)[axis] if x.shape[axis] == UNKNOWN else x.shape[axis]
        cuts = list(accumulate((size + (count - 1 - piece)) // count for piece in range(count - 1)))
    return [x[(slice(None),) * axis + (slice(*bounds),)] for bounds in pairwise([None, *cuts, None])]


@method
def hsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, int(x.ndim > 1))


@method
def vsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    if x.ndim < 2:
        raise OperandError(f"vsplit needs rank 2 or more, but the shape is {x.shape}")
    return tensor_split(x, num_or_indices, 0)


@method
def dsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, 2)


export_definitions(globals())
