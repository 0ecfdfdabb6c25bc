"""Calls a compiled function on tensors, and enters it in their history as one step."""

from collections.abc import Mapping, Sequence
from typing import Any

from oarlock import primitives as p
from oarlock.ir import Array, Value
from oarlock.paddle.core.compiled.functions import CompiledFunction, Sizes
from oarlock.paddle.core.compiled.kept import Kept
from oarlock.paddle.core.numpy_kernels import at_sizes
from oarlock.paddle.core.tape import Fresh, History, JointStep, Tracked, restored
from oarlock.paddle.core.tensor import Tensor


def call_compiled(function: CompiledFunction, sizes: Sizes, operands: Sequence[Value]) -> list[Tensor]:
    """The operands that it gives a gradient must be tracked."""
    split = function.split
    arrays = function.forward([operand.data for operand in operands], sizes)  # type: ignore[misc]
    stored = arrays[len(operands) : len(operands) + len(split.results)]
    results = [x if perm is None else x.transpose(perm) for x, perm in zip(stored, split.perms, strict=True)]
    if not split.gradients:
        return list(map(Tensor._holding, results))
    step = _CompiledStep(function, sizes, operands, arrays)
    joint = step.join([operands[position] for position in split.gradients])
    return [
        Tensor._of(step.result(joint, position, x)) if position in split.seeds else Tensor._holding(x)
        for position, x in enumerate(results)
    ]


class _CompiledStep(JointStep):
    def __init__(self, function: CompiledFunction, sizes: Sizes, operands: Sequence[Value], arrays: list[Array]):
        self._function, self._sizes = function, sizes
        self._histories = [operand.history if type(operand) is Tracked else None for operand in operands]
        self._kept = Kept({number: arrays[number] for number in (*function.read, *function.read_for_history)})

    def pull_all(self, joint: History, arrived: Mapping[int, Value], record: bool) -> Sequence[Value | None]:
        function, used = self._function, tuple(sorted(arrived))
        seeds = [self._seed(position, arrived[position]) for position in used]
        found = self._step_by_step(joint, used, seeds) if record else self._at_once(used, seeds)
        return [found.get(position) for position in function.split.gradients]

    def _at_once(self, used: tuple[int, ...], seeds: Sequence[Value]) -> dict[int, Value]:
        function = self._function
        given: list[Any] = [*self._kept.read(function.read), *(seed.data for seed in seeds)]
        taken, shares = set(map(id, given)), {}
        for position, array in function.backward(used, given, self._sizes).items():
            share = Value.constant(array.transpose(p.inverse_permutation(function.orders[position])))
            shares[position] = share if id(array) in taken else Fresh(share.type, "", share.data)
            taken.add(id(array))
        return shares

    def _step_by_step(self, joint: History, used: tuple[int, ...], seeds: Sequence[Value]) -> dict[int, Value]:
        """On the eager builder, so that the gradients get a history of their own."""
        function, read = self._function, self._function.read_for_history
        kept = [self._with_history(joint, *pair) for pair in zip(read, self._kept.read(read), strict=True)]
        graph, positions = function.split.backward(function.split.read_for_history, used)
        values = dict(zip(graph.inputs, [*kept, *seeds], strict=True))
        for node in graph.nodes:
            assert isinstance(node.op, p.Primitive)
            values[node.output] = node.op(*(values.get(x, x) for x in node.inputs), **at_sizes(node.attrs, self._sizes))
        return {
            position: p.permuted(values.get(value, value), p.inverse_permutation(function.orders[position]))
            for position, value in zip(positions, graph.outputs, strict=True)
        }

    def _seed(self, position: int, arrived: Value) -> Value:
        """As the result lies in memory."""
        perm = self._function.split.perms[position]
        return arrived if perm is None else p.permuted(arrived, p.inverse_permutation(perm))

    def _with_history(self, joint: History, number: int, array: Array) -> Value:
        function = self._function
        if number < len(self._histories):
            order = function.orders[number]
            return p.permuted(restored(self._histories[number], array.transpose(p.inverse_permutation(order))), order)
        if (position := number - len(self._histories)) not in function.split.seeds:
            return Value.constant(array)
        perm = function.split.perms[position] or tuple(range(array.ndim))
        return p.permuted(self.result(joint, position, array.transpose(perm)), p.inverse_permutation(perm))
