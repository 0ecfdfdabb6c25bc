"""Values of generated code. Python's operators on them emit instructions.

A number takes the type of the register that it meets, and a scalar spreads across the lanes of a vector.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from oarlock.codegen.emitter import Emitter
from oarlock.codegen.types import BFLOAT, BIT, F32, I32, I64, U16, Type


class Reg:
    __slots__ = ("emitter", "name", "offset", "type")

    def __init__(self, emitter: Emitter, type: Type, name: str, offset: int = 0) -> None:
        self.emitter = emitter
        self.type = type
        self.name = name
        # A constant still to be added to a scalar index. Held back, it ends up in an address's displacement.
        self.offset = offset

    def __bool__(self) -> bool:
        raise TypeError("a register has no value while compiling; use Function.when or select")

    def __str__(self) -> str:
        return f"{self.type.text} {self.operand if self.offset else self.name}"

    @property
    def operand(self) -> str:
        return self.emitter.pure(f"add i64 {self.name}, {self.offset}") if self.offset else self.name

    @property
    def is_constant(self) -> bool:
        return not self.name.startswith("%")

    def derive(self, instruction: str, type: Type | None = None) -> Reg:
        return Reg(self.emitter, type or self.type, self.emitter.pure(instruction))

    def like(self, number: float) -> Reg:
        return Reg(self.emitter, self.type, self.type.literal(number))

    def splat(self, lanes: int) -> Reg:
        if self.type.lanes == lanes:
            return self
        vector = self.type.vector(lanes)
        first = self.derive(f"insertelement {vector} poison, {self}, i32 0", vector)
        return first.derive(f"shufflevector {first}, {vector} poison, {I32.vector(lanes)} zeroinitializer")

    def to(self, element: Type) -> Reg:
        """Converts each lane. A float is truncated towards zero, and a bit says "not zero"."""
        old, new = self.type, element.vector(self.type.lanes)
        if element == BIT and old.element != BIT:
            return ~self.equals(0)
        if old.text == new.text:
            return Reg(self.emitter, new, self.operand)
        if old.is_float and not new.is_float:
            # Out of range, the result is some integer rather than LLVM's poison.
            wide = (I64 if new.bits == 64 else I32).vector(new.lanes)
            whole = self.derive(f"fptosi {self} to {wide}", wide)
            return whole.derive(f"freeze {whole}").to(element)
        if old.is_float:
            opcode = "fpext" if new.bits > old.bits else "fptrunc"
        elif new.is_float:
            opcode = "sitofp" if old.kind == "signed" else "uitofp"
        else:
            opcode = "trunc" if new.bits < old.bits else "sext" if old.kind == "signed" else "zext"
        return self.derive(f"{opcode} {self} to {new}", new)

    def in_order(self) -> Reg:
        """The same vector, but computed before any later `Pointer.load_in_order`."""
        pin = f'call {self.type} asm sideeffect "", "={self.emitter.architecture.vector_constraint},0"({self})'
        return Reg(self.emitter, self.type, self.emitter.impure(pin))

    def hidden(self) -> Reg:
        """The same mask, of which LLVM knows nothing."""
        word = Type("unsigned", self.type.lanes)
        bits = self.derive(f"bitcast {self} to {word}", word).to(I64)
        bits = bits.derive(f'call i64 asm "", "=r,0"({bits}) memory(none)').to(word)
        return bits.derive(f"bitcast {bits} to {self.type}", self.type)

    def bits_as(self, element: Type) -> Reg:
        new = element.vector(self.type.lanes)
        return self.derive(f"bitcast {self} to {new}", new)

    def recut(self, element: Type) -> Reg:
        """The same bits, as more or fewer lanes."""
        new = element.vector(self.type.lanes * self.type.bits // element.bits)
        return self.derive(f"bitcast {self} to {new}", new)

    def __add__(self, other: Operand) -> Reg:
        if self.type is I64 and isinstance(other, int):
            return Reg(self.emitter, I64, self.name, self.offset + other)
        if self.type is I64 and isinstance(other, Reg) and other.type is I64:
            return self.derive(f"add i64 {self.name}, {other.name}") + (self.offset + other.offset)
        return _arithmetic("add", self, other)

    def __mul__(self, other: Operand) -> Reg:
        if self.type is I64 and isinstance(other, int):
            return self if other == 1 else self.derive(f"mul i64 {self.name}, {other}") + self.offset * other
        return _arithmetic("mul", self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Operand) -> Reg:
        return self + -other if isinstance(other, int) else _arithmetic("sub", self, other)

    def __rsub__(self, other: float) -> Reg:
        return _arithmetic("sub", other, self)

    def __neg__(self) -> Reg:
        return self.derive(f"fneg {self}") if self.type.is_float else 0 - self

    def __truediv__(self, other: Operand) -> Reg:
        return _binary("fdiv", self, other)

    def __rtruediv__(self, other: float) -> Reg:
        return _binary("fdiv", other, self)

    def __floordiv__(self, other: Operand) -> Reg:
        """For a dividend that is not negative and a positive divisor."""
        return _binary("udiv", self, other)

    def __mod__(self, other: Operand) -> Reg:
        return _binary("urem", self, other)

    def __and__(self, other: Operand) -> Reg:
        return _binary("and", self, other)

    def __or__(self, other: Operand) -> Reg:
        return _binary("or", self, other)

    def __xor__(self, other: Operand) -> Reg:
        return _binary("xor", self, other)

    def __invert__(self) -> Reg:
        return self ^ -1

    def __lshift__(self, bits: int) -> Reg:
        return _binary("shl", self, bits)

    def __rshift__(self, bits: int) -> Reg:
        return _binary("ashr" if self.type.kind == "signed" else "lshr", self, bits)

    def __lt__(self, other: Operand) -> Reg:
        return _compare("lt", self, other)

    def __le__(self, other: Operand) -> Reg:
        return _compare("le", self, other)

    def __gt__(self, other: Operand) -> Reg:
        return _compare("gt", self, other)

    def __ge__(self, other: Operand) -> Reg:
        return _compare("ge", self, other)

    def equals(self, other: Operand) -> Reg:
        return _compare("eq", self, other)

    def within(self, end: Operand) -> Reg:
        """Whether an index is at least 0 and below `end`, in one unsigned comparison."""
        index, limit = unify(self, end)
        return index.derive(f"icmp ult {index}, {limit.operand}", BIT.vector(index.type.lanes))


Operand: TypeAlias = Reg | float
Index: TypeAlias = Reg | int


def unify(*operands: Operand) -> list[Reg]:
    widest = None
    for operand in operands:
        if isinstance(operand, Reg) and (widest is None or operand.type.lanes > widest.type.lanes):
            widest = operand
    assert widest is not None
    lanes = widest.type.lanes
    return [operand.splat(lanes) if isinstance(operand, Reg) else widest.like(operand) for operand in operands]


def select(condition: Reg, if_true: Operand, if_false: Operand) -> Reg:
    """Two plain numbers are taken as indices."""
    if not isinstance(if_true, Reg) and not isinstance(if_false, Reg):
        if_true = Reg(condition.emitter, I64, I64.literal(if_true))
    a, b = unify(if_true, if_false)
    lanes = max(condition.type.lanes, a.type.lanes)
    a, b = a.splat(lanes), b.splat(lanes)
    return a.derive(f"select {condition}, {a}, {b}")


def shuffle(a: Reg, b: Reg, order: Sequence[int]) -> Reg:
    """Picks lanes, counting those of `a` and then those of `b`."""
    lanes = f"{I32.vector(len(order))} <{', '.join(f'i32 {lane}' for lane in order)}>"
    return a.derive(f"shufflevector {a}, {b}, {lanes}", a.type.vector(len(order)))


def intrinsic(name: str, result: Type, arguments: Sequence[Reg]) -> Reg:
    """Calls one of LLVM's functions that has no side effect."""
    callee = f"{result.text} @llvm.{name}"
    arguments[0].emitter.declare(f"{callee}({', '.join([argument.type.text for argument in arguments])})")
    return arguments[0].derive(f"call {callee}({', '.join(map(str, arguments))})", result)


