"""Cuts a graph into segments, each for one back end, that can run one after another."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from oarlock.backends.interface import Backend
from oarlock.ir import Graph, Node, Value


@dataclass
class Segment:
    # None for a reading, a branch or a loop: a single node that the engine runs itself.
    backend: Backend | None
    nodes: list[Node] = field(default_factory=list)

    def inputs(self) -> list[Value]:
        inside = set(self.nodes)
        operands = dict.fromkeys(value for node in self.nodes for value in node.inputs)
        return [value for value in operands if value.data is None and value.node not in inside]

    def outputs(self, graph: Graph) -> list[Value]:
        inside = set(self.nodes)
        results = (value for node in self.nodes for value in node.outputs)
        return [value for value in results if value in graph.outputs or not inside.issuperset(value.users)]


def partition(graph: Graph, backends: Sequence[Backend]) -> list[Segment]:
    """A node goes to the first back end that takes it; the last must take all.

    It joins that back end's earliest segment that comes no sooner than those of its operands. So segments grow
    as large as they can, and no cycle forms. But none moves ahead of a node that the engine runs, since it may
    rely on what is read there.
    """
    segments: list[Segment] = []
    positions: dict[Node | None, int] = {None: 0}
    barrier = 0
    for node in graph.nodes:
        if node.regions or not node.outputs:
            segments.append(Segment(None, [node]))
            barrier = positions[node] = len(segments)
            continue
        backend = next(backend for backend in backends if backend.refusal(node) is None)
        earliest = max([barrier, *(positions[value.node] for value in node.inputs)])
        candidates = (i for i in range(earliest, len(segments)) if segments[i].backend is backend)
        position = positions[node] = next(candidates, len(segments))
        if position == len(segments):
            segments.append(Segment(backend))
        segments[position].nodes.append(node)
    return segments
