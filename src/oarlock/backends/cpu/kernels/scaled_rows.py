"""Both ends of a product in int16: scaling the rows of its input, and scaling its sums back."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.operands import Product
from oarlock.backends.cpu.kernels.rows import Rows
from oarlock.backends.cpu.rewrites.int16 import ROW_LENGTH, column_steps
from oarlock.backends.device_neutral.kernel import Bindings, Lanes
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Reg, fma, lanewise, larger, select, smaller
from oarlock.codegen.types import F32, I16, I32
from oarlock.codegen.vector_math import ROUNDER, absolute, across_lanes
from oarlock.ir import Node, Size
from oarlock.ir.sizes import substitute

# Outside this range, a sum of squares may have lost terms or overflowed. These factors bring any finite row inside.
_LEAST_SQUARES, _MOST_SQUARES = 2.0**-60, 2.0**100
_MAGNIFY, _SHRINK = 2.0**90, 2.0**-80
# In vectors: the longest row that needs no loop, and a turn of the loop for the others.
_HELD, _UNROLLED = 12, 4


def emit_scale_rows(kernel: Kernel, node: Node) -> None:
    rows, f = Rows(kernel, node), kernel.f
    kernel.name, kernel.cycles = "int16_scale_rows", kernel.cycles // 4
    memory, offset = kernel.memory(node.output), kernel.offset(node.output, rows.index)

    def write(row: Bindings, step: Reg, places: Iterator[Lanes], rounded: Callable[[Reg], Reg]) -> None:
        for at in places:
            kernel.store(memory, offset, at, rounded(rows.load(at)).bits_as(I32).to(I16))
        (memory + kernel.index(offset, {**row, rows.column: kernel.index(rows.length)})).read_as(F32).store(step)

    def scale_ordinary(row: Bindings, squares: Reg) -> None:
        length = lanewise("sqrt", squares)
        per_step = ROW_LENGTH / length
        write(row, length * (1 / ROW_LENGTH), _unrolled(rows, row), lambda x: fma(x, per_step, ROUNDER))

    def scale_extreme(row: Bindings, squares: Reg) -> None:
        factor = select(squares < 1, squares.like(_MAGNIFY), _SHRINK)
        length = lanewise("sqrt", rows.sum_of_squares(row, lambda at: rows.load(at) * factor))
        per_step = select(length > 0, ROW_LENGTH / length, 0)

        def rounded(x: Reg) -> Reg:
            """Beside an infinity, only the signs of the infinities are left."""
            return select(absolute(x).equals(math.inf), lanewise("copysign", 1, x), x * factor * per_step) + ROUNDER

        write(row, length * (1 / ROW_LENGTH) / factor, rows.vectors(row), rounded)

    for row in rows:
        squares = _sum_of_squares(rows, row)
        for is_ordinary in f.either((squares > _LEAST_SQUARES) & (squares < _MOST_SQUARES)):
            (scale_ordinary if is_ordinary else scale_extreme)(row, squares)


def _unrolled(rows: Rows, row: Bindings) -> Iterator[Lanes]:
    """A vector takes too few instructions to hide those of a loop. A short row stays in registers."""
    f, length, width = rows.kernel.f, rows.length, rows.width
    if not isinstance(length, int):
        yield from rows.vectors(row)
        return
    turn = _UNROLLED * width
    looped = 0 if length <= _HELD * width else length - length % turn
    for start in f.range(0, looped, turn):
        yield from (Lanes({**row, rows.column: start + shift}, rows.column, width) for shift in range(0, turn, width))
    for rest in range(looped, length, width):
        yield Lanes({**row, rows.column: rest}, rows.column, width, f.first_lanes(length - rest, width))


def _sum_of_squares(rows: Rows, row: Bindings) -> Reg:
    """In two chains, which halves the wait for it."""
    f = rows.kernel.f
    even, odd = (f.variable(f.constant(0, F32.vector(rows.width))) for _ in range(2))
    for total, at in zip(cycle((even, odd)), _unrolled(rows, row)):
        total.value = fma(value := rows.load(at), value, total.value)
    return across_lanes(even.value + odd.value, Reg.__add__)


class Rescaling:
    """Turns the int32 sums of a tile's row into floats."""

    def __init__(self, kernel: Kernel, problem: Product) -> None:
        self._kernel, self._problem = kernel, problem
        self._column_steps = kernel.derived(F32, lambda weights, data: weights.add(column_steps(data)), problem.b)
        self._row_start = substitute(problem.a_offset, {extent.symbol: 0 for extent in problem.depth})

    def row_step(self, row: Bindings) -> Reg:
        return self._inputs(self._row_start + 2 * self._problem.length, row).read_as(F32).load()

    def restored(self, sums: Reg, row_step: Reg, at: Lanes) -> Reg:
        column_step = self._kernel.load(self._column_steps, self._problem.columns.position, at)
        return sums.to(F32) * column_step * row_step

    def keep_signs(self, sums: Sequence[Pointer], width: int, steps: Iterator[tuple[Bindings, list[Reg]]]) -> None:
        """For a row with infinities: a sum is 1 or -1 if all their products agree, and else 0, which gives NaN.

        `steps` loops over the words of the row, and gives the weights of each.
        """
        f = self._kernel.f
        lows, highs = ([f.variable(f.constant(start, I32.vector(width))) for _ in sums] for start in (1, -1))
        for step, words in steps:
            for term in range(2):
                sign = self._inputs(self._problem.a_offset + term, step).load().to(I32)
                with f.when(~sign.equals(0)):
                    for low, high, word in zip(lows, highs, words, strict=True):
                        product = (word if term else word << 16) >> 16
                        low.value, high.value = smaller(low.value, product * sign), larger(high.value, product * sign)
        for place, low, high in zip(sums, lows, highs, strict=True):
            place.store(larger(low.value, 0) + smaller(high.value, 0))

    def _inputs(self, offset: Size, bindings: Bindings) -> Pointer:
        return self._kernel.memory(self._problem.a) + self._kernel.index(offset, bindings)
