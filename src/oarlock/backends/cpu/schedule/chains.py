"""Joins kernels into chains, which run band by band so that what passes between them stays in the cache.

Each stage reads the result of the one before. A thread holds only a window of that result, and slides it down the
image. Whether a run is banded at all is decided from its sizes; if not, the stages run whole, one after another.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from oarlock import primitives as p
from oarlock.backends.cpu.rewrites.layers import is_product
from oarlock.backends.cpu.rewrites.winograd import winograd_input, winograd_output
from oarlock.backends.cpu.schedule.row_dependence import Reach, lined_shape, reach_into
from oarlock.backends.device_neutral.copies import PLACERS
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.fusion import Group
from oarlock.backends.device_neutral.storage import with_pitch
from oarlock.backends.device_neutral.views import viewed
from oarlock.codegen.targets.machines import Machine
from oarlock.ir import DType, Graph, Shape, Size, Value
from oarlock.ir.sizes import ceil_divide, maximum, product

MOST_STAGES = 8
# How many pixels make it worth starting a product, and worth fetching heavy weights again.
_LEAST_PIXELS, _LEAST_PIXELS_IF_HEAVY = 24, 96
# The transformed tiles of Winograd's method are large, so fewer of them fit.
_LEAST_TILES = 48
# Where no profile tells, chains must still fit the cache for an image of this extent.
_LARGE_EXTENT = 640


@dataclass(eq=False)
class ChainStage:
    group: Group
    # How many bytes an element of the result takes in memory, and one of the weights.
    itemsize: int
    weight_itemsize: int
    stored_shape: Shape
    # Into the result of the stage before.
    reach: Reach | None = None
    # False for a result that is stored whole, since something outside the chain reads it.
    windowed: bool = False

    @property
    def shape(self) -> Shape:
        shape = lined_shape(self.group)
        assert shape is not None
        return shape

    @property
    def result(self) -> Value:
        return self.group.root.output

    @property
    def line_bytes(self) -> Size:
        return product(self.stored_shape[2:]) * self.itemsize

    @property
    def weight_bytes(self) -> int:
        anchor = self.group.anchor
        if anchor is None or not is_product(anchor) or (anchor.inputs[1].data is None and "panel" not in anchor.attrs):
            return 0
        return typical(anchor.inputs[1].type.count) * self.weight_itemsize


@dataclass(eq=False)
class Chain:
    stages: list[ChainStage]
    machine: Machine

    def window_rows(self, band: Size) -> list[Size]:
        """The most rows of each stage that a band of the last one needs."""
        rows = [band]
        for stage in self.stages[:0:-1]:
            assert stage.reach
            rows.insert(0, stage.reach.most_rows(rows[0]))
        return rows

    def window_bytes(self, band: int) -> Size:
        """What a band touches once the windows are sliding: its own rows, and the rows kept from the band before."""
        total: Size = 0
        for (stage, following), share in zip(pairwise(self.stages), self._shares(), strict=False):
            assert following.reach
            total = total + stage.line_bytes * (round(band * share * 16) + following.reach.halo * 16)
        return total // 16

    @property
    def least_band(self) -> Size:
        if self.is_winograd:
            return _LEAST_TILES
        least: Size = 1
        for stage, share in zip(self.stages, self._shares(), strict=True):
            if stage.weight_bytes:
                pixels = _LEAST_PIXELS if stage.weight_bytes <= self.machine.light_bytes else _LEAST_PIXELS_IF_HEAVY
                least = maximum(least, ceil_divide(max(round(pixels / share), 1), product(stage.shape[2:-1])))
        return least

    @property
    def repeated_rows(self) -> int:
        """About how many of the last stage's rows it costs to start in the middle of an image."""
        pairs = zip(self.stages[1:], self._shares(), strict=False)
        return round(sum(stage.reach.halo / share for stage, share in pairs if stage.reach))

    @property
    def is_winograd(self) -> bool:
        return self.stages[0].group.root.op is winograd_input

    def _shares(self) -> list[float]:
        """How many rows each stage makes for a row of the last."""
        shares = [1.0]
        for stage in self.stages[:0:-1]:
            assert stage.reach
            shares.insert(0, shares[0] * stage.reach.stride / stage.reach.divisor)
        return shares


