"""Records the Python functions of a branch or a loop as the bodies of one node."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Graph, Node, Origin, TensorType
from oarlock.ir.types import FLOAT32, UNKNOWN, array_of, is_inexact
from oarlock.operators.control.control_flow import if_node, while_node
from oarlock.paddle.core.tape import GRAD_ENABLED
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static import nests
from oarlock.paddle.static.recorder import ProgramRecorder


def record_branch(recorder: ProgramRecorder, pred: Tensor, functions: Sequence[Callable[[], Any]]) -> Any:
    condition = recorder.value_of(pred)
    bodies, returned = [], []
    for function in functions:
        with recorder.nested() as (body, _):
            returned.append(function())
            bodies.append(body)
    on_true, on_false = nests.leaves(returned[0]), _leaves_like(returned[0], returned[1], "cond")
    merged, sources = [], []
    for pair in zip(on_true, on_false, strict=True):
        if not any(isinstance(leaf, Tensor) for leaf in pair) and (pair[0] is pair[1] or pair[0] == pair[1]):
            merged.append(pair[0])
            continue
        tensors = [_as_tensor(leaf, pair, "cond") for leaf in pair]
        values = list(map(recorder.value_of, tensors))
        for body, value in zip(bodies, values, strict=True):
            body.outputs.append(value)
        merged.append(recorder.new_tensor(common_type(values[0].type, values[1].type, "cond")))
        sources.append(tensors)
    results = [leaf for leaf in merged if isinstance(leaf, Tensor)]
    values = list(map(recorder.value_of, results))
    _add(recorder, if_node(condition, bodies, values, Origin("if", values[0].name if values else "")), results, sources)
    return nests.with_leaves(returned[0], object, merged)


def record_loop(
    recorder: ProgramRecorder, test: Callable[[Any], Tensor], step: Callable[[Any], Any], variables: Any
) -> Any:
    """`test` and `step` take the whole nest of variables."""
    initial = [_as_tensor(leaf, (), "while_loop") for leaf in nests.leaves(variables)]
    first = recorder.value_of(test(nests.with_leaves(variables, object, initial)))
    starts = list(map(recorder.value_of, initial))
    types = [value.type for value in starts]
    while True:
        with recorder.nested(types) as (body, arguments):
            leaves = _leaves_like(variables, step(nests.with_leaves(variables, object, arguments)), "while_loop")
            following = [_as_tensor(leaf, [old], "while_loop") for leaf, old in zip(leaves, initial, strict=True)]
            carried = list(map(recorder.value_of, following))
            body.outputs = [recorder.value_of(test(nests.with_leaves(variables, object, following))), *carried]
        widened = [common_type(type, value.type, "while_loop") for type, value in zip(types, carried, strict=True)]
        if widened == types:
            break
        # The body may have built in a size that turns out to change, so it is recorded again.
        forget(body)
        types = widened
    results = list(map(recorder.new_tensor, types))
    values = list(map(recorder.value_of, results))
    node = while_node(first, starts, body, values, Origin("while", values[0].name))
    _add(recorder, node, results, list(zip(initial, following, strict=True)))
    return nests.with_leaves(variables, object, results)


def _add(recorder: ProgramRecorder, node: Node, results: Sequence[Tensor], sources: Sequence[Sequence[Tensor]]) -> None:
    for result, tensors in zip(results, sources, strict=True):
        wanted = GRAD_ENABLED.get() and not all(tensor.stop_gradient for tensor in tensors)
        result._wants_gradient = wanted and is_inexact(result._dtype)
    recorder.add_node(node)


def forget(body: Graph) -> None:
    for node in body.nodes:
        for value in node.inputs:
            value.users.remove(node)


def _leaves_like(model: Any, nest: Any, caller: str) -> list[Any]:
    """The leaves of `nest`, in the order of `model`'s. Lists and tuples count as alike."""
    if isinstance(model, dict) and isinstance(nest, dict) and model.keys() == nest.keys():
        return [leaf for key in model for leaf in _leaves_like(model[key], nest[key], caller)]
    if isinstance(model, list | tuple) and isinstance(nest, list | tuple) and len(model) == len(nest):
        return [leaf for pair in zip(model, nest, strict=True) for leaf in _leaves_like(pair[0], pair[1], caller)]
    forms = [nests.describe(part, lambda leaf: "leaf") for part in (model, nest)]
    if forms[0] != forms[1]:
        raise OperandError(f"{caller}: the values must nest in the same way, but nest as {forms[0]} and {forms[1]}")
    return nests.leaves(nest)


def _as_tensor(leaf: Any, peers: Sequence[Any], caller: str) -> Tensor:
    """A number takes the dtype of a tensor among its peers."""
    if isinstance(leaf, Tensor):
        return leaf
    if not isinstance(leaf, int | float):
        raise OperandError(f"{caller}: only tensors and numbers can depend on a condition, not {leaf!r}")
    dtypes = (peer._dtype for peer in peers if isinstance(peer, Tensor))
    return Tensor._holding(np.array(leaf, next(dtypes, FLOAT32 if isinstance(leaf, float) else array_of(leaf).dtype)))


def common_type(a: TensorType, b: TensorType, caller: str) -> TensorType:
    if (a.dtype, a.rank) != (b.dtype, b.rank):
        raise OperandError(f"{caller}: a value must keep its dtype and rank, but is both {a} and {b}")
    return a.with_shape(x if x == y else UNKNOWN for x, y in zip(a.shape, b.shape, strict=True))
