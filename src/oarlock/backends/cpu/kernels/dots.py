"""The arithmetic of one step of a product.

Each lane of a step takes a 32-bit word of weights: one float32, two bfloat16 or 16-bit integers, or four bytes. So
tiles, panels and blocks are the same for all, and count in words.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from oarlock.codegen.dot_products import (
    as_lone_byte,
    dot_bfloats,
    dot_bytes,
    dot_lone_bytes,
    dot_shorts,
    dot_shorts_at_once,
    dot_shorts_by_lane,
    dot_signed_bytes,
    dot_small_bytes,
)
from oarlock.codegen.registers import Reg, fma, shuffle
from oarlock.codegen.targets import Target
from oarlock.codegen.types import F32, I16, I32, SCALARS, Type
from oarlock.ir import Array, DType
from oarlock.ir.types import BYTES, INT8, INT16, INT32, is_integer

_SIGN_BITS = 0x80808080 - 2**32


@dataclass(frozen=True)
class Dot:
    # For the kernel's name.
    instruction: str
    sums: Type
    # From the inputs, the weights and the sums so far.
    multiply_add: Callable[[Reg, Reg, Reg], Reg]
    # How many terms of the sum a word holds, as what type, and the type that their inputs are read as together.
    terms: int = 1
    weights: DType | None = None
    inputs: Type | None = None
    # What is done once to each vector of inputs.
    prepare: Callable[[Reg], Reg] = lambda inputs: inputs
    # What that adds to each input.
    bias: int = 0
    spare_registers: int = 0
    # Whether a vector of weights holds the first term of every word, and then the second.
    in_planes: bool = False

    def by_lane(self, inputs: Reg, step: int, weights: Reg, total: Reg) -> Reg:
        """For NEON, which multiplies by any one lane of a register. The inputs are those of several steps."""
        if self.in_planes:
            return dot_shorts_by_lane(inputs, step, weights, total)
        return self.multiply_add(shuffle(inputs, inputs, [step] * total.type.lanes), weights, total)

    def words(self, matrices: Array) -> Array:
        """From [..., terms, columns] to [..., words, columns]."""
        *leading, depth, columns = matrices.shape
        converted = matrices.astype(self.weights, copy=False)
        words = np.empty((*leading, depth // self.terms, columns, self.terms), self.weights)
        for term in range(self.terms):
            words[..., term] = converted[..., term :: self.terms, :]
        return words.view(INT32)[..., 0]


@cache
def plain_dot(target: Target, dtype: DType) -> Dot:
    """One term at a time, which suits operands in any layout."""
    if not is_integer(dtype):
        return Dot("", F32, fma)
    if not target.architecture.adds_pairs_of_products:
        return Dot("", I32, lambda a, b, total: total + a * b.to(I32), prepare=lambda a: a.to(I32), spare_registers=1)
    return Dot("", I32, dot_lone_bytes, prepare=as_lone_byte, spare_registers=1)


@cache
def packed_dot(target: Target, is_small: bool, stored: DType) -> Dot | None:
    """Several terms at a time, for constant weights."""
    if stored.name == "bfloat16":
        return Dot("_dpbf16", F32, dot_bfloats, 2, stored, I32)
    if stored == INT16 and target.has_vnni:
        return Dot("_vnni", I32, dot_shorts_at_once, 2, INT16, I32)
    if stored == INT16:
        return Dot("_pmaddwd", I32, dot_shorts, 2, INT16, I32, spare_registers=1)
    if stored not in BYTES:
        return None
    if target.has_vnni:
        unsigned = Dot("_vnni", I32, dot_bytes, 4, INT8, I32)
        signed = replace(unsigned, prepare=lambda a: a ^ _SIGN_BITS, bias=128, spare_registers=1)
        return signed if stored == INT8 else unsigned
    if target.has_sdot:
        signed = Dot("_sdot", I32, dot_signed_bytes, 4, INT8, I32)
        unsigned = replace(signed, prepare=lambda a: a ^ _SIGN_BITS, bias=-128, spare_registers=1)
        return signed if stored == INT8 else unsigned
    if target.architecture.multiplies_by_lane:
        planes = Dot("_smlal", I32, dot_shorts, 2, INT16, I16, spare_registers=1, in_planes=True)
        return replace(planes, prepare=lambda a: a.recut(SCALARS[stored.name]).to(I16))
    return Dot("_pmaddubsw", I32, dot_small_bytes, 4, INT8, I32, spare_registers=2) if is_small else None
