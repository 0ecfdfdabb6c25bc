"""Typed pointers: loads, stores and atomic operations."""

from __future__ import annotations

from dataclasses import dataclass

from oarlock.codegen.registers import Index, Operand, Reg, from_bfloat, intrinsic, select, to_bfloat
from oarlock.codegen.types import BFLOAT, BIT, BYTE, F32, HALF, POINTER, U16, Type


@dataclass(eq=False, slots=True)
class Pointer:
    """Adding to it counts in elements. With a vector of indices it becomes one address for each lane.

    Lanes that a mask turns off touch no memory, and load as zero.
    """

    address: Reg
    element: Type
    # Memory that does not change while the function runs, so that a load can be reused or repeated.
    read_only: bool = False
    # In bytes, where this very address is known to be a multiple of another size than the element's.
    alignment: int = 0

    def __add__(self, index: Index) -> Pointer:
        if isinstance(index, int):
            return self._step(f"i64 {index}", 0) if index else self
        return self._step(f"{index.type} {index.name}", index.type.lanes) + index.offset

    def __getitem__(self, index: Index) -> Reg:
        return (self + index).load()

    def __setitem__(self, index: Index, value: Operand) -> None:
        (self + index).store(self._register(value))

    def viewed_as(self, element: Type) -> Pointer:
        return Pointer(self.address, element, self.read_only)

    def read_as(self, element: Type) -> Pointer:
        """For a load of several elements as one wider element."""
        return Pointer(self.address, element, self.read_only, self._bytes)

    def or_else(self, valid: Reg, fallback: Pointer) -> Pointer:
        return Pointer(select(valid, self.address, fallback.address), self.element, self.read_only)

    def load(self, lanes: int = 0, mask: Reg | None = None) -> Reg:
        emitter, type = self.address.emitter, self._stored.vector(lanes)
        instruction = whole = f"load {type}, {self.address}, align {self.alignment or self._bytes}"
        if mask is None and not self.address.type.lanes:
            instruction += ", !invariant.load !{}" * self.read_only
        else:
            name = "gather" if self.address.type.lanes else "load"
            callee = f"{type} @llvm.masked.{name}.{type.suffix}.{self.address.type.suffix}"
            emitter.declare(f"{callee}({self.address.type}, {BIT.vector(lanes)}, {type})")
            instruction = f"call {callee}({self._aligned}, {self._mask(mask, lanes)}, {type} zeroinitializer)"
            if (is_full := self._test_for_all_lanes(mask)) is not None:
                name = emitter.one_of(str(is_full), whole, instruction, type.text)
                return self._for_computing(Reg(emitter, type, name))
        name = emitter.pure(instruction) if self.read_only else emitter.impure(instruction)
        return self._for_computing(Reg(emitter, type, name))

    def load_in_order(self, lanes: int = 0, mask: Reg | None = None) -> Reg:
        """LLVM would do all loads of a long block first, and then spill them. These it leaves where they are."""
        if mask is not None:
            return self.load(lanes, mask)
        emitter, type = self.address.emitter, self._stored.vector(lanes)
        name = emitter.impure(f"load volatile {type}, {self.address}, align {self.alignment or self._bytes}")
        return self._for_computing(Reg(emitter, type, name))

    def store(self, value: Reg, mask: Reg | None = None, tests_first: bool = False) -> None:
        """`tests_first` takes the plain instruction where the mask turns out to be full."""
        emitter = self.address.emitter
        value = self._for_storing(value)
        whole = f"store {value}, {self.address}, align {self.alignment or self._bytes}"
        if mask is None and not self.address.type.lanes:
            emitter.statement(whole)
            return
        type = value.type
        name = "scatter" if self.address.type.lanes else "store"
        callee = f"void @llvm.masked.{name}.{type.suffix}.{self.address.type.suffix}"
        emitter.declare(f"{callee}({type}, {self.address.type}, {BIT.vector(type.lanes)})")
        masked = f"call {callee}({value}, {self._aligned}, {self._mask(mask, type.lanes)})"
        if (is_full := self._test_for_all_lanes(mask, tests_first)) is not None:
            emitter.one_of(str(is_full), whole, masked)
        else:
            emitter.statement(masked)

    def prefetch(self, level: int) -> None:
        """Asks for the line to be brought into the first- or second-level cache. Any address is harmless."""
        self.address.emitter.declare("void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self.address.emitter.statement(f"call void @llvm.prefetch.p0({self.address}, i32 0, i32 {4 - level}, i32 1)")

    def acquire(self) -> Reg:
        return self._atomic(f"load atomic {self.element}, {self.address} acquire, align {self._bytes}")

    def release(self, value: Operand) -> None:
        instruction = f"store atomic {self._register(value)}, {self.address} release, align {self._bytes}"
        self.address.emitter.statement(instruction)

    def atomic_subtract(self, amount: Reg) -> None:
        self._atomic(f"atomicrmw sub {self.address}, {amount} acq_rel")

    def try_swap(self, expected: Operand, value: Operand) -> Reg:
        """Stores `value` if the word still holds `expected`, and says whether it did."""
        operands = f"{self._register(expected)}, {self._register(value)}"
        outcome = self._atomic(f"cmpxchg {self.address}, {operands} acq_rel acquire")
        return outcome.derive(f"extractvalue {{{self.element}, i1}} {outcome.name}, 1", BIT)

    @property
    def _stored(self) -> Type:
        return BYTE if self.element is BIT else U16 if self.element is BFLOAT else self.element

    @property
    def _bytes(self) -> int:
        return self._stored.bits // 8

    @property
    def _aligned(self) -> str:
        return f"{self.address.type} align {self._bytes} {self.address.name}"

    def _test_for_all_lanes(self, mask: Reg | None, always: bool = False) -> Reg | None:
        """Without masked access, LLVM branches on each lane. One test first spares most vectors that."""
        emitter = self.address.emitter
        is_worth_it = emitter.may_branch and (always or not emitter.architecture.has_masked_access)
        if mask is None or mask.is_constant or self.address.type.lanes or not is_worth_it:
            return None
        return intrinsic(f"vector.reduce.and.{mask.type.suffix}", BIT, [mask])

    def _for_computing(self, loaded: Reg) -> Reg:
        if self.element is HALF:
            return loaded.to(F32)
        if self.element is BFLOAT:
            return from_bfloat(loaded)
        return loaded.to(BIT) if self.element is BIT else loaded

    def _for_storing(self, value: Reg) -> Reg:
        if self.element is BFLOAT:
            return to_bfloat(value)
        return value.to(self._stored) if self.element in (BIT, HALF) else value

    def _step(self, index: str, lanes: int) -> Pointer:
        type = POINTER.vector(lanes or self.address.type.lanes)
        moved = self.address.derive(f"getelementptr {self._stored}, {self.address}, {index}", type)
        return Pointer(moved, self.element, self.read_only)

    def _register(self, value: Operand) -> Reg:
        if isinstance(value, Reg):
            return value
        return Reg(self.address.emitter, self.element, self.element.literal(value))

    def _atomic(self, instruction: str) -> Reg:
        return Reg(self.address.emitter, self.element, self.address.emitter.impure(instruction))

    @staticmethod
    def _mask(mask: Reg | None, lanes: int) -> str:
        return f"{BIT.vector(lanes)} splat (i1 1)" if mask is None else str(mask)
