"""A generated function: its parameters, variables, loops, branches and calls.

A loop is a Python `for` whose body runs once, while compiling, and emits the code of every iteration.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NewType

from oarlock.codegen.code import Code, Routine
from oarlock.codegen.emitter import Emitter
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Operand, Reg, smaller
from oarlock.codegen.targets.instruction_sets import Architecture
from oarlock.codegen.types import BIT, I32, I64, POINTER, Type

Label = NewType("Label", str)


class Variable:
    """A register that can be assigned in loops and branches."""

    def __init__(self, function: Function, initial: Reg) -> None:
        self._type = initial.type
        self._slot = function.allocate(initial.type).address
        self.value = initial

    @property
    def value(self) -> Reg:
        emitter, name = self._slot.emitter, self._slot.name
        if name not in emitter.variables:
            emitter.variables[name] = Reg(emitter, self._type, emitter.impure(f"load {self._type}, ptr {name}"))
        known: Reg = emitter.variables[name]
        return known

    @value.setter
    def value(self, new: Reg) -> None:
        emitter, name = self._slot.emitter, self._slot.name
        emitter.variables[name], emitter.owed_stores[name] = new, f"store {new}, ptr {name}"


class Function:
    def __init__(self, architecture: Architecture, parameters: Sequence[Type], result: Type | None = None) -> None:
        self.result = result
        self.emitter = Emitter(architecture)
        self.parameters = [Reg(self.emitter, type, f"%p{i}") for i, type in enumerate(parameters)]
        self._routines: dict[Routine, None] = {}
        self._exits: list[str] = []

    def code(self) -> Code:
        emitter, parameters = self.emitter, ", ".join(map(str, self.parameters))
        return Code(self.result, parameters, tuple(emitter.declarations), emitter.text(), tuple(self._routines))

    def constant(self, number: Operand, type: Type = I64) -> Reg:
        return number if isinstance(number, Reg) else Reg(self.emitter, type, type.literal(number))

    def lane_numbers(self, lanes: int) -> Reg:
        numbers = ", ".join(f"i64 {lane}" for lane in range(lanes))
        return Reg(self.emitter, I64.vector(lanes), f"<{numbers}>")

    def first_lanes(self, count: Index, lanes: int) -> Reg | None:
        """A mask that turns on the first `count` lanes, or None if that is known to be all of them."""
        if isinstance(count, Reg):
            return self.lane_numbers(lanes).to(I32) < smaller(count, lanes).to(I32)
        if count >= lanes:
            return None
        return Reg(self.emitter, BIT.vector(lanes), f"<{', '.join(f'i1 {int(i < count)}' for i in range(lanes))}>")

    def variable(self, initial: Operand) -> Variable:
        return Variable(self, self.constant(initial))

    def allocate(self, element: Type, count: int = 1) -> Pointer:
        """Space on the stack, which lasts until the function returns."""
        alignment = ", align 64" if count > 1 else ""
        with self.emitter.in_prologue():
            return Pointer(
                Reg(self.emitter, POINTER, self.emitter.impure(f"alloca {element}, i32 {count}{alignment}")), element
            )

    def range(self, start: Index, stop: Index, step: Index = 1, *, tight: bool = False) -> Iterator[Reg]:
        """Counts upwards. A loop that is known to run once, or never, leaves no branch behind.

        In a `tight` loop LLVM turns multiples of the counter into running pointers. The search for those took
        nearly half of all compile time, so the counters of other loops are hidden from it.
        """
        match start, stop, step:
            case int(first), int(limit), int(stride) if limit <= first + stride:
                yield from [self.constant(first)] if first < limit else []
                return
        counter = self.variable(start)
        head, end = self.emitter.fresh("loop"), self.emitter.fresh("end")
        if isinstance(start, int) and isinstance(stop, int) and start < stop:
            self.emitter.end_block(f"br label %{head}")
        else:
            self._branch(self.constant(start) < stop, head, end)
        self.emitter.start_block(head)
        with self._breakable(end):
            index = counter.value
            yield index
            following = index + step
            if not tight:
                following = following.derive(f'call i64 asm "", "=r,0"({following}) memory(none)')
            counter.value = following
            self._branch(following < stop, head, end)
        self.emitter.start_block(end)

    @contextmanager
    def forever(self) -> Iterator[None]:
        head, end = self.emitter.fresh("loop"), self.emitter.fresh("end")
        self.emitter.end_block(f"br label %{head}")
        self.emitter.start_block(head)
        with self._breakable(end):
            yield
        self.emitter.end_block(f"br label %{head}")
        self.emitter.start_block(end)

    def break_if(self, condition: Reg) -> None:
        rest = self.emitter.fresh("rest")
        self._branch(condition, self._exits[-1], rest)
        self.emitter.start_block(rest)

    @contextmanager
    def labelled(self) -> Iterator[Label]:
        """Gives the place after the `with`, which code inside it may `jump` to."""
        end = Label(self.emitter.fresh("end"))
        with self.emitter.scope():
            yield end
        self.emitter.end_block(f"br label %{end}")
        self.emitter.start_block(end)

    def jump(self, label: Label) -> None:
        self.emitter.end_block(f"br label %{label}")
        self.emitter.start_block(self.emitter.fresh("dead"))

    @contextmanager
    def when(self, condition: Reg) -> Iterator[None]:
        then, end = self.emitter.fresh("then"), self.emitter.fresh("end")
        self._branch(condition, then, end)
        self.emitter.start_block(then)
        with self.emitter.scope():
            yield
        self.emitter.end_block(f"br label %{end}")
        self.emitter.start_block(end)

    def either(self, condition: Reg) -> Iterator[bool]:
        """Yields True to emit the code for when `condition` holds, then False for when it does not."""
        then, otherwise, end = map(self.emitter.fresh, ("then", "else", "end"))
        self._branch(condition, then, otherwise)
        for label in (then, otherwise):
            self.emitter.start_block(label)
            with self.emitter.scope():
                yield label == then
            self.emitter.end_block(f"br label %{end}")
        self.emitter.start_block(end)

    def leave(self, value: Operand | None = None) -> None:
        """Returns. A function with a result must do so on every path."""
        returned = "void" if self.result is None or value is None else self.constant(value, self.result)
        self.emitter.end_block(f"ret {returned}")
        self.emitter.start_block(self.emitter.fresh("dead"))

    def symbol(self, name: str) -> Reg:
        """The address of a function of the same module."""
        return Reg(self.emitter, POINTER, f"@{name}")

    def routine(self, routine: Routine) -> Reg:
        """Its address. A module defines it with the first function that calls it."""
        self._routines[routine] = None
        return self.symbol(routine.name)

    def call(self, callee: Reg, *arguments: Operand) -> None:
        self.emitter.statement(f"call void {callee.name}({self._arguments(arguments)})")

    def call_for(self, result: Type, callee: Reg, *arguments: Operand) -> Reg:
        name = self.emitter.impure(f"call {result} {callee.name}({self._arguments(arguments)})")
        return Reg(self.emitter, result, name)

    def pause(self) -> None:
        """Tells the core that this is a spin loop."""
        name, arguments = self.emitter.architecture.pause
        self._call_intrinsic(name, *(self.constant(argument, I32) for argument in arguments))

    @contextmanager
    def own_float_mode(self) -> Iterator[None]:
        """Makes results independent of the thread's settings, which come back at the end.

        Denormal numbers cost about a hundred cycles each, and lanes that are masked off may divide by zero.
        """
        control = self.emitter.architecture.float_control
        if control.through_memory:
            old, new = self.allocate(I32), self.allocate(I32)
            self._call_intrinsic(control.read, old.address)
            new[0] = control.own_mode
            saved, changed = old.address, new.address
        else:
            self.emitter.declare(f"i64 @llvm.{control.read}()")
            saved, changed = self.call_for(I64, self.symbol(f"llvm.{control.read}")), self.constant(control.own_mode)
        self._call_intrinsic(control.write, changed)
        yield
        self._call_intrinsic(control.write, saved)

    def _call_intrinsic(self, name: str, *arguments: Reg) -> None:
        self.emitter.declare(f"void @llvm.{name}({', '.join(argument.type.text for argument in arguments)})")
        self.call(self.symbol(f"llvm.{name}"), *arguments)

    def _arguments(self, arguments: Sequence[Operand]) -> str:
        return ", ".join(str(self.constant(argument)) for argument in arguments)

    def _branch(self, condition: Reg, if_true: str, if_false: str) -> None:
        self.emitter.end_block(f"br {condition}, label %{if_true}, label %{if_false}")

    @contextmanager
    def _breakable(self, end: str) -> Iterator[None]:
        self._exits.append(end)
        with self.emitter.scope():
            yield
        self._exits.pop()
