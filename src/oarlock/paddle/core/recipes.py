"""Remembers what an operator does for operands of given types, so that a repeated call is just its NumPy kernels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oarlock.errors import UnsupportedError
from oarlock.ir import Graph, Node, TensorType, Value
from oarlock.ir.rewrite import remove_dead_nodes
from oarlock.ir.types import static_shape
from oarlock.paddle.core.tape import remember
from oarlock.paddle.core.tensor import Tensor
from oarlock.passes.folding import FoldingBuilder
from oarlock.primitives import VIEWS, Primitive, broadcast, sizes, stop_gradient


@dataclass
class Recipe:
    """Values are numbered: the operands, then the constants, then the result of each step."""

    constants: list[Value]
    steps: list[tuple[Node, Callable[..., Any], list[int]]]
    results: list[int]
    # False if every result is known to be a new array.
    may_share_memory: bool

    def __post_init__(self) -> None:
        self._constant_arrays = [constant.data for constant in self.constants]

    @np.errstate(all="ignore")
    def run(self, arrays: list[Any]) -> list[Tensor]:
        """It extends `arrays`."""
        arrays += self._constant_arrays
        fetch = arrays.__getitem__
        for _, kernel, reads in self.steps:
            arrays.append(np.asarray(kernel(*map(fetch, reads))))
        return list(map(Tensor._holding, map(fetch, self.results)))

    @np.errstate(all="ignore")
    def run_tracked(self, operands: list[Value]) -> list[Value]:
        values = operands + self.constants
        for node, kernel, reads in self.steps:
            inputs = [values[number] for number in reads]
            values.append(remember(node.op, inputs, node.attrs, np.asarray(kernel(*[x.data for x in inputs]))))
        return [values[number] for number in self.results]


def trace(function: Callable[[Sequence[Value]], list[Value]], types: Sequence[TensorType]) -> Recipe | None:
    """None where what the function does, or the shape of a result, depends on the operands' data."""
    graph = Graph([Value(type) for type in types])
    try:
        with FoldingBuilder(graph).active():
            graph.outputs = function(graph.inputs)
    except UnsupportedError:
        return None
    if graph.guards or any(node.op is sizes or static_shape(node.output.shape) is None for node in graph.nodes):
        return None
    remove_dead_nodes(graph)
    constants = graph.constants()
    for constant in constants:
        assert constant.data is not None
        # A result that is read-only gets copied, so no tensor can write to these.
        constant.data = constant.data.view()
        constant.data.flags.writeable = False
    numbers = {value: i for i, value in enumerate([*graph.inputs, *constants, *(node.output for node in graph.nodes)])}
    steps: list[tuple[Node, Callable[..., Any], list[int]]] = []
    for node in graph.nodes:
        assert isinstance(node.op, Primitive)
        kernel = partial(node.op.kernel, **node.attrs) if node.attrs else node.op.kernel
        steps.append((node, kernel, [numbers[value] for value in node.inputs]))
    return Recipe(constants, steps, [numbers[value] for value in graph.outputs], any(map(_may_share, graph.outputs)))


def _may_share(result: Value) -> bool:
    while (node := result.made_by(*VIEWS, stop_gradient)) and node.op is not broadcast:
        result = node.inputs[0]
    return result.node is None or result.node.op is broadcast
