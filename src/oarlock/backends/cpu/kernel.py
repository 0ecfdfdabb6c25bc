"""A kernel while it is generated: its arguments, its tasks, and the addresses that it computes.

A kernel is a function of (arguments, first task, last task, thread). Whatever depends on the input's size or on the
weights is an argument, so layers of the same structure share their code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache, partial

import numpy as np

from oarlock.backends.cpu import bands
from oarlock.backends.cpu.arithmetic import emit_atom
from oarlock.backends.cpu.fusion import Group
from oarlock.backends.cpu.storage import Buffer, Storage
from oarlock.backends.cpu.views import counter, is_counter, through_views, viewed
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.module import Module
from oarlock.codegen.picking import pick
from oarlock.codegen.registers import Index, Reg, larger, smaller
from oarlock.codegen.targets import Target
from oarlock.codegen.types import BYTE, F32, F64, I64, POINTER, SCALARS, Type
from oarlock.ir import Array, Expr, Shape, Size, Symbol, Value
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import Monomial, from_terms, minimum, product, stride_of, substitute, symbols_of, terms_of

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


@dataclass
class Lanes:
    """Where a vector sits: the counters' values for its first lane, and the one that advances along it."""

    bindings: Bindings
    symbol: Symbol
    width: int
    mask: Reg | None = None
    # Whether the first lane's position is known to be a multiple of the width.
    aligned: bool = False

    def within(self, bindings: Bindings) -> Lanes:
        """The same lanes, inside further loops."""
        return Lanes({**bindings, **self.bindings}, self.symbol, self.width, self.mask, self.aligned)


