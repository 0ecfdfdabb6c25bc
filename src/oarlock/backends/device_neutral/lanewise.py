"""The vector code of each elementwise primitive."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.backends.device_neutral.copies import copy
from oarlock.codegen import vector_math, wide_math
from oarlock.codegen.registers import Reg, from_bfloat, lanewise, larger, select, smaller, to_bfloat
from oarlock.codegen.types import F32, HALF, I32, I64, SCALARS
from oarlock.ir import DType, Node
from oarlock.ir.graph import Op
from oarlock.ir.types import BOOL, FLOAT32, is_integer

_Emitters = dict[Op, Callable[..., Reg]]

_ANY_DTYPE: _Emitters = {
    copy: lambda x: x,
    p.add: operator.add,
    p.subtract: operator.sub,
    p.multiply: operator.mul,
    p.divide: operator.truediv,
    p.maximum: vector_math.maximum,
    p.minimum: vector_math.minimum,
    p.negate: operator.neg,
    p.absolute: vector_math.absolute,
    p.sqrt: lambda x: lanewise("sqrt", x),
    p.equal: Reg.equals,
    p.less: operator.lt,
    p.less_equal: operator.le,
    p.bitwise_and: operator.and_,
    p.bitwise_or: operator.or_,
    p.bitwise_xor: operator.xor,
    p.bitwise_not: operator.invert,
    p.where: select,
}
_FLOAT32: _Emitters = {
    p.exp: vector_math.exp,
    p.log: vector_math.log,
    p.tanh: vector_math.tanh,
    p.erf: vector_math.erf,
    p.gelu: vector_math.gelu,
    p.sigmoid: vector_math.sigmoid,
    p.floor: vector_math.floor,
    p.rint: vector_math.rint,
    p.log1p: vector_math.log1p,
    p.expm1: vector_math.expm1,
    p.sin: wide_math.sin,
    p.cos: wide_math.cos,
    p.power: wide_math.power,
}
_INTEGER: _Emitters = {
    p.floor_divide: vector_math.floor_divide,
    p.remainder: lambda a, b: select(b.equals(0), 0, a - vector_math.floor_divide(a, b) * b),
}
_EMITTERS = _ANY_DTYPE | _FLOAT32 | _INTEGER


def lanewise_refusal(node: Node) -> str | None:
    dtype = (node.inputs or node.outputs)[-1].dtype
    if node.op is p.cast:
        # Through float32, it would be rounded twice.
        supported = (dtype.name, node.output.dtype.name) != ("float64", "float16")
    elif node.op in _FLOAT32 or node.op is p.quantize:
        supported = dtype == FLOAT32
    elif node.op in _INTEGER:
        supported = is_integer(dtype)
    else:
        supported = node.op in _ANY_DTYPE
    return None if supported else f"there is no kernel for {node.op.name} of {dtype}"


def emit_lanewise(node: Node, operands: Sequence[Reg]) -> Reg:
    if node.output.dtype == np.float16:
        result = operands[0].to(F32) if node.op is p.cast else _EMITTERS[node.op](*operands)
        return result.to(HALF).to(F32)
    if node.op is p.cast and node.output.dtype.name == "bfloat16":
        return from_bfloat(to_bfloat(operands[0]))
    if node.op is p.cast:
        return operands[0].to(SCALARS[node.output.dtype.name])
    if node.op is p.quantize:
        return _quantize(operands[0], **node.attrs)
    if node.op is p.add and node.output.dtype == BOOL:
        return operands[0] | operands[1]
    if node.op in (p.maximum, p.minimum):
        limit = node.inputs[1].data
        if limit is not None and not np.isnan(limit).any():
            # Only the other operand can be NaN, and then one instruction passes it on.
            return (larger if node.op is p.maximum else smaller)(operands[1], operands[0])
    return _EMITTERS[node.op](*operands)


def _quantize(x: Reg, low: int, high: int, ties: str, dtype: DType) -> Reg:
    clipped = smaller(larger(x, low), high)
    is_small = max(-low, high) < 2**22
    if ties == "away":
        return vector_math.add_half(clipped, low < 0).to(I32 if is_small else I64).to(SCALARS[dtype.name])
    if dtype != FLOAT32:
        return vector_math.round_to_low_bits(clipped).to(SCALARS[dtype.name])
    return vector_math.rint_small(clipped) if is_small else vector_math.rint(clipped)
