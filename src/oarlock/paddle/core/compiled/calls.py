"""Calls a compiled function on tensors, and enters it in their history as one step."""

from collections.abc import Mapping, Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Array, Value
from oarlock.ir.sizes import evaluate
from oarlock.paddle.core.compiled.functions import CompiledFunction, Sizes
from oarlock.paddle.core.numpy_kernels import at_sizes
from oarlock.paddle.core.tape import Fresh, History, JointStep, Tracked, check_unchanged, restored
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.write_times import write_clock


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
        self._function, self._sizes, self._time = function, sizes, write_clock()
        self._histories = [operand.history if type(operand) is Tracked else None for operand in operands]
        self._kept = {number: arrays[number] for number in (*function.read, *function.read_for_history)}

    def pull_all(self, joint: History, arrived: Mapping[int, Value], record: bool) -> Sequence[Value | None]:
        function, split = self._function, self._function.split
        read = function.read_for_history if record else function.read
        check_unchanged((self._kept[number] for number in read), self._time)
        seeds = [self._seed(position, arrived.get(position)) for position in split.seeds]
        orders = [p.inverse_permutation(function.orders[position]) for position in split.gradients]
        if record:
            gradients = self._step_by_step([*(self._with_history(joint, number) for number in read), *seeds])
            return list(map(p.permuted, gradients, orders))
        given = [*(self._kept[number] for number in read), *(seed.data for seed in seeds)]
        made, taken, shares = function.backward(given, self._sizes), set(map(id, given)), []  # type: ignore[arg-type]
        for array, order in zip(made, orders, strict=True):
            share = Value.constant(array.transpose(order))
            shares.append(share if id(array) in taken else Fresh(share.type, "", share.data))
            taken.add(id(array))
        return shares

    def _seed(self, position: int, arrived: Value | None) -> Value:
        """As the result lies in memory."""
        if arrived is None:
            seed = self._function.split.seeds[position]
            return Value.constant(np.zeros([evaluate(size, self._sizes) for size in seed.shape], seed.dtype))
        perm = self._function.split.perms[position]
        return arrived if perm is None else p.permuted(arrived, p.inverse_permutation(perm))

    def _with_history(self, joint: History, number: int) -> Value:
        function, array = self._function, self._kept[number]
        if number < len(self._histories):
            order = function.orders[number]
            return p.permuted(restored(self._histories[number], array.transpose(p.inverse_permutation(order))), order)
        if (position := number - len(self._histories)) not in function.split.seeds:
            return Value.constant(array)
        perm = function.split.perms[position] or tuple(range(array.ndim))
        return p.permuted(self.result(joint, position, array.transpose(perm)), p.inverse_permutation(perm))

    def _step_by_step(self, given: Sequence[Value]) -> list[Value]:
        """On the eager builder, so that the gradients get a history of their own."""
        graph = self._function.split.backward(self._function.split.read_for_history)
        values = dict(zip(graph.inputs, given, strict=True))
        for node in graph.nodes:
            assert isinstance(node.op, p.Primitive)
            values[node.output] = node.op(*(values.get(x, x) for x in node.inputs), **at_sizes(node.attrs, self._sizes))
        return [values.get(value, value) for value in graph.outputs]
