"""Plans the arena once, for every input size.

Buffers are packed at typical sizes. What is kept is only which buffer lies above which: at run time each one
starts where the highest of those below it ends, so no size can make two live buffers overlap.
"""

from collections.abc import Callable, Sequence

from oarlock.backends.generated.storage import Buffer
from oarlock.ir import Size

# For each buffer, the buffers that it must lie above. Those come earlier.
ArenaPlan = dict[Buffer, list[Buffer]]


def plan_arena(buffers_by_step: Sequence[Sequence[Buffer]], estimate: Callable[[Size], int]) -> ArenaPlan:
    lives: dict[Buffer, tuple[int, int]] = {}
    for step, buffers in enumerate(buffers_by_step):
        for buffer in buffers:
            if buffer.space == "arena":
                lives[buffer] = lives.get(buffer, (step, step))[0], step
    sizes = {buffer: max(estimate(buffer.where), 1) for buffer in lives}
    rivals = _overlapping(lives)
    starts: dict[Buffer, int] = {}
    for buffer in sorted(lives, key=lambda buffer: -sizes[buffer]):
        start = 0
        for other in sorted((other for other in rivals[buffer] if other in starts), key=starts.__getitem__):
            if start + sizes[buffer] <= starts[other]:
                break
            start = max(start, starts[other] + sizes[other])
        starts[buffer] = start
    return {
        buffer: [other for other in rivals[buffer] if starts[other] < starts[buffer]]
        for buffer in sorted(starts, key=starts.__getitem__)
    }


def _overlapping(lives: dict[Buffer, tuple[int, int]]) -> dict[Buffer, list[Buffer]]:
    """`lives` is in order of birth."""
    rivals: dict[Buffer, list[Buffer]] = {}
    alive: list[Buffer] = []
    for buffer, (birth, _) in lives.items():
        alive = [other for other in alive if lives[other][1] >= birth]
        rivals[buffer] = list(alive)
        for other in alive:
            rivals[other].append(buffer)
        alive.append(buffer)
    return rivals
