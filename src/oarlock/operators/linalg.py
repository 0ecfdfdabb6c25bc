"""Matrix products."""

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value
from oarlock.ir.sizes import product
from oarlock.operators.operator import operator


@operator("matmul", "bmm")
def matmul(x: Value, y: Value, *, transpose_x: bool = False, transpose_y: bool = False) -> Value:
    if x.rank == 0 or y.rank == 0:
        raise OperandError(f"operands need at least one axis, but are {x.type} and {y.type}")
    left = p.reshaped(x, (1, *x.shape)) if x.rank == 1 else p.swap_axes(x, -1, -2) if transpose_x else x
    right = p.reshaped(y, (*y.shape, 1)) if y.rank == 1 else p.swap_axes(y, -1, -2) if transpose_y else y
    result = p.matmul(*p.align([left, right], ignored_axes=2))
    *batch, rows, columns = result.shape
    return p.reshaped(result, batch + [rows] * (x.rank > 1) + [columns] * (y.rank > 1))


@operator()
def legacy_matmul(
    x: Value, y: Value, *, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1.0
) -> Value:
    return p.multiply(matmul(x, y, transpose_x=transpose_x, transpose_y=transpose_y), alpha)


@operator()
def matmul_with_flatten(x: Value, y: Value, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Value:
    def as_matrix(value: Value, split: int) -> Value:
        return p.reshaped(value, (product(value.shape[:split]), product(value.shape[split:])))

    result = p.matmul(as_matrix(x, x_num_col_dims), as_matrix(y, y_num_col_dims))
    return p.reshaped(result, x.shape[:x_num_col_dims] + y.shape[y_num_col_dims:])
