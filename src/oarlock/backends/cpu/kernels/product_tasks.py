"""The outer loop of a product. A task is one block of rows of one matrix, by one panel of columns or by all.

Threads may share a task, which is then cut into parts between tiles. Two routines do this arithmetic for all products,
since LLVM takes long over its divisions.
"""

from collections.abc import Iterator
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from oarlock.backends.cpu.kernels.blocking import Blocking
from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.device_neutral.size_arithmetic import emit_size
from oarlock.codegen.code import Routine
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, larger, select, smaller
from oarlock.codegen.targets.instruction_sets import Architecture
from oarlock.codegen.types import BIT, I64, POINTER
from oarlock.ir import Size, Symbol
from oarlock.ir.sizes import ceil_divide, maximum


class Task(NamedTuple):
    matrix: Reg
    panel: Index
    # Its rows, which may be none. Those from `leftover` on are too few for a whole tile.
    start: Reg
    leftover: Reg
    stop: Reg


class _Word(IntEnum):
    """The state of the loop."""

    # As given: the parts that fall to this call, and the product's sizes.
    FIRST = 0
    LAST = auto()
    MATRICES = auto()
    ROWS = auto()
    PANELS = auto()
    MOST_BLOCK_ROWS = auto()
    TILE_ROWS = auto()
    MOST_LEFTOVER = auto()
    PARTS = auto()
    BLOCK_ROWS = auto()
    # The current task, and the number of its first part.
    MATRIX = auto()
    BLOCK_START = auto()
    PANEL = auto()
    PART = auto()
    START = auto()
    LEFTOVER = auto()
    STOP = auto()


def product_tasks(kernel: Kernel, blocking: Blocking, matrices: Size, rows: Size, panels: Size) -> Iterator[Task]:
    f, tile, architecture = kernel.f, blocking.tile, kernel.target.architecture
    blocks = ceil_divide(rows, _block_rows(rows, blocking.most_rows, tile.rows))
    parts, state = kernel.own_tasks(matrices * blocks * panels * blocking.parts), f.allocate(I64, len(_Word))
    sizes = map(kernel.index, (matrices, rows, panels, blocking.most_rows, tile.rows, tile.most_leftover))
    # As an argument, the number of parts leaves the code the same for maps of every size.
    f.call(f.routine(_begin(architecture)), state.address, *parts, *sizes, kernel.argument(blocking.parts))
    with f.forever():
        f.break_if(f.call_for(BIT, f.routine(_advance(architecture)), state.address))
        panel = 0 if panels == 1 else state[_Word.PANEL]
        yield Task(state[_Word.MATRIX], panel, state[_Word.START], state[_Word.LEFTOVER], state[_Word.STOP])


def _block_rows(rows: Size, most: Size, tile_rows: Size) -> Size:
    """Even blocks, so that none is nearly empty."""
    return maximum(ceil_divide(ceil_divide(rows, maximum(ceil_divide(rows, most), 1)), tile_rows) * tile_rows, 1)


@cache
def _begin(architecture: Architecture) -> Routine:
    """(state, the words that are given): it leaves the state one step before the first task."""
    f = Function(architecture, [POINTER, *[I64] * _Word.BLOCK_ROWS])
    state, given = Pointer(f.parameters[0], I64), f.parameters[1:]
    for word, value in enumerate(given):
        state[word] = value
    first, last, matrices, rows, panels, most_rows, tile_rows, _, parts = given
    known = {Symbol(name, low=1): x for name, x in {"rows": rows, "most": most_rows, "tile": tile_rows}.items()}
    block_rows = f.constant(emit_size(f, _block_rows(*(symbol.size for symbol in known)), known))
    blocks, task = (rows + block_rows - 1) // block_rows, first // parts
    state[_Word.LAST], state[_Word.BLOCK_ROWS] = smaller(last, matrices * blocks * panels * parts), block_rows
    state[_Word.MATRIX], state[_Word.BLOCK_START] = task // panels // blocks, task // panels % blocks * block_rows
    state[_Word.PANEL], state[_Word.PART] = task % panels - 1, (task - 1) * parts
    return Routine.of("begin_tasks", f.code())


@cache
def _advance(architecture: Architecture) -> Routine:
    """(state): goes to the next task, or says that there is none."""
    f = Function(architecture, [POINTER], BIT)
    state = Pointer(f.parameters[0], I64)
    rows, tile_rows, parts = state[_Word.ROWS], state[_Word.TILE_ROWS], state[_Word.PARTS]
    state[_Word.PART] = part = state[_Word.PART] + parts
    with f.when(part >= state[_Word.LAST]):
        f.leave(1)
    state[_Word.PANEL] += 1
    with f.when(state[_Word.PANEL].equals(state[_Word.PANELS])):
        state[_Word.PANEL] = 0
        state[_Word.BLOCK_START] += state[_Word.BLOCK_ROWS]
        with f.when(state[_Word.BLOCK_START] >= rows):
            state[_Word.BLOCK_START] = 0
            state[_Word.MATRIX] += 1
    state[_Word.START] = start = state[_Word.BLOCK_START]
    state[_Word.STOP] = stop = smaller(start + state[_Word.BLOCK_ROWS], rows)
    first, end = larger(state[_Word.FIRST] - part, 0), smaller(state[_Word.LAST] - part, parts)
    with f.when(end - first < parts):
        tiles = (stop - start + tile_rows - 1) // tile_rows
        for word, own in ((_Word.START, first), (_Word.STOP, end)):
            state[word] = smaller(tiles * own // parts * tile_rows + start, stop)
    stop = state[_Word.STOP]
    rest = (stop - state[_Word.START]) % tile_rows
    state[_Word.LEFTOVER] = select((stop < tile_rows) | (rest <= state[_Word.MOST_LEFTOVER]), stop - rest, stop)
    f.leave(0)
    return Routine.of("next_task", f.code())
