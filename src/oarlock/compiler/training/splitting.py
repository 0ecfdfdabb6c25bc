"""Differentiates a graph, and chooses what its forward pass keeps for the backward one."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from oarlock import primitives as p
from oarlock.autodiff import gradients
from oarlock.autodiff.rules import passes_gradient
from oarlock.backends.device_neutral.fusion import stretches
from oarlock.backends.device_neutral.views import viewed
from oarlock.backends.forking import no_fork
from oarlock.errors import UnsupportedError
from oarlock.ir import Graph, Node, Value
from oarlock.ir.rewrite import rewrite
from oarlock.ir.sizes import symbols_of
from oarlock.ir.types import is_inexact
from oarlock.passes import layout, simplify
from oarlock.primitives.folding import FoldingBuilder

_MOST_SWEEPS = 8


class _Pass(NamedTuple):
    nodes: list[Node]
    # By the positions of the inputs.
    gradients: dict[int, Value]


class Split:
    """Each result stays in the order in which it is made, and each gradient comes in its operand's."""

    def __init__(self, graph: Graph, wanted: Sequence[int]) -> None:
        """It takes over the graph. `wanted` are the positions of the inputs that need a gradient."""
        self._graph, builder = graph, FoldingBuilder(graph)
        # The other passes would change what a gradient does at a tie, or drop the ops that steer it.
        for _ in range(_MOST_SWEEPS):
            if not rewrite(builder, [*layout.RULES, simplify.merge_views, simplify.drop_idle_transposes]):
                break
        self.inputs, self._forward_nodes = graph.inputs, list(graph.nodes)
        transposes = [result.made_by(p.transpose) for result in graph.outputs]
        # What turns each result into the function's own.
        self.perms: list[tuple[int, ...] | None] = [node.attrs["perm"] if node else None for node in transposes]
        self.results = [node.inputs[0] if node else x for node, x in zip(transposes, graph.outputs, strict=True)]

        self._leaves = {position: graph.inputs[position] for position in wanted}
        self._varying = _reached_from(set(self._leaves.values()), graph.nodes)
        self.seeds = {n: Value(x.type) for n, x in enumerate(self.results) if x in self._varying}
        self._passes: dict[tuple[int, ...], _Pass] = {}
        self._lock = threading.Lock()
        self._whole = self._pass_for(tuple(self.seeds))
        self.gradients = self._whole.gradients

        self._stored = self._choose_stored()
        self.read = self._sources(self._stored.__contains__)
        self.read_for_history = self._sources(self._needs_no_history)
        known = {symbol for value in graph.inputs for size in value.shape for symbol in symbols_of(size)}
        values = [*self.seeds.values(), *self.read, *(node.output for node in self._whole.nodes)]
        if not all(symbols_of(size) <= known for value in values for size in value.shape):
            raise UnsupportedError("the size of a gradient depends on data")

    @property
    def extras(self) -> list[Value]:
        """What the forward pass gives after the results."""
        given = {*self.inputs, *self.results}
        return [value for value in dict.fromkeys([*self.read, *self.read_for_history]) if value not in given]

    def forward(self) -> Graph:
        return self._graph.extract(self._forward_nodes, self.inputs, [*self.results, *self.extras])

    def backward(self, read: Sequence[Value], used: tuple[int, ...]) -> tuple[Graph, list[int]]:
        """From `read` or `read_for_history`, and the seeds of the `used` results, to the gradients of some inputs.

        A seed of zeros would not do for the others, since it can meet an infinite slope.
        """
        backward = self._pass_for(used)
        inputs, outputs = [*read, *map(self.seeds.__getitem__, used)], list(backward.gradients.values())
        steps = _steps(backward, set(read).__contains__)
        return self._graph.extract(steps, inputs, outputs), list(backward.gradients)

    def _pass_for(self, used: tuple[int, ...]) -> _Pass:
        graph, is_leaf = self._graph, set(self._leaves.values()).__contains__
        with no_fork(), self._lock:
            if used not in self._passes:
                start = len(graph.nodes)
                with FoldingBuilder(graph).active():
                    found = gradients([self.results[n] for n in used], [self.seeds[n] for n in used], is_leaf)
                reached = {position: found[x] for position, x in self._leaves.items() if x in found}
                self._passes[used] = _Pass(graph.nodes[start:], reached)
            return self._passes[used]

    def _choose_stored(self) -> set[Value]:
        """What the forward pass stores anyway. The rest is made again from that, where it costs no kernel."""
        stored = {*self.inputs, *self.results}
        for node in self._forward_nodes:
            stored.update(viewed(x) for x in node.inputs if not _is_cheap(node) or stretches(node, x))
            if not _is_cheap(node):
                stored.update(x for x in node.outputs if len(x.users) > 1 and x not in self._varying)
        needed = set(map(viewed, self._sources({*self.inputs, *_results_of(self._forward_nodes)}.__contains__)))
        at_hand = set(stored)
        for node in self._forward_nodes:
            if _is_cheap(node) and all(x in at_hand or x.data is not None for x in node.inputs):
                at_hand.add(node.output)
            else:
                stored.update(late := needed.intersection(node.outputs))
                at_hand.update(late)
        return stored

    def _needs_no_history(self, value: Value) -> bool:
        """A gradient of the gradient reaches inputs and results. What lies between them must be made again for it."""
        if value in self.inputs or (node := value.node) is None:
            return True
        if value in self._varying:
            return value in self.results and value in self.read
        return value in self.read or not isinstance(node.op, p.Primitive) or not node.op.pure

    def _sources(self, is_given: Callable[[Value], bool]) -> list[Value]:
        seeds = set(self.seeds.values())
        operands = [*(x for node in _steps(self._whole, is_given) for x in node.inputs), *self.gradients.values()]
        return [x for x in dict.fromkeys(operands) if x.data is None and x not in seeds and is_given(x)]


def _steps(backward: _Pass, is_given: Callable[[Value], bool]) -> list[Node]:
    """All that the pass runs. A node of the forward pass that is made again comes just before its first reader."""
    live = set(backward.gradients.values())
    for node in reversed(backward.nodes):
        live.update(node.inputs if node.output in live else ())
    steps: dict[Node, None] = {}
    pending = [*backward.gradients.values(), *(node.output for node in reversed(backward.nodes) if node.output in live)]
    while pending:
        maker = pending[-1].node
        if maker is None or maker in steps or is_given(pending[-1]):
            pending.pop()
        elif missing := [x for x in maker.inputs if x.node and x.node not in steps and not is_given(x)]:
            pending += missing
        else:
            steps[maker] = None
    return list(steps)


def _is_cheap(node: Node) -> bool:
    return isinstance(node.op, p.Elementwise) or node.op in (*p.VIEWS, p.sizes, p.iota)


def _results_of(nodes: Iterable[Node]) -> list[Value]:
    return [value for node in nodes for value in node.outputs]


def _reached_from(leaves: set[Value], nodes: Iterable[Node]) -> set[Value]:
    """The values through which a gradient can flow to the leaves."""
    reached = set(leaves)
    for node in nodes:
        if any(x in reached and passes_gradient(node.op, position) for position, x in enumerate(node.inputs)):
            reached.update(value for value in node.outputs if is_inexact(value.dtype))
    return reached