def lanewise(name: str, *operands: Operand) -> Reg:
    arguments = unify(*operands)
    return intrinsic(f"{name}.{arguments[0].type.suffix}", arguments[0].type, arguments)


def with_overflow(operation: str, a: Reg, b: Reg) -> tuple[Reg, Reg]:
    """A signed "add" or "mul", and whether it has overflowed."""
    pair = f"{{{a.type}, i1}}"
    callee = f"{pair} @llvm.s{operation}.with.overflow.{a.type.suffix}"
    a.emitter.declare(f"{callee}({a.type}, {a.type})")
    both = a.emitter.pure(f"call {callee}({a}, {b})")
    return a.derive(f"extractvalue {pair} {both}, 0"), a.derive(f"extractvalue {pair} {both}, 1", BIT)


def to_bfloat(value: Reg) -> Reg:
    """The bits of the rounded float32."""
    rounded = BFLOAT.vector(value.type.lanes)
    return value.derive(f"fptrunc {value} to {rounded}", rounded).bits_as(U16)


def from_bfloat(bits: Reg) -> Reg:
    return (bits.to(I32) << 16).bits_as(F32)


def any_lane(mask: Reg) -> Reg:
    return intrinsic(f"vector.reduce.or.{mask.type.suffix}", BIT, [mask])


def fma(a: Operand, b: Operand, c: Operand) -> Reg:
    """`a * b + c`, in one instruction where the target has it."""
    return lanewise("fmuladd", a, b, c)


def larger(a: Operand, b: Operand) -> Reg:
    """Gives `b` if either is NaN, which is what one x86 instruction does."""
    a, b = unify(a, b)
    return select(a > b, a, b)


def smaller(a: Operand, b: Operand) -> Reg:
    a, b = unify(a, b)
    return select(a < b, a, b)


def _arithmetic(opcode: str, a: Operand, b: Operand) -> Reg:
    """Each rounds by itself. Fused, `a * b - a * b` would not be 0, and its root could be NaN."""
    if not (isinstance(a, Reg) and isinstance(b, Reg) and a.type is b.type):
        a, b = unify(a, b)
    return _binary(f"f{opcode}" if a.type.is_float else opcode, a, b)


def _binary(opcode: str, a: Operand, b: Operand) -> Reg:
    if not (isinstance(a, Reg) and isinstance(b, Reg) and a.type is b.type):
        a, b = unify(a, b)
    return a.derive(f"{opcode} {a}, {b.operand}")


def _compare(relation: str, a: Operand, b: Operand) -> Reg:
    a, b = unify(a, b)
    sign = "" if relation == "eq" else "s" if a.type.kind == "signed" else "u"
    opcode = f"fcmp o{relation}" if a.type.is_float else f"icmp {sign}{relation}"
    return a.derive(f"{opcode} {a}, {b.operand}", BIT.vector(a.type.lanes))
