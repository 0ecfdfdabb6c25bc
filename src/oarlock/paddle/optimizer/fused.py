"""Update rules that start on NumPy, and become one pass of generated code once that pays."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.backends.forking import no_fork
from oarlock.codegen.targets import host_targets
from oarlock.ir import Array, DType, Graph, Symbol, TensorType, Value
from oarlock.ir.types import FLOAT32
from oarlock.paddle.core.compiled import hot_calls
from oarlock.paddle.core.trace_cache import replay_of, traced_graph

Rule = Callable[..., list[Value]]

# What NumPy spends on a step of a rule, as `hot_calls` counts.
_PER_STEP, _ELEMENTS_PER_UNIT = 1000, 2


def update(rule: Rule, changed: Sequence[Array], grad: Array, *numbers: float) -> None:
    """`rule` takes the arrays, the gradient and the numbers, and gives what replaces the arrays."""
    _update_for(rule, grad.dtype, len(changed) + 1, len(numbers)).run([*changed, grad], numbers)


def decayed(weights: Value, grad: Value, decay: Value) -> Value:
    return p.add(p.multiply(weights, decay), grad)


class _Update:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._on_numpy, self._work = graph, replay_of(graph), 0
        self._native: Callable[[Sequence[Array], Sequence[float]], None] | None = None

    def run(self, arrays: Sequence[Array], numbers: Sequence[float]) -> None:
        dtype = arrays[0].dtype
        if dtype == FLOAT32 and all(
            x.flags.c_contiguous and x.flags.aligned and x.shape == arrays[0].shape for x in arrays
        ):
            self._work += len(self._graph.nodes) * (_PER_STEP + arrays[0].size // _ELEMENTS_PER_UNIT)
            if self._native is None and self._work >= hot_calls.WORK_BEFORE_COMPILING and host_targets():
                from oarlock.backends.cpu.updates import NativeUpdate  # Short programs do without the compiler.

                with no_fork():
                    self._native = NativeUpdate(self._graph, len(arrays), host_targets()[0]).run
            if self._native:
                return self._native(arrays, numbers)
        results = self._on_numpy.compute([*arrays, *np.array(numbers, dtype)[:, None]])
        for array, result in zip(arrays, results, strict=False):
            array[...] = result
        return None


@functools.cache
def _update_for(rule: Rule, dtype: DType, arrays: int, numbers: int) -> _Update:
    elements = TensorType(dtype, (Symbol("elements", 2, likely=2).size,))
    graph = traced_graph(lambda values: rule(*values), [*[elements] * arrays, *[TensorType(dtype, (1,))] * numbers])
    assert graph is not None
    return _Update(graph)
