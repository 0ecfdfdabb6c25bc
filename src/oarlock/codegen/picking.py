"""Loads a vector from places that are known in advance. A gather instruction takes several times as long."""

from collections.abc import Sequence

from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, shuffle

_MOST_RUNS = 4


def pick(f: Function, start: Pointer, offsets: Sequence[Index]) -> Reg:
    """It may also read what lies between the offsets."""
    lanes, constants = len(offsets), [offset for offset in offsets if isinstance(offset, int)]
    runs = _runs(constants) if len(constants) == lanes else []
    if not 0 < len(runs) <= _MOST_RUNS:
        result = start[offsets[0]].splat(lanes)
        for lane, offset in enumerate(offsets[1:], 1):
            result = result.derive(f"insertelement {result}, {start[offset]}, i32 {lane}")
        return result
    mask = f.first_lanes(max(constants) - min(constants) + 1, lanes)
    loads = [(start + run).load(lanes, mask) for run in runs]
    result = loads[0]
    for run, loaded in zip(runs, loads, strict=True):
        order = [lanes + offset - run if 0 <= offset - run < lanes else lane for lane, offset in enumerate(constants)]
        result = shuffle(result, loaded, order)
    return result


def _runs(offsets: Sequence[int]) -> list[int]:
    """The starts of whole vectors that cover the offsets, and reach beyond them only if one vector is too long."""
    latest = max(max(offsets) - len(offsets) + 1, min(offsets))
    runs: list[int] = []
    for offset in sorted(offsets):
        if not runs or offset >= runs[-1] + len(offsets):
            runs.append(min(offset, latest))
    return runs
