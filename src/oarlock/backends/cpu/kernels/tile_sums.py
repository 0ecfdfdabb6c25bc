"""The sums of a product's tile, which stay in registers, and the routine in which most products add them up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from oarlock.backends.cpu.kernels.dots import Dot
from oarlock.backends.cpu.kernels.panels import Lookahead, fetch_ahead
from oarlock.backends.cpu.kernels.tiles import Tile
from oarlock.codegen.code import Routine
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, shuffle
from oarlock.codegen.targets import Target
from oarlock.codegen.types import BIT, I64, POINTER, Type


@dataclass(frozen=True)
class Stepping:
    """How a tile of `height` rows goes through the innermost loop of its sum."""

    target: Target
    dot: Dot
    tile: Tile
    height: int
    # As in `Blocking`.
    unroll: int
    run: int
    streamed: bool

    @property
    def is_crowded(self) -> bool:
        """With every register taken, LLVM would spill one if it were free to reorder the steps."""
        taken = (self.tile.rows + 1) * self.tile.sums + 1 + self.dot.spare_registers
        return taken == self.target.instructions.registers

    def load(self, source: Pointer, lanes: int = 0) -> Reg:
        return source.load_in_order(lanes) if self.is_crowded else source.load(lanes)

    def packed_weights(self, row: Pointer) -> list[Reg]:
        # A few rows take their weights as fast as they come, and asking ahead would only add loads.
        if self.streamed and self.height > self.tile.short_rows:
            fetch_ahead(row, self.tile)
        return [self.load(row + number * self.tile.width, self.tile.width) for number in range(self.tile.sums)]


class TileSums:
    def __init__(self, f: Function, stepping: Stepping) -> None:
        self._f, self._stepping, self._tile, self._dot = f, stepping, stepping.tile, stepping.dot
        zero = f.constant(0, self._dot.sums.vector(self._tile.width))
        self.totals = [f.variable(zero) for _ in range(stepping.height * self._tile.sums)]
        self._inputs: Iterable[Reg] = ()

    def add_step(self, copy: int, places: Iterable[Pointer], weights: Sequence[Reg]) -> None:
        """`copy` counts the steps of an unrolled iteration, and `places` are those of each row's inputs."""
        stepping, dot = self._stepping, self._dot
        by_lane, is_crowded = stepping.target.architecture.multiplies_by_lane, stepping.is_crowded
        if copy % stepping.run == 0:
            inputs = (dot.prepare(self._spread(place)) for place in places)
            self._inputs = list(inputs) if stepping.run > 1 else inputs
        for row, value in enumerate(self._inputs):
            for total, weight in zip(self.totals[row * len(weights) :], weights, strict=False):
                if by_lane:
                    more = dot.by_lane(value, copy % stepping.run, weight, total.value)
                else:
                    more = dot.multiply_add(value, weight, total.value)
                total.value = more.in_order() if is_crowded else more

    def results(self, width: int) -> list[Reg]:
        """In vectors of `width` columns. In a folded tile, it adds up the neighbouring lanes of each column."""
        tile, sums, results = self._tile, [total.value for total in self.totals], []
        evens, odds = (range(start, 2 * tile.width, 2) for start in (0, 1))
        for row in (sums[start : start + tile.sums] for start in range(0, len(sums), tile.sums)):
            for _ in range(tile.folds.bit_length() - 1):
                pairs = zip(row[::2], [*row[1::2], row[-1]], strict=False)
                row = [shuffle(a, b, evens) + shuffle(a, b, odds) for a, b in pairs]
            results += row
        return results if width == tile.width else [shuffle(total, total, range(width)) for total in results]

    def save(self, saved: Pointer, adds: Reg | None) -> None:
        """If `adds` holds, the sums of earlier slabs are there already."""
        width = self._tile.width
        if adds is not None:
            with self._f.when(adds):
                for number, total in enumerate(self.totals):
                    total.value += (saved + number * width).load(width)
        for number, result in enumerate(self.results(width)):
            (saved + number * width).store(result)

    def _spread(self, source: Pointer) -> Reg:
        """The elements for one step, or one folded step, across all lanes. Those for several stay as they lie."""
        folds, width, stepping = self._tile.folds, self._tile.width, self._stepping
        source = source.read_as(self._dot.inputs) if self._dot.inputs else source
        if stepping.run > 1:
            return stepping.load(source, stepping.run)
        if folds == 1:
            return stepping.load(source).splat(width)
        run = source.load(folds)
        return shuffle(run, run, [lane % folds for lane in range(width)])


def sum_in_routine(
    f: Function,
    stepping: Stepping,
    rows: Sequence[Pointer],
    weights: Pointer,
    count: Index,
    upcoming: Lookahead | None,
    saved: Pointer,
    adds: Reg | None,
) -> None:
    """Saves the sums of `count` steps over dense rows and packed weights.

    That loop is most of a product's code. Without addresses and lengths in it, it serves all layers with this tile.
    """
    routine = _routine(stepping, rows[0].element, weights.element, upcoming is not None, adds is not None)
    ahead = (upcoming.address.value, upcoming.pace) if upcoming else (weights.address, 0)
    adding = f.constant(0, BIT) if adds is None else adds
    addresses = (place.address for place in (weights, saved, *rows))
    fetched = f.call_for(POINTER, f.routine(routine), count, adding, *ahead, *addresses)
    if upcoming:
        upcoming.address.value = fetched


@lru_cache(maxsize=128)
def _routine(stepping: Stepping, input_type: Type, weight_type: Type, looks_ahead: bool, may_add: bool) -> Routine:
    tile, dot = stepping.tile, stepping.dot
    f = Function(stepping.target.architecture, [I64, BIT, POINTER, I64, *[POINTER] * (2 + stepping.height)], POINTER)
    count, adds, ahead, pace, first_weights, saved, *starts = f.parameters
    rows = [Pointer(start, input_type, read_only=True) for start in starts]
    sums, upcoming = TileSums(f, stepping), Lookahead(f.variable(ahead), pace)
    for position in f.range(0, count, stepping.unroll, tight=True):
        for copy in range(0, stepping.unroll, tile.folds):
            step = position + copy
            weights = stepping.packed_weights(Pointer(first_weights, weight_type, True) + step * tile.step_weights)
            if looks_ahead and copy == 0:
                upcoming.fetch()
            sums.add_step(copy, (row + step * dot.terms for row in rows), weights)
    sums.save(Pointer(saved, dot.sums), adds if may_add else None)
    f.leave(upcoming.address.value)
    return Routine.of(f"sums_{stepping.height}x{tile.columns}", f.code())
