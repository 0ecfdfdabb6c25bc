"""Gradients of eager tensors: `backward` and `grad`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.autodiff import gradients
from oarlock.backends.memory_pool import POOL
from oarlock.errors import OperandError, StateError, UnsupportedError
from oarlock.ir import Node, Value
from oarlock.paddle.autograd.modes import set_grad_enabled
from oarlock.paddle.autograd.tape_gradients import pull_through
from oarlock.paddle.core.compiled.variants import memory_order
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.tape import QUIET, Arrivals, CustomStep, EagerBuilder, Fresh, History, history_of
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.views import eager_value

Tensors = Tensor | Sequence[Tensor]
Seeds = Tensor | Sequence[Tensor | None] | None


class _Freed(CustomStep):
    def pull_back(self, result: History, gradient: Value, record: bool) -> Sequence[Value | None]:
        raise StateError("this graph's gradient was already taken; pass retain_graph=True the first time to keep it")


_FREED = _Freed()


def backward(tensors: Tensors, grad_tensors: Seeds = None, retain_graph: bool = False) -> None:
    """Adds the gradients to the `.grad` of every leaf that the tensors depend on."""
    found = _differentiate(
        tensors, grad_tensors, lambda value: getattr(value, "keeper", None) is not None, retain_graph, False, ()
    )
    for value, gradient in found.items():
        assert isinstance(value, History) and value.keeper is not None
        if (keeper := value.keeper()) is None:
            continue
        if (earlier := keeper._grad) is not None:
            gradient = _sum(Value.constant(earlier._array), gradient)
        assert gradient.data is not None
        keeper._grad = Tensor._holding(gradient.data if isinstance(gradient, Fresh) else np.array(gradient.data))


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensors | None = None,
) -> list[Tensor | None]:
    """With `create_graph`, the gradients have a history of their own, and can be differentiated again."""
    if not only_inputs:
        raise UnsupportedError("only_inputs=False is not supported")
    wanted = [history_of(eager_value(tensor)) for tensor in _listed(inputs)]
    blocked = [history_of(eager_value(tensor)) for tensor in _listed(no_grad_vars)]
    retain = create_graph if retain_graph is None else retain_graph
    found = _differentiate(outputs, grad_outputs, set(wanted).__contains__, retain, create_graph, blocked)
    for position, value in enumerate(wanted):
        if value not in found and not allow_unused:
            raise OperandError(
                f"the outputs do not depend on input {position}, or it has stop_gradient=True; "
                "pass allow_unused=True to get None for it"
            )
    with set_grad_enabled(create_graph):
        return [apply("assign", Tensor._of(found[value])) if value in found else None for value in wanted]


def _differentiate(
    outputs: Tensors,
    seeds: Seeds,
    is_wanted: Callable[[Value], bool],
    retain_graph: bool,
    create_graph: bool,
    blocked: Sequence[Value],
) -> dict[Value, Value]:
    if RECORDER.get() is not None:
        raise StateError("in a static program, gradients come from paddle.static.gradients")
    results = [history_of(eager_value(tensor)) for tensor in _listed(outputs)]
    given = _listed(seeds) or [None] * len(results)
    if len(given) != len(results):
        raise OperandError(f"{len(results)} outputs need as many gradients, not {len(given)}")

    def pull(_: Node, result: Value, gradient: Value, needed: Sequence[bool]) -> Sequence[Value | None]:
        assert isinstance(result, History) and result.step is not None
        step = result.step
        if isinstance(step.op, CustomStep):
            shares = step.op.pull_back(result, gradient, create_graph)
        else:
            shares = pull_through(step, result, gradient, needed, create_graph)
        if not retain_graph:
            step.op, step.inputs, step.saved = _FREED, (), ()
        return shares

    def finish(value: Value, gradient: Value) -> Value | None:
        if isinstance(value, History):
            if value.step is not None and value.step.op is _FREED and not is_wanted(value):
                _FREED.pull_back(value, gradient, create_graph)
            for hook in list(value.hooks.values()) if value.hooks else ():
                gradient = hook(gradient)
        return None if value in blocked else gradient

    def add(a: Value, b: Value) -> Value:
        if not (isinstance(a, Arrivals) and isinstance(b, Arrivals)):
            return p.add(a, b) if create_graph else _sum(a, b)
        both = {n: add(a.gradients[n], gradient) for n, gradient in b.gradients.items() if n in a.gradients}
        return Arrivals({**a.gradients, **b.gradients, **both})

    def matters(value: Value) -> bool:
        """A freed step counts, so that a gradient that reaches one raises instead of vanishing."""
        if not isinstance(value, History):
            return False
        return is_wanted(value) or (value.step is not None and value.step.op is _FREED)

    with EagerBuilder(recording=create_graph).active(), set_grad_enabled(create_graph):
        starts = [_seed(result, seed) for result, seed in zip(results, given, strict=True)]
        return gradients(results, starts, matters, pull, finish, add)


def _sum(a: Value, b: Value) -> Value:
    """It lies in memory as `b` does."""
    assert a.data is not None and b.data is not None
    order = memory_order(b.data)
    total = POOL.empty([b.data.shape[axis] for axis in order], b.dtype).transpose(p.inverse_permutation(order))
    return Fresh(b.type, "", QUIET.copy().run(np.add, a.data, b.data, total))


def _seed(result: Value, seed: Tensor | None) -> Value:
    if seed is None:
        return p.full(result.shape, 1, result.dtype)
    if seed._type.shape != result.shape:
        raise OperandError(f"a gradient of shape {seed.shape} does not fit an output of type {result.type}")
    return p.converted(eager_value(seed), result.dtype)


def _listed(tensors: Any) -> list[Any]:
    return [] if tensors is None else [tensors] if isinstance(tensors, Tensor) else list(tensors)
