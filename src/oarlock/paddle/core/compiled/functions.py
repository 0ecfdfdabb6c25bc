"""A function of arrays as machine code, with its backward pass."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from oarlock.backends.forking import no_fork
from oarlock.backends.interface import Call
from oarlock.backends.memory_pool import POOL
from oarlock.compiler.graphs import compile_graph
from oarlock.compiler.training.bfloats import compute_in_float32
from oarlock.compiler.training.open_sizes import Function, Operand, lower_for_open_sizes
from oarlock.compiler.training.splitting import Split
from oarlock.engine.collecting import collecting_rarely
from oarlock.errors import UnsupportedError
from oarlock.ir import Array, Expr, Graph, Symbol, Value
from oarlock.options.host import fit_to_host
from oarlock.options.options import check_options, default_threads
from oarlock.primitives import Control
from oarlock.runtime.plan import Plan
from oarlock.store.plans import CachedPlans
from oarlock.store.programs import program_digest

Sizes = dict[Symbol, int]

_threads = functools.cache(default_threads)


class CompiledFunction:
    def __init__(
        self, function: Function, operands: Sequence[Operand], wanted: Sequence[int], packed: Mapping[int, Array]
    ) -> None:
        """`wanted` are the operands that need a gradient. The forward pass takes the `packed` ones as constants."""
        self.orders = [operand.order for operand in operands]
        with no_fork(), collecting_rarely():
            graph = lower_for_open_sizes(function, operands)
            if any(node.op is Control.read_elements or node.op is Control.read_shape for node in graph.nodes):
                raise UnsupportedError("a size depends on data, so a run could find that this code does not serve it")
            self.split = split = Split(graph, wanted)
            forward = split.forward()
            for position, array in packed.items():
                forward.replace_uses(forward.inputs[position], Value.constant(array.transpose(self.orders[position])))
            self._forward = _compile(forward, is_kept=not packed)
        # Numbered as the operands, and then what the forward pass gives.
        numbers = {x: n for n, x in reversed(list(enumerate([*split.inputs, *split.results, *split.extras])))}
        self.read, self.read_for_history = ([numbers[x] for x in read] for read in (split.read, split.read_for_history))
        self._backward: dict[tuple[int, ...], tuple[Plan | None, dict[int, int]]] = {}

    def bind(self, shapes: Sequence[Sequence[Any]]) -> Sizes | None:
        """None if it was made for other sizes."""
        sizes: Sizes = {}
        for value, order, shape in zip(self.split.inputs, self.orders, shapes, strict=True):
            for size, number in zip(value.shape, map(shape.__getitem__, order), strict=True):
                if isinstance(size, Expr):
                    (symbol,), ((_, factor),) = size.symbols, size.terms
                    size = factor * sizes.setdefault(symbol, max(number // factor, int(symbol.low)))
                if size != number:
                    return None
        return None if self._forward.broken_guard(sizes) else sizes

    def forward(self, arrays: Sequence[Array], sizes: Sizes) -> list[Array]:
        """All numbered arrays, as they lie in memory."""
        stored = [array.transpose(order) for array, order in zip(arrays, self.orders, strict=True)]
        return stored + _run(self._forward, stored, sizes)

    def backward(self, used: tuple[int, ...], arrays: Sequence[Array], sizes: Sizes) -> dict[int, Array]:
        """From those in `read`, and the seeds of the `used` results, the gradients by the operands' positions.

        A gradient that is a seed is that very array.
        """
        if used not in self._backward:
            with no_fork(), collecting_rarely():
                self._backward[used] = self._compile_backward(used)
        plan, numbers = self._backward[used]
        made = [*arrays, *_run(plan, arrays, sizes)] if plan else arrays
        return {position: made[number] for position, number in numbers.items()}

    def _compile_backward(self, used: tuple[int, ...]) -> tuple[Plan | None, dict[int, int]]:
        graph, positions = self.split.backward(self.split.read, used)
        gradients = dict(zip(positions, graph.outputs, strict=True))
        graph.outputs = [value for value in dict.fromkeys(graph.outputs) if value not in graph.inputs]
        numbers = {value: number for number, value in enumerate([*graph.inputs, *graph.outputs])}
        plan = _compile(graph, is_kept=True) if graph.outputs else None
        return plan, {position: numbers[value] for position, value in gradients.items()}


def _compile(graph: Graph, is_kept: bool) -> Plan:
    for number, value in enumerate(graph.inputs):
        value.name = f"operand {number}"
    graph.output_names = [f"result {number}" for number in range(len(graph.outputs))]
    compute_in_float32(graph)
    options = fit_to_host(check_options(precision="fp32"))
    cached = CachedPlans(program_digest(graph) if is_kept else None, options)
    return cached.first(functools.partial(compile_graph, graph, options))


def _run(plan: Plan, arrays: Sequence[Array], sizes: Sizes) -> list[Array]:
    return plan.run(arrays, Call(dict(sizes), _threads(), allocate=POOL.empty))
