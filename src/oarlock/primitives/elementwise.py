"""Primitives that compute each element from the elements at the same position."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oarlock.errors import OperandError, OperandTypeError
from oarlock.ir import Array, DType, Expr, Size, TensorType, Value, sizes
from oarlock.ir.types import BOOL, is_complex, is_float, is_inexact, is_integer, real_dtype
from oarlock.primitives.broadcasting import align, aligned_shape
from oarlock.primitives.primitive import Primitive, common_dtype
from oarlock.primitives.sources import constant, size_tensor


class Elementwise(Primitive):
    """Calling one broadcasts its operands, and gives numbers the dtype of the last tensor among them."""

    def __call__(self, *inputs: Value | float | Expr, **attrs: Any) -> Value:
        dtype = next((operand.dtype for operand in reversed(inputs) if isinstance(operand, Value)), None)
        if dtype is None:
            raise OperandError(f"{self.name} needs a tensor, but got {', '.join(map(str, inputs))}")
        return super().__call__(*align([as_value(operand, dtype) for operand in inputs]), **attrs)


def as_value(operand: Value | float | Expr, dtype: DType) -> Value:
    if isinstance(operand, Value):
        return operand
    return cast(size_tensor(operand), dtype=dtype) if isinstance(operand, Expr) else constant(operand, dtype)


_KINDS: dict[str, Callable[[DType], bool]] = {
    "any": lambda dtype: True,
    "numeric": lambda dtype: dtype != BOOL,
    "real": lambda dtype: not is_complex(dtype),
    "real and numeric": lambda dtype: dtype.kind not in "bc",
    "floating-point": is_float,
    "floating-point or complex": is_inexact,
    "integer or boolean": lambda dtype: is_integer(dtype) or dtype == BOOL,
}


def _define(
    name: str,
    kernel: Callable[..., Any],
    takes: str = "any",
    result: Callable[[DType], DType] | None = None,
    on_sizes: Callable[[Size, Size], Size] | None = None,
    decomposition: Callable[..., Value] | None = None,
) -> Elementwise:
    def type_rule(*operands: TensorType) -> TensorType:
        dtype = common_dtype(name, *operands)
        if not _KINDS[takes](dtype):
            raise OperandTypeError(f"{name}: operands must be {takes}, not {dtype}")
        return TensorType(result(dtype) if result else dtype, aligned_shape(*[operand.shape for operand in operands]))

    size_kernel = np.frompyfunc(on_sizes, 2, 1) if on_sizes else None
    return Elementwise(name, type_rule, kernel, decomposition, size_kernel)


def _in_float64(function: Callable[[Array], Any]) -> Callable[[Array], Array]:
    return lambda x: np.asarray(function(x.astype(np.complex128 if is_complex(x.dtype) else np.float64))).astype(
        x.dtype
    )


def _erf(x: Array) -> Array:
    return np.fromiter(map(math.erf, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _divide_sizes(a: Size, b: Size) -> Size:
    if not sizes.proved_at_least(b, 1):
        raise ArithmeticError("symbolic division needs a positive divisor")
    return a // b


add = _define("add", np.add, on_sizes=lambda a, b: a + b)
subtract = _define("subtract", np.subtract, "numeric", on_sizes=lambda a, b: a - b)
multiply = _define("multiply", np.multiply, on_sizes=lambda a, b: a * b)
divide = _define("divide", np.divide, "floating-point or complex")
floor_divide = _define("floor_divide", np.floor_divide, "real and numeric", on_sizes=_divide_sizes)
remainder = _define("remainder", np.remainder, "real and numeric", on_sizes=lambda a, b: a - _divide_sizes(a, b) * b)
maximum = _define("maximum", np.maximum, "real", on_sizes=sizes.maximum)
minimum = _define("minimum", np.minimum, "real", on_sizes=sizes.minimum)
power = _define("power", np.power, "numeric")

negate = _define("negate", np.negative, "numeric")
absolute = _define("absolute", np.abs, "numeric", real_dtype)
floor = _define("floor", np.floor, "floating-point")
sqrt = _define("sqrt", np.sqrt, "floating-point or complex")
exp = _define("exp", np.exp, "floating-point or complex")
log = _define("log", np.log, "floating-point or complex")
tanh = _define("tanh", np.tanh, "floating-point or complex")
erf = _define("erf", _in_float64(_erf), "floating-point")
sigmoid = _define(
    "sigmoid",
    _in_float64(lambda x: 1 / (1 + np.exp(-x))),
    "floating-point or complex",
    decomposition=lambda x: divide(1, add(exp(negate(x)), 1)),
)
gelu = _define(
    "gelu",
    _in_float64(lambda x: x / 2 * (1 + _erf(x / math.sqrt(2)))),
    "floating-point",
    decomposition=lambda x: multiply(multiply(x, 0.5), add(erf(multiply(x, math.sqrt(0.5))), 1)),
)

sin = _define("sin", np.sin, "floating-point or complex")
cos = _define("cos", np.cos, "floating-point or complex")
tan = _define("tan", np.tan, "floating-point or complex")
asin = _define("asin", np.arcsin, "floating-point or complex")
acos = _define("acos", np.arccos, "floating-point or complex")
next_after = _define("next_after", np.nextafter, "floating-point")
atan2 = _define("atan2", np.arctan2, "floating-point")
sinh = _define("sinh", np.sinh, "floating-point or complex")
asinh = _define("asinh", np.arcsinh, "floating-point or complex")
expm1 = _define("expm1", np.expm1, "floating-point or complex")
log1p = _define("log1p", np.log1p, "floating-point or complex")
# Ties go to the even neighbour.
rint = _define("rint", np.rint, "floating-point or complex")
# The identity, through which no gradient flows.
stop_gradient = _define("stop_gradient", lambda x: x, decomposition=lambda x: x)
# The first operand's value, whose gradient goes to the second. The two have one type.
straight_through = Primitive("straight_through", lambda value, x: value, lambda value, x: value, lambda value, x: value)
# Its `centre` is the mean of `x`, and its `factor` one over the deviation, along the axes where those have size 1. The
# gradient of `x` counts on that, and is far cheaper than one that passes through them.
standardize = _define(
    "standardize",
    lambda x, centre, factor, scale: (x - centre) * (factor * scale),
    "floating-point",
    decomposition=lambda x, centre, factor, scale: multiply(subtract(x, centre), multiply(factor, scale)),
)

equal = _define("equal", np.equal, result=lambda _: BOOL)
less = _define("less", np.less, result=lambda _: BOOL)
less_equal = _define("less_equal", np.less_equal, result=lambda _: BOOL)
bitwise_and = _define("bitwise_and", np.bitwise_and, "integer or boolean")
bitwise_or = _define("bitwise_or", np.bitwise_or, "integer or boolean")
bitwise_xor = _define("bitwise_xor", np.bitwise_xor, "integer or boolean")
shift_left = _define("shift_left", np.left_shift, "integer or boolean")
shift_right = _define("shift_right", np.right_shift, "integer or boolean")
bitwise_not = _define("bitwise_not", np.invert, "integer or boolean")


def _where_type(condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
    if condition.dtype != BOOL:
        raise OperandError(f"where: the condition must be boolean, not {condition.dtype}")
    return TensorType(common_dtype("where", x, y), aligned_shape(condition.shape, x.shape, y.shape))


def _where(condition: Array, x: Array, y: Array) -> Any:
    """Against a constant zero, as in most gradients, masking the bits is ten times faster than np.where's branches."""
    for kept, other, wanted in ((x, y, True), (y, x, False)):
        if kept.size > _SMALL and kept.itemsize <= 8 and other.size == 1 and not any(other.tobytes()):
            return np.multiply(kept.view(f"u{kept.itemsize}"), condition if wanted else ~condition).view(kept.dtype)
    return np.where(condition, x, y)


_SMALL = 256
where = Elementwise("where", _where_type, _where)


def _cast_type(x: TensorType, *, dtype: DType) -> TensorType:
    if is_complex(x.dtype) and dtype.kind not in "cb":
        raise OperandError(f"this takes real numbers, not {x.dtype}")
    return TensorType(dtype, x.shape)


# To an integer it truncates towards zero; to bool it tests for non-zero. It never drops an imaginary part.
cast = Elementwise(
    "cast",
    _cast_type,
    lambda x, *, dtype: x.astype(dtype),
    size_kernel=lambda x, *, dtype: x,
)
