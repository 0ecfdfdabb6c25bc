"""Linear systems and the factors of matrices, from NumPy's LAPACK. The matrices lie on the last two axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock.errors import MatrixError, OperandTypeError, OutOfRangeError
from oarlock.ir import Array, DType, Shape, Size, TensorType, Value, require_equal
from oarlock.ir.sizes import minimum, product
from oarlock.ir.types import FLOAT32, FLOAT64, INT64, complex_dtype, real_dtype
from oarlock.primitives.broadcasting import aligned_shape, reshaped
from oarlock.primitives.composites import narrow
from oarlock.primitives.primitive import Primitive, common_dtype


def _matrices(name: str, x: TensorType, square: bool = True) -> TensorType:
    if x.rank < 2 or real_dtype(x.dtype) not in (FLOAT32, FLOAT64):
        raise OperandTypeError(f"{name}: takes matrices of float32, float64 or complex numbers, not {x}")
    if square:
        require_equal(x.shape[-2], x.shape[-1], f"{name}: the matrices must be square")
    return x


def _reporting(name: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arrays: Array, **attrs: Any) -> Any:
        try:
            return kernel(*arrays, **attrs)
        except np.linalg.LinAlgError as error:
            raise MatrixError(f"{name}: {str(error).lower()}") from None

    return run


def _solve_type(a: TensorType, b: TensorType) -> TensorType:
    _matrices("solve", a), _matrices("solve", b, square=False)
    require_equal(a.shape[-1], b.shape[-2], "solve: both sides must have the same number of rows")
    return TensorType(common_dtype("solve", a, b), (*aligned_shape(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))


# The X of A X = B. Both have one rank, and batch axes of size 1 stretch.
solve = Primitive("solve", _solve_type, _reporting("solve", np.linalg.solve))
# The lower factor, from the lower triangle.
cholesky = Primitive("cholesky", lambda x: _matrices("cholesky", x), _reporting("cholesky", np.linalg.cholesky))
determinant = Primitive("determinant", lambda x: _matrices("det", x).with_shape(x.shape[:-2]), np.linalg.det)


class Factorization(Primitive):
    """A primitive has one result, so the factors of each matrix lie end to end on the last axis, in one dtype."""

    def __init__(
        self,
        name: str,
        shapes: Callable[..., Sequence[Shape]],
        factorize: Callable[..., Sequence[Array]],
        square: bool = False,
        result: Callable[[DType], DType] = lambda dtype: dtype,
    ) -> None:
        def type_rule(x: TensorType, **attrs: Any) -> TensorType:
            length = sum(map(product, self._shapes(_matrices(name, x, square).shape, attrs)))
            return TensorType(result(x.dtype), (*x.shape[:-2], length))

        def kernel(x: Array, **attrs: Any) -> Array:
            batch = x.shape[:-2]
            rows = [np.reshape(f, (*batch, math.prod(np.shape(f)[len(batch) :]))) for f in factorize(x, **attrs)]
            return np.concatenate(rows, -1).astype(result(x.dtype), copy=False)

        self._shapes_from_sizes = shapes
        super().__init__(name, type_rule, _reporting(name, kernel))

    def factors(self, x: Value, **attrs: Any) -> list[Value]:
        return self.split(self(x, **attrs), x, **attrs)

    def split(self, packed: Value, x: Value, **attrs: Any) -> list[Value]:
        """The factors of `x`, or their gradients."""
        pieces = []
        start: Size = 0
        for shape in self._shapes(x.shape, attrs):
            pieces.append(reshaped(narrow(packed, packed.rank - 1, start, product(shape)), (*x.shape[:-2], *shape)))
            start += product(shape)
        return pieces

    def _shapes(self, shape: Shape, attrs: dict[str, Any]) -> Sequence[Shape]:
        return self._shapes_from_sizes(*shape[-2:], minimum(*shape[-2:]), **attrs)


def _eliminate(x: Array) -> tuple[Array, Array]:
    """NumPy does not offer LAPACK's LU. This picks the same pivots."""
    *batch, rows, columns = x.shape
    work = x.reshape(math.prod(batch), rows, columns).astype(np.promote_types(x.dtype, FLOAT64))
    each, pivots = np.arange(len(work)), np.empty((len(work), min(rows, columns)), INT64)
    for step in range(min(rows, columns)):
        # Each step finishes one column and one row, so that the work is in matrix products.
        column, rest = work[:, step:, step], slice(step + 1, None)
        column -= (work[:, step:, :step] @ work[:, :step, step, None])[..., 0]
        best = pivots[:, step] = step + (abs(column.real) + abs(column.imag)).argmax(-1)
        work[each, step], work[each, best] = work[each, best], work[each, step]
        work[:, step, rest] -= (work[:, step, None, :step] @ work[:, :step, rest])[:, 0]
        column[:, 1:] /= np.where(column[:, :1] == 0, 1, column[:, :1])
    return work.reshape(x.shape), pivots.reshape(*batch, min(rows, columns))


def _singular_shapes(m: Size, n: Size, k: Size, *, vectors: str) -> list[Shape]:
    return [(k,)] if vectors == "none" else [(m, m), (k,), (n, n)] if vectors == "full" else [(m, k), (k,), (k, n)]


def _singular(x: Array, *, vectors: str) -> Sequence[Array]:
    return [np.linalg.svd(x, compute_uv=False)] if vectors == "none" else np.linalg.svd(x, vectors == "full")


# L below the diagonal with U, and the row that each step swaps with its own.
lu = Factorization("lu", lambda m, n, k: [(m, n), (k,)], _eliminate)
qr = Factorization(
    "qr",
    lambda m, n, k, *, complete: [(m, m), (m, n)] if complete else [(m, k), (k, n)],
    lambda x, *, complete: np.linalg.qr(x, "complete" if complete else "reduced"),
)
# U, the singular values and the adjoint of V. `vectors` is "thin", "full", or "none" for the values alone.
svd = Factorization("svd", _singular_shapes, _singular)
# The eigenvalues, and the eigenvectors as columns. `eigh` reads one triangle of a Hermitian matrix.
eig = Factorization("eig", lambda m, n, k: [(n,), (n, n)], np.linalg.eig, square=True, result=complex_dtype)
eigh = Factorization(
    "eigh",
    lambda m, n, k, *, upper: [(n,), (n, n)],
    lambda x, *, upper: np.linalg.eigh(x, "U" if upper else "L"),
    square=True,
)
# The determinant's sign, and the logarithm of its size.
slogdet = Factorization("slogdet", lambda m, n, k: [(), ()], np.linalg.slogdet, square=True)


def _swapped_order(pivots: Array, *, rows: int) -> Array:
    *batch, steps = pivots.shape
    if steps > rows or (outside := pivots[(pivots < 0) | (pivots >= rows)]).size:
        raise OutOfRangeError.describe(rows if steps > rows else outside[0], rows)
    order = np.tile(np.arange(rows, dtype=np.int64), (math.prod(batch), 1))
    each = np.arange(len(order))
    for step, other in enumerate(pivots.reshape(len(order), steps).T):
        order[each, step], order[each, other] = order[each, other], order[each, step]
    return order.reshape(*batch, rows)


# Which row stands in each place after the swaps of `lu`.
swapped_order = Primitive(
    "swapped_order", lambda pivots, *, rows: TensorType(INT64, (*pivots.shape[:-1], rows)), _swapped_order
)
