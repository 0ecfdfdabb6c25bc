"""Works out what a program does at given sizes: which launches, with which arguments, and where its slots lie."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from oarlock.backends.cuda.program import (
    ARENA_ALIGNMENT,
    COUNT_LIMIT,
    MULTIPROCESSORS,
    Address,
    Argument,
    Code,
    Program,
    Reciprocal,
    Space,
)
from oarlock.backends.cuda.size_function import size_function
from oarlock.errors import UnsupportedError
from oarlock.ir import Array, Size
from oarlock.ir.sizes import symbols_of

_Item = TypeVar("_Item")


class Candidate(NamedTuple):
    code: Code
    # The positions of its arguments in the table, and the address of an array of pointers to them.
    positions: list[int]
    arguments: int


@dataclass(eq=False)
class Binding:
    # For each step, the launch and its count of blocks.
    launches: list[tuple[Candidate, int]]
    numbers: Array
    offsets: list[int]
    arena_bytes: int
    output_shapes: list[tuple[int, ...]]


class Binder:
    """Every distinct argument has one 64-bit word in a table, into which all launches point.

    A kernel that takes 32 bits reads the low half, which comes first. The table serves one thread at a time.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        launches = [launch for choice in program.choices for launch in choice]
        arguments = dict.fromkeys(argument for launch in launches for argument in launch.arguments)
        sizes = [argument for argument in arguments if not isinstance(argument, Address | Reciprocal)]
        reciprocals = [argument for argument in arguments if isinstance(argument, Reciprocal)]
        self._addresses = [argument for argument in arguments if isinstance(argument, Address)]
        self._first_reciprocal = len(sizes)
        self.has_status = any(address.space is Space.STATUS for address in self._addresses)

        ordered: list[Argument] = [*sizes, *reciprocals, *self._addresses]
        position_of = {argument: position for position, argument in enumerate(ordered)}
        positions = [[position_of[argument] for argument in launch.arguments] for launch in launches]
        self._table = np.zeros(len(ordered), np.int64)
        self._pointers = self._table.ctypes.data + 8 * np.array([p for found in positions for p in found], np.int64)
        starts = accumulate(map(len, positions), initial=0)
        self._candidates = [
            Candidate(launch.code, found, self._pointers.ctypes.data + 8 * start)
            for launch, found, start in zip(launches, positions, starts, strict=False)
        ]
        self._choices = _split(range(len(launches)), map(len, program.choices))

        lists: list[Sequence[Size]] = [
            [launch.cost if len(choice) > 1 else 0 for choice in program.choices for launch in choice],
            [launch.blocks for launch in launches],
            [*sizes, *(reciprocal.divisor for reciprocal in reciprocals)],
            [slot.elements for slot in program.slots],
            *(port.type.shape for port in program.outputs),
        ]
        symbols = {symbol for found in lists for size in set(found) for symbol in symbols_of(size)}
        self.symbols = list(symbols - {MULTIPROCESSORS})
        self._evaluate = size_function([MULTIPROCESSORS, *self.symbols], lists)

    def bind(self, multiprocessors: int, values: Sequence[int]) -> Binding:
        """`values` are those of `symbols`."""
        costs, blocks, numbers, elements, *shapes = self._evaluate(multiprocessors, *values)
        chosen = [min(choice, key=costs.__getitem__) for choice in self._choices]
        launches = [(self._candidates[number], blocks[number]) for number in chosen]
        _check_count("elements in one tensor", elements)
        _check_count("blocks in one launch", [count for _, count in launches])
        if max(map(abs, numbers), default=0) >= COUNT_LIMIT:
            # Those of the launches that were passed over do no harm.
            used = {position for launch, count in launches if count > 0 for position in launch.positions}
            numbers = [number if position in used else 0 for position, number in enumerate(numbers)]
            _check_count("positions in one kernel", map(abs, numbers))
        numbers[self._first_reciprocal :] = map(Reciprocal.encode, numbers[self._first_reciprocal :])

        offsets, ends = [], [0] * len(elements)
        for number, (slot, count) in enumerate(zip(self._program.slots, elements, strict=True)):
            offsets.append(start := max([ends[below] for below in slot.above]) if slot.above else 0)
            ends[number] = start + -(-max(count, 0) * slot.itemsize // ARENA_ALIGNMENT) * ARENA_ALIGNMENT
        return Binding(launches, np.array(numbers, np.int64), offsets, max(ends, default=0), list(map(tuple, shapes)))

    def fill_table(self, binding: Binding, weights: int, arena: int, status: int) -> None:
        """The driver reads the table when it is asked for a launch, and not later."""
        offsets, count = binding.offsets, len(binding.numbers)
        self._table[:count] = binding.numbers
        self._table[count:] = [
            arena + offsets[where] if space is Space.ARENA else weights + where if space is Space.WEIGHTS else status
            for space, where in self._addresses
        ]


def _split(items: Sequence[_Item], lengths: Iterable[int]) -> list[Sequence[_Item]]:
    return [items[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def _check_count(what: str, counts: Iterable[int]) -> None:
    if (count := max(counts, default=0)) >= COUNT_LIMIT:
        raise UnsupportedError(
            f"this input is too large for the GPU's kernels: it needs {count} {what}, and they count only to "
            f"{COUNT_LIMIT - 1}; run it in smaller parts"
        )
