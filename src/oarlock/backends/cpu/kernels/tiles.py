"""Chooses the register tile of a matrix product."""

import math
from dataclasses import dataclass

from oarlock.codegen.targets import Target
from oarlock.codegen.targets.machines import Machine

_EARLY_LOADS = 2
_UNFOLD_INSTRUCTIONS, _LEAST_FOLDED_ROWS = 3, 4


@dataclass(frozen=True)
class Tile:
    machine: Machine
    rows: int
    vectors: int
    width: int
    # With few columns, a vector holds this many steps of the sum for each of them, so that no lane is idle.
    folds: int = 1
    # How many vectors then hold a row's sums.
    folded_vectors: int = 0

    @property
    def sums(self) -> int:
        return self.folded_vectors or self.vectors

    @property
    def columns(self) -> int:
        return self.vectors * self.width

    @property
    def shifts(self) -> range:
        """The first column of each vector."""
        return range(0, self.columns, self.width)

    @property
    def least_cost(self) -> int:
        """In rows: a tile with fewer takes as long, since its sums wait for each other."""
        return math.ceil(self.machine.fmas_per_cycle * self.machine.fma_latency / self.sums)

    @property
    def short_rows(self) -> int:
        """The height of the tiles for leftover rows."""
        return max(min(self.least_cost, self.rows // 2, 3), 1)

    @property
    def most_leftover(self) -> int:
        """For more rows than this, a whole tile that steps back takes less time than short ones."""
        return self.short_rows * ((self.rows - 1) // max(self.short_rows, self.least_cost))

    @property
    def step_weights(self) -> int:
        """How many packed weights a step of the sum takes."""
        return self.sums * self.width // self.folds

    def panel_starts(self, columns: int) -> list[int]:
        """The last panel steps back to end at the last column, so that only a lone panel needs a mask."""
        return [max(0, min(start, columns - self.columns)) for start in range(0, columns, self.columns)]


def choose_tile(
    target: Target, width: int, most_rows: int, columns: int, depth: int, run: int = 1, panel: int = 0
) -> Tile:
    """The tile with the fewest estimated cycles for one row of the result.

    A load of inputs serves `run` steps. A `panel` fixes the tile's columns.
    """
    machine, registers = target.machine, target.instructions.registers

    def cycles(tile: Tile) -> float:
        fmas, loads = tile.rows * tile.vectors, tile.rows / run + tile.vectors
        panel_bytes = 4 * tile.columns * depth
        streamed = 4 * tile.columns if panel_bytes > machine.resident_bytes else 0
        step = max(
            fmas / machine.fmas_per_cycle,
            loads / machine.loads_per_cycle,
            (fmas + loads + 3) / machine.instructions_per_cycle,
            streamed / machine.l2_bytes_per_cycle,
            machine.fma_latency,
        )
        # The cost of loads settles ties in favour of square tiles.
        return (step + loads / machine.loads_per_lost_cycle) * math.ceil(columns / tile.columns) / tile.rows

    # One register holds the broadcast operand, and without FMA another holds each product.
    free = registers - (1 if target.instructions.has_fma else 2)
    # To multiply by lane, each row holds its inputs in a register. LLVM loads a few weights early.
    held, free = (1, free - _EARLY_LOADS) if target.architecture.multiplies_by_lane else (0, free)
    most_sums = registers * 3 // 4 + 1
    candidates = [
        Tile(machine, rows, vectors, width)
        for vectors in range(1, min(math.ceil(columns / width), 8) + 1)
        for rows in range(1, most_rows + 1)
        if (rows + 1) * vectors + held * rows <= free and rows * vectors <= most_sums and panel in (0, vectors * width)
    ]
    return min(candidates, key=cycles)


def fold_tile(target: Target, tile: Tile, most_rows: int, columns: int, depth: int, run: int) -> Tile:
    """The tile, or a folded one that needs fewer instructions. `run` steps of the sum lie side by side in memory."""

    def instructions(tile: Tile) -> float:
        unfolding = _UNFOLD_INSTRUCTIONS * tile.sums if tile.folds > 1 else 0
        # A lone vector for each row needs a load for each FMA.
        return max(tile.sums, 1.2) * depth / tile.folds + unfolding

    candidates, registers = [tile], target.instructions.registers
    for folds in (folds for folds in (2, 4) if run % folds == 0 and folds < target.lanes):
        sums = math.ceil(columns * folds / target.lanes)
        rows = min(most_rows, (registers - 2) // sums - 1, registers * 3 // 4 // sums)
        if rows >= _LEAST_FOLDED_ROWS:
            candidates.append(Tile(tile.machine, rows, math.ceil(columns / target.lanes), target.lanes, folds, sums))
    return min(candidates, key=instructions)
