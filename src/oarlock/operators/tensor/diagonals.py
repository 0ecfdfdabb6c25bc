"""Operators that read a diagonal, or make a matrix of one."""

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value, require_equal
from oarlock.ir.sizes import maximum, minimum
from oarlock.operators.arguments import as_axes
from oarlock.operators.operator import operator
from oarlock.primitives.matrices import diagonal_numbers


def _order_with_last(first: int, second: int, rank: int) -> list[int]:
    pair = as_axes([first, second], rank)
    if rank < 2 or pair[0] == pair[1]:
        raise OperandError(f"a diagonal needs two different axes, not {first} and {second} of rank {rank}")
    return [axis for axis in range(rank) if axis not in pair] + pair


@operator()
def diagonal(x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """The diagonal becomes the last axis."""
    x = p.permuted(x, _order_with_last(axis1, axis2, x.rank))
    *batch, rows, columns = x.shape
    down, right = max(-offset, 0), max(offset, 0)
    count = maximum(minimum(rows - down, columns - right), 0)
    places = p.add(p.multiply(p.iota(length=count), columns + 1), down * columns + right)
    return p.gather(p.reshaped(x, (*batch, rows * columns)), places, axis=len(batch), wrap=False)


@operator()
def trace(x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    line = diagonal(x, offset=offset, axis1=axis1, axis2=axis2)
    return p.reshaped(p.reduce(line, kind="sum", axes=(line.rank - 1,)), line.shape[:-1])


@operator()
def fill_diagonal_tensor(x: Value, y: Value, *, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    places = diagonal(p.reshaped(p.iota(length=x.type.count), x.shape), offset=offset, axis1=dim1, axis2=dim2)
    if y.rank != places.rank:
        raise OperandError(f"the diagonal has the shape {list(places.shape)}, not {list(y.shape)}")
    for size, given in zip(places.shape, y.shape, strict=True):
        require_equal(size, given, "the values must have the shape of the diagonal")
    return p.reshaped(p.scatter(p.reshaped(x, (x.type.count,)), places, y, axis=0, wrap=False, kind="set"), x.shape)


def _on_diagonal(x: Value, offset: int, padding: float) -> Value:
    nothing = (0,) * (x.rank - 1)
    row = p.pad(x, before=(*nothing, max(offset, 0)), after=(*nothing, max(-offset, 0)), value=0)
    size = row.shape[-1]
    return p.where(p.equal(diagonal_numbers(size, size), offset), p.reshaped(row, (*x.shape[:-1], 1, size)), padding)


@operator()
def diag(x: Value, *, offset: int = 0, padding_value: float = 0.0) -> Value:
    if x.rank > 2:
        raise OperandError(f"diag: takes a vector or a matrix, not {x.type}")
    if x.rank == 2:
        return diagonal(x, offset=offset)
    return _on_diagonal(p.reshaped(x, (x.type.count,)), offset, padding_value)


@operator()
def diag_embed(input: Value, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Value:
    order = _order_with_last(dim1, dim2, input.rank + 1)
    return p.permuted(_on_diagonal(input, offset, 0), p.inverse_permutation(order))
