"""The types of registers: scalars, and vectors of them."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Type:
    kind: Literal["float", "bfloat", "signed", "unsigned", "pointer"]
    bits: int
    # 0 for a scalar.
    lanes: int = 0

    def __str__(self) -> str:
        return self.text

    @cached_property
    def text(self) -> str:
        if self.lanes:
            return f"<{self.lanes} x {self.element}>"
        if self.is_float:
            return {16: "half", 32: "float", 64: "double"}[self.bits]
        return {"pointer": "ptr", "bfloat": "bfloat"}.get(self.kind, f"i{self.bits}")

    @cached_property
    def suffix(self) -> str:
        """How the type is spelled in the name of an intrinsic."""
        scalar = "p0" if self.kind == "pointer" else f"{'f' if self.is_float else 'i'}{self.bits}"
        return f"v{self.lanes}{scalar}" if self.lanes else scalar

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @cached_property
    def element(self) -> Type:
        return self.vector(0)

    def vector(self, lanes: int) -> Type:
        return _shared(self.kind, self.bits, lanes)

    def literal(self, number: float) -> str:
        if self.lanes:
            return f"splat ({self.element} {self.element.literal(number)})"
        if self.kind == "pointer":
            return "null"
        if not self.is_float:
            return str(int(number))
        # LLVM wants the bits of a double that the type holds exactly.
        exact = float(np.float32(number)) if self.bits == 32 else number
        return "0x" + struct.pack(">d", exact).hex()


_shared = cache(Type)

BIT = _shared("unsigned", 1, 0)
BYTE = _shared("unsigned", 8, 0)
I16 = _shared("signed", 16, 0)
U16 = _shared("unsigned", 16, 0)
I32 = _shared("signed", 32, 0)
I64 = _shared("signed", 64, 0)
# For storage only: these are loaded as float32.
HALF = _shared("float", 16, 0)
BFLOAT = _shared("bfloat", 16, 0)
F32 = _shared("float", 32, 0)
F64 = _shared("float", 64, 0)
POINTER = _shared("pointer", 64, 0)

# The element types that kernels know, by NumPy's names.
SCALARS = {
    "bool": BIT,
    "uint8": BYTE,
    "int8": _shared("signed", 8, 0),
    "int16": I16,
    "int32": I32,
    "int64": I64,
    "float16": HALF,
    "float32": F32,
    "float64": F64,
}
# Those that memory may hold.
STORED = SCALARS | {"bfloat16": BFLOAT}
