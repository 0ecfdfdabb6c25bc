"""Cuts out of a recorded program the part that some results need, as a graph of its own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from oarlock.errors import InputError, StateError
from oarlock.ir import Graph, Node, Origin, Value
from oarlock.ir.regions import asserts
from oarlock.paddle.static.gradient_node import WATCH, watched_by
from oarlock.paddle.static.recorder import ProgramRecorder


def nodes_behind(nodes: Sequence[Node], outputs: Iterable[Value], given: Collection[Value] = ()) -> list[Node]:
    needed, found = set(outputs), []
    for node in reversed(nodes):
        if asserts(node) or any(value in needed and value not in given for value in node.outputs):
            needed.update(node.inputs)
            found.append(node)
    return found[::-1]


class Extraction:
    """`fed` values become inputs under the names given, whatever they were. They come first, used or not."""

    def __init__(
        self,
        recorder: ProgramRecorder,
        outputs: Sequence[Value],
        fed: Mapping[Value, str] | None = None,
        for_test: bool = False,
    ) -> None:
        self.graph = Graph(output_names=[f"fetch_name_{column}" for column in range(len(outputs))])
        # The constants of the graph, by those of the recorded program.
        self.constants: dict[Value, Value] = {}
        self._recorder, self._for_test, self._fed = recorder, for_test, fed or {}
        self._copies: dict[Value, Value] = {}

        nodes = nodes_behind(recorder.graph.nodes, outputs, self._fed)
        self._watched = {value for node in nodes for value in watched_by(node)}
        used = dict.fromkeys([*(value for node in nodes for value in node.inputs), *outputs])
        declared = {value: value.name for value in recorder.graph.inputs if value in used and value not in self._fed}
        for value, name in {**self._fed, **declared}.items():
            self._define(value, self._input(value, name), self.graph)
        for value in used:
            if value in recorder.captured and value not in self._fed:
                self.constants[value] = Value.constant(recorder.captured[value]._array)
                self._define(value, self.constants[value], self.graph)
        self._copy_nodes(nodes, outputs, self.graph)

    def _input(self, value: Value, name: str) -> Value:
        """Inputs that were declared under one name are one input."""
        for other in self.graph.inputs:
            if other.name == name:
                if other.type != value.type:
                    raise InputError(f"two inputs are named {name!r}: one {other.type}, and one {value.type}")
                return other
        self.graph.inputs.append(Value(value.type, name))
        return self.graph.inputs[-1]

    def _define(self, value: Value, copy: Value, graph: Graph) -> None:
        if value in self._watched:
            watched = Value(copy.type, copy.name)
            graph.nodes.append(WATCH.make_node({"x": copy}, [watched], Origin("gradients")))
            copy = watched
        if value not in self._fed or value not in self._copies:
            self._copies[value] = copy

    def _copy_nodes(self, nodes: Sequence[Node], outputs: Sequence[Value], graph: Graph) -> None:
        for node in nodes:
            results = [Value(value.type, value.name) for value in node.outputs]
            inputs, bodies = map(self._copy_of, node.inputs), map(self._copy_body, node.regions)
            graph.nodes.append(Node(node.op, inputs, self._attrs(node), results, node.origin, bodies))
            for value, result in zip(node.outputs, results, strict=True):
                self._define(value, result, graph)
        graph.outputs = list(map(self._copy_of, outputs))

    def _copy_of(self, value: Value) -> Value:
        if value not in self._copies:
            raise StateError(f"{value.name!r} is used outside the branch or loop that made it; return it from there")
        return self._copies[value]

    def _copy_body(self, body: Graph) -> Graph:
        copy = Graph([Value(value.type, value.name) for value in body.inputs], output_names=list(body.output_names))
        self._copies.update(zip(body.inputs, copy.inputs, strict=True))
        self._copy_nodes(nodes_behind(body.nodes, body.outputs), body.outputs, copy)
        return copy

    def _attrs(self, node: Node) -> Mapping[str, Any]:
        if self._for_test and node.op.name in ("batch_norm", "dropout"):
            return {**node.attrs, "is_test": True} | dict.fromkeys({"trainable_statistics"} & node.attrs.keys(), False)
        return node.attrs
