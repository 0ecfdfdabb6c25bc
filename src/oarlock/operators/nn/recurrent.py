"""The fused recurrent networks. Only what depends on the previous step is inside the loop."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Size, Value, require_equal
from oarlock.ir.types import INT64, dtype_named
from oarlock.operators.arguments import require_one_of
from oarlock.operators.control.loops import repeat
from oarlock.operators.operator import operator
from oarlock.operators.tensor.indexing import split_with_num
from oarlock.operators.tensor.shaping import stack

_GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


@operator()
def rnn(
    x: Value,
    pre_state: Sequence[Value],
    weight_list: Sequence[Value],
    sequence_length: Value | None = None,
    dropout_state_in: Value | None = None,
    *,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    input_size: int = 10,
    hidden_size: int = 100,
    num_layers: int = 1,
    mode: str = "RNN_TANH",
    seed: int = 0,
    is_test: bool = False,
) -> list[Value]:
    """`x` is [time, batch, features]. The results are the outputs, dropout's state, and the last states.

    The weights are each cell's two matrices, and then each cell's two biases. The matrices tell `input_size`.
    """
    require_one_of(mode, _GATES, "mode")
    if dropout_prob and num_layers > 1 and not is_test:
        raise UnsupportedError("dropout between the layers is not supported; export the model in eval mode")
    directions, kinds = 1 + is_bidirec, 1 + (mode == "LSTM")
    cells = num_layers * directions
    if (x.rank, len(pre_state), len(weight_list)) != (3, kinds, 4 * cells):
        raise OperandError(f"this {mode} takes an input of rank 3, {kinds} states and {4 * cells} weights")
    states = [shaped(state, (cells, x.shape[1], hidden_size), "a state") for state in pre_state]
    if sequence_length is not None:
        sequence_length = p.converted(shaped(sequence_length, x.shape[1:2], "'sequence_length'"), INT64)
    last = []
    for first in range(0, cells, directions):
        outputs = []
        # One direction after the other, so that only one matrix has to stay in the cache.
        for cell in range(first, first + directions):
            matrices, biases = (weight_list[2 * start :][:2] for start in (cell, cells + cell))
            own = [p.reshaped(p.narrow(state, 0, cell, 1), state.shape[1:]) for state in states]
            output, reached = _direction(x, own, matrices, biases, sequence_length, mode, is_backward=cell > first)
            outputs.append(output)
            last.append(reached)
        x = p.concat(*outputs, axis=2)
    no_dropout_state = p.full((0,), 0, dtype_named("uint8"))
    return [x, no_dropout_state, *(stack(reached) for reached in zip(*last, strict=True))]


def shaped(x: Value, shape: Sequence[Size], what: str) -> Value:
    if x.rank != len(shape):
        raise OperandError(f"{what} must have rank {len(shape)}, but is {x.type}")
    for given, wanted in zip(x.shape, shape, strict=True):
        require_equal(given, wanted, f"{what} must fit the network and the batch")
    return p.reshaped(x, shape)


def _direction(
    x: Value,
    states: list[Value],
    matrices: Sequence[Value],
    biases: Sequence[Value],
    lengths: Value | None,
    mode: str,
    is_backward: bool,
) -> tuple[Value, list[Value]]:
    """The states are [batch, hidden]."""
    (steps, batch, features), hidden = x.shape, states[0].shape[1]
    width, rows = _GATES[mode] * hidden, p.reshaped(x, (steps * batch, features))
    inputs = p.reshaped(p.add(p.matmul(rows, p.swap_axes(matrices[0], 0, 1)), biases[0]), (steps, batch, width))
    recurrent = p.swap_axes(shaped(matrices[1], (width, hidden), "a weight"), 0, 1)

    def step(turn: Value, states: Sequence[Value]) -> list[Value]:
        time = p.subtract(p.size_tensor(steps - 1), turn) if is_backward else turn
        fed, recurring = p.gather(inputs, time, axis=0, wrap=False), p.add(p.matmul(states[0], recurrent), biases[1])
        if mode == "GRU":
            following = [_gated_unit(fed, recurring, states[0])]
        else:
            following = _activated(p.add(recurring, fed), states, mode)
        if lengths is None:
            return following
        is_inside = p.less(time, p.along_axis(lengths, 0, 2))
        return [p.where(is_inside, new, old) for new, old in zip(following, states, strict=True)]

    states, outputs = repeat(step, steps, states)
    outputs = p.flipped(outputs, 0) if is_backward else outputs
    if lengths is not None:
        is_inside = p.less(p.along_axis(p.iota(length=steps), 0, 3), p.along_axis(lengths, 1, 3))
        outputs = p.where(is_inside, outputs, 0)
    return outputs, states


def _activated(gates: Value, states: Sequence[Value], mode: str) -> list[Value]:
    if mode != "LSTM":
        return [p.tanh(gates) if mode == "RNN_TANH" else p.maximum(gates, 0)]
    admit, keep, candidate, show = split_with_num(gates, 1, num=4)
    cell = p.add(p.multiply(p.sigmoid(keep), states[1]), p.multiply(p.sigmoid(admit), p.tanh(candidate)))
    return [p.multiply(p.sigmoid(show), p.tanh(cell)), cell]


def _gated_unit(fed: Value, recurring: Value, previous: Value) -> Value:
    resets, updates, candidates = zip(*(split_with_num(x, 1, num=3) for x in (fed, recurring)), strict=True)
    candidate = p.tanh(p.add(candidates[0], p.multiply(p.sigmoid(p.add(*resets)), candidates[1])))
    return p.add(p.multiply(p.subtract(previous, candidate), p.sigmoid(p.add(*updates))), candidate)
