"""A kernel while it is generated: its arguments, its tasks, and the addresses that it computes.

A kernel is a function of (arguments, first task, last task). Whatever depends on the input's size or on the
weights is an argument, so layers of the same structure share their code.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial

import numpy as np

from oarlock.backends.cpu.arithmetic import emit_atom
from oarlock.backends.cpu.fusion import Group
from oarlock.backends.cpu.storage import Buffer, Storage
from oarlock.backends.cpu.views import counter, is_counter, through_views, viewed
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.module import Module
from oarlock.codegen.registers import Index, Reg, larger, smaller
from oarlock.codegen.targets import Target
from oarlock.codegen.types import F32, F64, I64, POINTER, SCALARS, Type
from oarlock.ir import Array, Expr, Size, Symbol, Value
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import Monomial, from_terms, minimum, product, stride_of, symbols_of, terms_of

Bindings = Mapping[Symbol, Index]


class Status(Enum):
    """The arguments with which a kernel reports a fault: where to, and which step it is."""

    ADDRESS = auto()
    STEP = auto()


@dataclass(frozen=True)
class Launch:
    function: str
    arguments: list[Buffer | Status | Size]
    tasks: Size
    # A rough cost, which decides how many threads are worth waking.
    cycles: Size
    flops: Size

    @property
    def buffers(self) -> list[Buffer]:
        return [argument for argument in self.arguments if isinstance(argument, Buffer)]

    @property
    def sizes(self) -> list[Size]:
        return [size for size in (*self.arguments, self.tasks, self.cycles) if isinstance(size, Expr)]


@dataclass
class Lanes:
    """Where a vector sits: the counters' values for its first lane, and the one that advances along it."""

    bindings: Bindings
    symbol: Symbol
    width: int
    mask: Reg | None = None

    def within(self, bindings: Bindings) -> Lanes:
        """The same lanes, inside further loops."""
        return Lanes({**bindings, **self.bindings}, self.symbol, self.width, self.mask)