class Kernel:
    def __init__(self, target: Target, storage: Storage, group: Group, windows: bands.Windows | None) -> None:
        """With `windows`, it is a stage of a chain, and computes one band at a time."""
        self.target = target
        self.storage = storage
        self.group = group
        self.f = Function(target, [POINTER, I64, I64, I64])
        self._windows = windows
        self._lines: Size = 0
        # What the kernel's author says of it.
        self.name = "kernel"
        self.cycles: Size = 0
        self.flops: Size = 0
        self._tasks: Size = 0
        self._arguments: list[Buffer | Status | Size] = []
        self.argument = cache(self._argument)
        self._scalars: dict[Value, int] = {}
        self._scalar_table = Buffer("weights", 0)
        self._stride_of = cache(stride_of)

    def finish(self, module: Module) -> Launch:
        table = np.array([np.asarray(value.data).item() for value in self._scalars], np.float32)
        self._scalar_table.where = self.storage.weights.add(table).where
        # No task runs for an empty result, so kernels may assume that there is at least one element.
        has_work = product(minimum(size, 1) for size in self.group.root.output.shape)
        tasks = self.unbanded(self._tasks)
        name = module.define_once(self.name, self.f)
        return Launch(name, self._arguments, tasks * has_work, self.cycles, self.flops)

    @property
    def is_banded(self) -> bool:
        return self._windows is not None

    @property
    def first_line(self) -> Size:
        return bands.FIRST_LINE.size if self._windows else 0

    def reads_window(self, value: Value) -> bool:
        """Whether the stage before has just written it, so that it is in the cache."""
        return self._windows is not None and self.storage.placement(viewed(value)).buffer is self._windows.input

    def band_shape(self, shape: Shape) -> Shape:
        """The part of a result of this shape that one call computes."""
        if self._windows is None:
            return shape
        self._lines = shape[0] * shape[1]
        return 1, bands.LINE_COUNT.size, *shape[2:]

    def unbanded(self, size: Size) -> Size:
        """For a band that holds all lines."""
        return substitute(size, {bands.LINE_COUNT: self._lines})

    def in_band(self, index: Sequence[Size], shape: Shape) -> Shape:
        """From an index into `band_shape(shape)` to one into `shape`. It may leave out the last axes."""
        if self._windows is None:
            return tuple(index)
        return *unflatten_index(bands.FIRST_LINE.size + index[1], shape[:2]), *index[2:]

    def tasks(self, *counts: Size) -> Iterator[list[Index]]:
        """The kernel's outer loop, over a grid of independent tasks. Neighbours tend to run on one thread."""
        for place, _, _ in self.divisible_tasks(counts, 1):
            yield place

    def divisible_tasks(self, counts: Sequence[Size], parts: int) -> Iterator[tuple[list[Index], Index, Index]]:
        """Threads may share a task. It also gives the first and the end of the task's parts that fall to this call."""
        self._tasks = product(counts) * parts
        number, (first, last) = counter("task", product(counts)), self.f.parameters[1:3]
        if self._windows:
            last = smaller(last, self.index(self._tasks))
        for task in self.f.range(*((first, last) if parts == 1 else (first // parts, (last + parts - 1) // parts))):
            place = [self.index(position, {number: task}) for position in unflatten_index(number.size, counts)]
            if parts == 1:
                yield place, 0, 1
            else:
                yield place, larger(first - task * parts, 0), smaller(last - task * parts, parts)

    def chunk(self, number: Index, length: Size, total: Size) -> tuple[Index, Index]:
        """The start and the end of one of the chunks that cover `total`."""
        if length == total:
            return 0, self.index(total)
        start = number * self.index(length)
        return start, smaller(self.f.constant(start + self.index(length)), self.index(total))

    def _argument(self, source: Buffer | Status | Size) -> Reg:
        with self.f.emitter.in_prologue():
            if isinstance(source, Expr) and any(map(_is_of_band, source.symbols)):
                band = {symbol: self._band_word(word) for symbol, word in bands.BAND_SYMBOLS.items()}
                return self.f.constant(self._computed(source, _is_of_band, band))
            frame = self._band_word(bands.FRAME, POINTER) if self._windows else self.f.parameters[0]
            type = POINTER if isinstance(source, Buffer) or source is Status.ADDRESS else I64
            value = Pointer(frame, type, read_only=True)[len(self._arguments)]
            self._arguments.append(source)
            if self._windows and isinstance(source, Buffer) and source in (self._windows.input, self._windows.output):
                shift = self._band_word(bands.INPUT_SHIFT if source is self._windows.input else bands.OUTPUT_SHIFT)
                return (Pointer(value, BYTE) + shift).address
            return value

    def index(self, size: Size, bindings: Bindings | None = None) -> Index:
        """Computes an expression over counters. Its parts that hold no counter arrive as arguments."""
        return self._computed(size, is_counter, bindings or {}) if isinstance(size, Expr) else size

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
        placement = self.storage.placement(viewed(value))
        return self.pointer(placement.buffer, SCALARS[placement.dtype.name])

    def filler(self, value: Value, count: int, number: float) -> Pointer:
        """A run of one number that can be read in place of the value's memory."""
        return self.table(np.full(count, number, self.storage.placement(viewed(value)).dtype))

    def offset(self, value: Value, index: Sequence[Size]) -> Size:
        """Where an element lies in `memory(value)`."""
        source, position = through_views(value, tuple(index))
        return self.storage.placement(source).address(position)

    def load(self, memory: Pointer, offset: Size, at: Lanes) -> Reg:
        """A scalar where all lanes would read the same element."""
        stride = self.lane_stride(offset, at)
        if stride == 0:
            return memory[self.index(offset, at.bindings)]
        if stride != 1 and at.mask is None and not _has_vectors(offset, at):
            distances = _lane_distances(offset, at.symbol, at.width, at.width if at.aligned else 1)
            if distances is not None:
                start = memory + self.index(offset, at.bindings)
                return pick(self.f, start, [self.index(distance, at.bindings) for distance in distances])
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
        return None if _has_vectors(size, at) else self._stride_of(size, at.symbol)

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

    def _band_word(self, word: int, type: Type = I64) -> Reg:
        return Pointer(self.f.parameters[0], type, read_only=True)[word]

    def _computed(self, size: Size, moves: Callable[[Symbol], bool], bindings: Bindings) -> Index:
        total: Index = 0
        for monomial, factor in _by_moving_part(size, moves):
            term: Index = self.argument(factor) if isinstance(factor, Expr) else factor
            for atom in monomial:
                term = term * emit_atom(
                    self.f, atom, bindings, partial(self.index, bindings=bindings), self._reciprocal
                )
            total = total + term
        return total


def _has_vectors(size: Size, at: Lanes) -> bool:
    return any(isinstance(value, Reg) and value.type.lanes for value in map(at.bindings.get, symbols_of(size)))


@lru_cache(maxsize=256)
def _lane_distances(offset: Size, symbol: Symbol, width: int, multiple: int) -> list[Size] | None:
    """From the first lane to each, if those are the same wherever the vector sits."""
    vector = counter("vector", 2**62)
    places = [substitute(offset, {symbol: vector.size * multiple + lane}) for lane in range(width)]
    distances = [place - places[0] for place in places]
    return None if any(vector in symbols_of(distance) for distance in distances) else distances


def _is_of_band(symbol: Symbol) -> bool:
    return symbol in bands.BAND_SYMBOLS


@lru_cache(maxsize=4096)
def _by_moving_part(size: Size, moves: Callable[[Symbol], bool]) -> list[tuple[Monomial, Size]]:
    """The factor of each product of atoms that move, in an order that does not depend on the factors."""
    factors: dict[Monomial, Size] = {}
    for monomial, coefficient in terms_of(size):
        moving = tuple(atom for atom in monomial if any(map(moves, atom.symbols)))
        fixed = tuple(atom for atom in monomial if atom not in moving)
        factors[moving] = factors.get(moving, 0) + from_terms([(fixed, coefficient)])
    return sorted(factors.items(), key=lambda pair: [atom.text for atom in pair[0]])