def find_chains(
    graph: Graph,
    groups: Sequence[Group],
    machine: Machine,
    narrowed: Mapping[Value, DType],
    pitches: Mapping[Value, int],
) -> list[Chain]:
    """All kernels, in an order in which they can run. One that joins no other is a chain of one stage."""
    positions = {group: position for position, group in enumerate(groups)}
    chains = [chain for path in _paths(graph, groups, narrowed, pitches) for chain in _cut(path, machine)]
    return sorted(chains, key=lambda chain: positions[chain.stages[-1].group])


def _paths(
    graph: Graph, groups: Sequence[Group], narrowed: Mapping[Value, DType], pitches: Mapping[Value, int]
) -> list[list[ChainStage]]:
    """The longest runs of kernels that could be chains."""
    readers: dict[Value, list[Group]] = {}
    for group in groups:
        for source in dict.fromkeys(_sources(group)):
            readers.setdefault(source, []).append(group)
    outputs = set(map(viewed, graph.outputs))
    paths: list[list[ChainStage]] = []
    open_ends: dict[Value, list[ChainStage]] = {}
    for group in groups:
        # Weights are as narrow as the inputs that they multiply.
        sized = group.root.output, viewed(group.anchor.inputs[0]) if group.anchor else group.root.output
        itemsize, weight_itemsize = (narrowed.get(value, value.dtype).itemsize for value in sized)
        stage, path = ChainStage(group, itemsize, weight_itemsize, with_pitch(group.root.output, pitches)), []
        candidates = [source for source in _sources(group) if source in open_ends and readers[source][0] is group]
        for source in sorted(candidates, key=lambda source: -typical(source.type.nbytes)):
            private = len(readers[source]) == 1 and source not in outputs
            reach = reach_into(group, source)
            # A stored result must be computed in full, and once.
            if reach and (private or (_is_reduction(group) and reach == Reach() and source.shape[1] == stage.shape[1])):
                path = open_ends.pop(source)
                path[-1].windowed, stage.reach = private, reach
                break
        if not path:
            paths.append(path)
        if _can_feed(stage) and (not path or path[-1].windowed):
            open_ends[stage.result] = path
        path.append(stage)
    return paths


def _sources(group: Group) -> Iterator[Value]:
    operands = (viewed(value) for node in group.nodes for value in node.inputs)
    return (value for value in operands if value.node not in group.nodes)


def _is_reduction(group: Group) -> bool:
    return group.anchor is not None and group.anchor.op is p.reduce


def _can_feed(stage: ChainStage) -> bool:
    anchor = stage.group.anchor
    is_placed = any(user.op in PLACERS for user in stage.result.users)
    return lined_shape(stage.group) is not None and not is_placed and not (anchor and anchor.op is winograd_output)


def _cut(path: list[ChainStage], machine: Machine) -> list[Chain]:
    """Into chains that fit the cache, with the fewest bytes going to memory between them."""
    best: list[tuple[int, list[int]]] = [(0, [0])]
    for end in range(1, len(path) + 1):
        last = path[end - 1]
        # A stored result goes to memory anyway, but is then read back from there.
        spilled = typical(last.result.type.count, _LARGE_EXTENT) * last.itemsize * (1 + last.windowed)
        starts = [start for start in range(max(end - MOST_STAGES, 0), end) if _fits(Chain(path[start:end], machine))]
        cost, cuts = min(best[start] for start in starts)
        best.append((cost + spilled, [*cuts, end]))
    chains = [Chain(path[start:end], machine) for start, end in pairwise(best[-1][1])]
    for chain in chains:
        chain.stages[0].reach, chain.stages[-1].windowed = None, False
    return chains


def _fits(chain: Chain) -> bool:
    if len(chain.stages) == 1 or chain.is_winograd:
        return True
    weights = min(sum(stage.weight_bytes for stage in chain.stages), 2 * chain.machine.light_bytes)
    band = max(typical(chain.least_band, _LARGE_EXTENT), 2)
    return typical(chain.window_bytes(band), _LARGE_EXTENT) + weights <= chain.machine.chain_bytes