class Kernel:
    def __init__(self, target: Target, storage: Storage, group: Group) -> None:
        self.target = target
        self.storage = storage
        self.group = group
        self.f = Function(target, [POINTER, I64, I64])
        # What the kernel's author says of it.
        self.name = "kernel"
        self.cycles: Size = 0
        self.flops: Size = 0
        self._tasks: Size = 0
        self._arguments: dict[Buffer | Status | Size, Reg] = {}
        self._scalars: dict[Value, int] = {}
        self._scalar_table = Buffer("weights", 0)
        self._stride_of = cache(stride_of)
        self._split_sizes: dict[Size, dict[Monomial, Size]] = {}

    def finish(self, module: Module) -> Launch:
        table = np.array([np.asarray(value.data).item() for value in self._scalars], np.float32)
        self._scalar_table.where = self.storage.weights.add(table).where
        # No task runs for an empty result, so kernels may assume that there is at least one element.
        has_work = product(minimum(size, 1) for size in self.group.root.output.shape)
        name = module.define_once(self.name, self.f)
        return Launch(name, list(self._arguments), self._tasks * has_work, self.cycles, self.flops)

    def tasks(self, *counts: Size) -> Iterator[list[Index]]:
        """The kernel's outer loop, over a grid of independent tasks. Neighbours tend to run on one thread."""
        self._tasks = product(counts)
        number = counter("task", self._tasks)
        for task in self.f.range(self.f.parameters[1], self.f.parameters[2]):
            yield [self.index(position, {number: task}) for position in unflatten_index(number.size, counts)]

    def chunk(self, number: Index, length: Size, total: Size) -> tuple[Index, Index]:
        """The start and the end of one of the chunks that cover `total`."""
        if length == total:
            return 0, self.index(total)
        start = number * self.index(length)
        return start, smaller(self.f.constant(start + self.index(length)), self.index(total))

    def argument(self, source: Buffer | Status | Size) -> Reg:
        if source not in self._arguments:
            is_address = isinstance(source, Buffer) or source is Status.ADDRESS
            frame = Pointer(self.f.parameters[0], POINTER if is_address else I64, read_only=True)
            with self.f.emitter.in_prologue():
                self._arguments[source] = frame[len(self._arguments)]
        return self._arguments[source]

    def index(self, size: Size, bindings: Bindings | None = None) -> Index:
        """Computes an expression over counters. Its parts that hold no counter arrive as arguments."""
        total: Index = 0
        for monomial, factor in self._by_counters(size).items():
            term: Index = self.argument(factor) if isinstance(factor, Expr) else factor
            for atom in monomial:
                known = bindings or {}
                term = term * emit_atom(self.f, atom, known, partial(self.index, bindings=known), self._reciprocal)
            total = total + term
        return total

    def pointer(self, buffer: Buffer, element: Type) -> Pointer:
        written = buffer is self.storage.placement(self.group.root.output).buffer
        return Pointer(self.argument(buffer), element, read_only=not written)

    def table(self, array: Array) -> Pointer:
        """Adds an array to the weights."""
        return self.pointer(self.storage.weights.add(array), SCALARS[array.dtype.name])

    def scalar(self, constant: Value) -> Reg:
        """A float32 constant of one element. All of a kernel's share a table, and so one register."""
        return self.pointer(self._scalar_table, F32)[self._scalars.setdefault(constant, len(self._scalars))]

    def memory(self, value: Value) -> Pointer:
        """The buffer behind a stored value, or behind a view of one."""
        return self.pointer(self.storage.placement(viewed(value)).buffer, SCALARS[value.dtype.name])

    def offset(self, value: Value, index: Sequence[Size]) -> Size:
        """Where an element lies in `memory(value)`."""
        source, position = through_views(value, tuple(index))
        return self.storage.placement(source).address(position)

    def load(self, memory: Pointer, offset: Size, at: Lanes) -> Reg:
        """A scalar where all lanes would read the same element."""
        if self.lane_stride(offset, at) == 0:
            return memory[self.index(offset, at.bindings)]
        return self._lane_addresses(memory, offset, at).load(at.width, at.mask)

    def read(self, value: Value, index: Sequence[Size], at: Lanes) -> Reg:
        return self.load(self.memory(value), self.offset(value, index), at)

    def store(self, memory: Pointer, offset: Size, at: Lanes, value: Reg) -> None:
        if self.lane_stride(offset, at) == 0:
            # The result has a single element along the lanes.
            (memory + self.index(offset, at.bindings)).store(value.splat(at.width), self.f.first_lanes(1, at.width))
        else:
            self._lane_addresses(memory, offset, at).store(value.splat(at.width), at.mask)

    def lane_stride(self, size: Size, at: Lanes) -> Size | None:
        """How `size` grows from lane to lane. None if it does so unevenly."""
        bound = (at.bindings.get(symbol) for symbol in symbols_of(size))
        if any(isinstance(value, Reg) and value.type.lanes for value in bound):
            return None
        return self._stride_of(size, at.symbol)

    def lane_index(self, size: Size, at: Lanes) -> Reg:
        """`size` for each lane, or a scalar where it is the same for all."""
        if at.symbol not in symbols_of(size):
            return self.f.constant(self.index(size, at.bindings))
        lanes = self.f.lane_numbers(at.width) + at.bindings[at.symbol]
        return self.f.constant(self.index(size, {**at.bindings, at.symbol: lanes}))

    def _lane_addresses(self, memory: Pointer, offset: Size, at: Lanes) -> Pointer:
        contiguous = self.lane_stride(offset, at) == 1
        return memory + (self.index(offset, at.bindings) if contiguous else self.lane_index(offset, at))

    def _reciprocal(self, divisor: Size) -> Reg | None:
        if any(map(is_counter, symbols_of(divisor))):
            return None
        with self.f.emitter.in_prologue():
            return 1 / larger(self.argument(divisor), 1).to(F64)

    def _by_counters(self, size: Size) -> dict[Monomial, Size]:
        """The factor of each product of counters, in an order that does not depend on the factors."""
        if size not in self._split_sizes:
            factors: dict[Monomial, Size] = {}
            for monomial, coefficient in terms_of(size):
                moving = tuple(atom for atom in monomial if any(map(is_counter, atom.symbols)))
                fixed = tuple(atom for atom in monomial if atom not in moving)
                factors[moving] = factors.get(moving, 0) + from_terms([(fixed, coefficient)])
            ordered = sorted(factors, key=lambda monomial: [atom.text for atom in monomial])
            self._split_sizes[size] = {monomial: factors[monomial] for monomial in ordered}
        return self._split_sizes[size]
