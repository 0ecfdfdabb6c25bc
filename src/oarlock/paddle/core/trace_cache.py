"""Remembers what an operator does for operands of given types, so that a repeated call is just its NumPy kernels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oarlock.errors import UnsupportedError
from oarlock.ir import Array, Graph, Node, TensorType, Value
from oarlock.ir.rewrite import remove_dead_nodes
from oarlock.ir.sizes import symbols_of
from oarlock.ir.types import static_shape
from oarlock.paddle.core.numpy_kernels import kernel_for
from oarlock.paddle.core.tape import QUIET, remember
from oarlock.primitives import VIEWS, Primitive, add, broadcast, conv, multiply, sizes, stop_gradient
from oarlock.primitives.folding import FoldingBuilder

MOST_TRACED_CALLS = 2048

Traceable = Callable[[Sequence[Value]], list[Value]]


class TracedStep(NamedTuple):
    kernel: Callable[..., Any]
    reads: list[int]
    op: Primitive
    attrs: Mapping[str, Any]
    # Only where its sizes are fixed.
    result: TensorType | None


@dataclass
class TracedCall:
    """Values are numbered: the operands, then the constants, then the result of each step."""

    constants: list[Value]
    steps: list[TracedStep]
    results: list[int]
    # Whether every result is known to be a new array, or known to come from the first operand by views alone.
    all_new: bool
    all_views: bool
    # The operand that a convolution takes as its filters.
    filters: int | None
    # What generated code would save, without and with a gradient. None where that is too little.
    excess: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        self._constant_arrays = [constant.data for constant in self.constants]
        # Most calls are one kernel on all that is given.
        given = self.results[0] if len(self.steps) == len(self.results) == 1 else -1
        self._is_one_kernel = given >= 0 and self.steps[0].reads == list(range(given))

    def compute(self, arrays: list[Any]) -> list[Array]:
        """It extends `arrays`."""
        arrays += self._constant_arrays
        run = QUIET.copy().run
        if self._is_one_kernel:
            return [np.asarray(run(self.steps[0][0], *arrays))]
        fetch = arrays.__getitem__
        for step in self.steps:
            arrays.append(np.asarray(run(step[0], *map(fetch, step[1]))))
        return list(map(fetch, self.results))

    def run_tracked(self, operands: list[Value]) -> list[Value]:
        values, run = operands + self.constants, QUIET.copy().run
        for kernel, reads, op, attrs, result in self.steps:
            inputs = [values[number] for number in reads]
            values.append(remember(op, inputs, attrs, np.asarray(run(kernel, *[x.data for x in inputs])), result))
        return [values[number] for number in self.results]


def trace(function: Traceable, types: Sequence[TensorType]) -> TracedCall | None:
    """For fixed sizes. None where what the function does, or the shape of a result, depends on the operands' data."""
    graph = traced_graph(function, types)
    return None if graph is None else replay_of(graph)


def traced_graph(function: Traceable, types: Sequence[TensorType]) -> Graph | None:
    graph = Graph([Value(type) for type in types])
    try:
        with FoldingBuilder(graph).active():
            graph.outputs = function(graph.inputs)
    except UnsupportedError:
        return None
    mentioned = [size for node in graph.nodes for size in node.output.shape]
    mentioned += [size for node in graph.nodes if node.op is sizes for size in node.attrs["values"]]
    mentioned += [side for condition in graph.guards for side in (condition.left, condition.right)]
    # A size that comes from data has no value to tune for.
    if any(symbol.likely is None for size in mentioned for symbol in symbols_of(size)):
        return None
    remove_dead_nodes(graph)
    return graph


def replay_of(graph: Graph) -> TracedCall:
    constants = graph.constants()
    for constant in constants:
        assert constant.data is not None
        # A result that is read-only gets copied, so no tensor can write to these.
        constant.data = constant.data.view()
        constant.data.flags.writeable = False
    numbers = {value: i for i, value in enumerate([*graph.inputs, *constants, *(node.output for node in graph.nodes)])}
    steps = []
    for node in graph.nodes:
        assert isinstance(node.op, Primitive)
        reads = [numbers[value] for value in node.inputs]
        result = None if static_shape(node.output.shape) is None else node.output.type
        kernel = _add_in_place if _adds_to_spare_product(node, graph) else kernel_for(node.op, node.attrs)
        steps.append(TracedStep(kernel, reads, node.op, node.attrs, result))
    sources = list(map(_source, graph.outputs))
    filters = [_source(node.inputs[1]) for node in graph.nodes if node.op is conv]
    return TracedCall(
        constants,
        steps,
        [numbers[value] for value in graph.outputs],
        all_new=all(source.node is not None and source.node.op is not broadcast for source in sources),
        all_views=all(source in graph.inputs[:1] for source in sources),
        filters=next((graph.inputs.index(x) for x in filters if x in graph.inputs), None),
    )


def _adds_to_spare_product(node: Node, graph: Graph) -> bool:
    """As the shift of a normalisation does. No gradient reads such a product, so the sum can take its memory."""
    if node.op is not add or not (product := node.inputs[0]).made_by(multiply):
        return False
    return product.type == node.output.type and graph.has_one_use(product)


def _add_in_place(product: Array, term: Array) -> Any:
    return np.add(product, term, product)


def _source(result: Value) -> Value:
    """The value whose memory the result may share."""
    while (node := result.made_by(*VIEWS, stop_gradient)) and node.op is not broadcast:
        result = node.inputs[0]
    return result
