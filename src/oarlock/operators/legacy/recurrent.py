"""Paddle 1's recurrent layers. Their input is [rows, features]: sequences of the given `lengths`, or else one."""

from collections.abc import Callable, Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value
from oarlock.ir.types import is_integer
from oarlock.operators.arguments import require_one_of
from oarlock.operators.control.loops import repeat
from oarlock.operators.legacy.onednn import legacy_from_onednn, legacy_to_onednn
from oarlock.operators.legacy.sequences import Sequences
from oarlock.operators.nn.activations import relu
from oarlock.operators.nn.recurrent import shaped
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import widened
from oarlock.operators.tensor.indexing import split_with_num

_Activation = Callable[[Value], Value]
# `gru_unit` names them by their positions.
_ACTIVATIONS: dict[str, _Activation] = {
    "identity": lambda x: x,
    "sigmoid": lambda x: p.sigmoid(p.clamp(x, -40, 13)),  # The limits are those of Paddle's kernels.
    "tanh": p.tanh,
    "relu": relu,
}


def _activation(name: str | int) -> _Activation:
    known: dict[object, _Activation] = dict([*_ACTIVATIONS.items(), *enumerate(_ACTIVATIONS.values())])
    require_one_of(name, known, "activation")
    return known[name]


def _hidden_size(input: Value, weight: Value, gates: int) -> Size:
    if (input.rank, weight.rank) != (2, 2):
        raise OperandError(f"the input and the weight must have rank 2, but are {input.type} and {weight.type}")
    hidden = weight.shape[0]
    for x, what in ((input, "the input"), (weight, "the weight")):
        shaped(x, (x.shape[0], gates * hidden), what)
    return hidden


def _first_state(given: Value | None, sequences: Sequences, hidden: Size, like: Value) -> Value:
    shape = (sequences.count, hidden)
    return p.converted(shaped(given, shape, "a state"), like.dtype) if given else p.full(shape, 0, like.dtype)


def _states(
    cell: Callable[[Value, Value], Value], rows: Value, first: Value, sequences: Sequences, is_reverse: bool
) -> Value:
    """The state after each row. `cell` takes a row and a state, and `first` has one state for each sequence."""
    total, width = rows.shape[0], first.shape[1]
    owner, is_first = sequences.owner, p.equal(sequences.rows_after if is_reverse else sequences.rows_before, 0)

    def step(turn: Value, states: Sequence[Value]) -> list[Value]:
        time = p.reshaped(p.subtract(p.size_tensor(total - 1), turn) if is_reverse else turn, (1,))
        row, own, starts = (p.gather(x, time, axis=0, wrap=False) for x in (rows, owner, is_first))
        return [cell(row, p.where(starts, p.gather(first, own, axis=0, wrap=False), states[0]))]

    states = p.reshaped(repeat(step, total, [p.full((1, width), 0, rows.dtype)])[1], (total, width))
    return p.flipped(states, 0) if is_reverse else states


@operator()
def legacy_gru_unit(
    input: Value,
    previous: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    activation: str | int = "tanh",
    gate_activation: str | int = "sigmoid",
    origin_mode: bool = False,
) -> list[Value]:
    """One step: the next state, the gates with the candidate, and the state after its reset.

    The weight's elements are the two gates' matrix, and then the candidate's.
    """
    hidden = _hidden_size(input, weight, 3)
    flat = p.reshaped(weight, (weight.type.count,))
    for_gates = p.reshaped(p.narrow(flat, 0, 0, 2 * hidden * hidden), (hidden, 2 * hidden))
    for_candidate = p.reshaped(p.narrow(flat, 0, 2 * hidden * hidden, hidden * hidden), (hidden, hidden))
    fed = p.add(input, bias) if bias else input
    gates = _activation(gate_activation)(p.add(p.narrow(fed, 1, 0, 2 * hidden), p.matmul(previous, for_gates)))
    update, reset = split_with_num(gates, 1, num=2)
    kept = p.multiply(reset, previous)
    new = _activation(activation)(p.add(p.narrow(fed, 1, 2 * hidden, hidden), p.matmul(kept, for_candidate)))
    start, end = (new, previous) if origin_mode else (previous, new)
    return [p.add(start, p.multiply(update, p.subtract(end, start))), p.concat(gates, new, axis=1), kept]


@operator()
def legacy_gru(
    input: Value,
    weight: Value,
    h0: Value | None = None,
    bias: Value | None = None,
    weight_x: Value | None = None,
    lengths: Value | None = None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
    scale_data: float = 1.0,
    shift_data: float = 0.0,
    force_fp32_output: bool = False,
) -> Value:
    """The fused form multiplies its input by `weight_x` first, and may read and write bytes."""
    rows = _projected(input, weight_x, scale_data, shift_data)
    hidden, sequences = _hidden_size(rows, weight, 3), Sequences(rows, lengths)
    rows, weight = p.add(rows, widened(bias)) if bias else rows, widened(weight)

    def cell(row: Value, state: Value) -> Value:
        return legacy_gru_unit(
            row, state, weight, activation=activation, gate_activation=gate_activation, origin_mode=origin_mode
        )[0]

    states = _states(cell, rows, _first_state(h0, sequences, hidden, rows), sequences, is_reverse)
    return states if force_fp32_output else _stored_like(input, states, scale_data, shift_data)


@operator()
def legacy_multi_gru(
    x: Value,
    weight_x: Sequence[Value],
    weight_h: Sequence[Value],
    bias: Sequence[Value] = (),
    lengths: Value | None = None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    layers: int = 1,
    origin_mode: bool = False,
    scale_data: float = 1.0,
    shift_data: float = 0.0,
    force_fp32_output: bool = False,
) -> Value:
    """Each layer has a forward and a backward GRU, whose results lie side by side."""
    if {len(weight_x), len(weight_h), len(bias or weight_x)} != {2 * layers}:
        raise OperandError(f"{layers} layers take {2 * layers} weights of each kind")

    def direction(rows: Value, cell: int) -> Value:
        operands = weight_h[cell], None, bias[cell] if bias else None, weight_x[cell], lengths
        return legacy_gru(
            rows,
            *operands,
            activation=activation,
            gate_activation=gate_activation,
            is_reverse=cell % 2 == 1,
            origin_mode=origin_mode,
        )

    rows = _projected(x, None, scale_data, shift_data)
    for cell in range(0, 2 * layers, 2):
        rows = p.concat(direction(rows, cell), direction(rows, cell + 1), axis=1)
    return rows if force_fp32_output else _stored_like(x, rows, scale_data, shift_data)


@operator()
def legacy_lstm(
    input: Value,
    weight: Value,
    bias: Value,
    h0: Value | None = None,
    c0: Value | None = None,
    weight_x: Value | None = None,
    lengths: Value | None = None,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    scale_data: float = 1.0,
    shift_data: float = 0.0,
    force_fp32_output: bool = False,
) -> list[Value]:
    """The hidden states and the cells. The candidate comes before the gates, and the peepholes after the biases."""
    rows = _projected(input, weight_x, scale_data, shift_data)
    hidden, sequences, parts = _hidden_size(rows, weight, 4), Sequences(rows, lengths), 7 if use_peepholes else 4
    bias, weight = widened(shaped(bias, (1, parts * hidden), "the bias")), widened(weight)
    peepholes = split_with_num(bias, 1, num=parts)[4:]

    def gate(x: Value, number: int, memory: Value) -> Value:
        return _activation(gate_activation)(p.add(x, p.multiply(peepholes[number], memory)) if peepholes else x)

    def cell(row: Value, state: Value) -> Value:
        shown, old = split_with_num(state, 1, num=2)
        candidate, admit, keep, show = split_with_num(p.add(row, p.matmul(shown, weight)), 1, num=4)
        admitted = p.multiply(gate(admit, 0, old), _activation(candidate_activation)(candidate))
        new = p.add(p.multiply(gate(keep, 1, old), old), admitted)
        return p.concat(p.multiply(gate(show, 2, new), _activation(cell_activation)(new)), new, axis=1)

    first = p.concat(*(_first_state(given, sequences, hidden, rows) for given in (h0, c0)), axis=1)
    states = _states(cell, p.add(rows, p.narrow(bias, 1, 0, 4 * hidden)), first, sequences, is_reverse)
    shown, cells = split_with_num(states, 1, num=2)
    return [shown if force_fp32_output else _stored_like(input, shown, scale_data, shift_data), cells]


def _projected(x: Value, weight: Value | None, scale: float, shift: float) -> Value:
    """In float32 at least. So the weights and the states are not rounded to bytes, as oneDNN's are."""
    rows = legacy_from_onednn(x, scale=scale, shift=shift) if is_integer(x.dtype) else widened(x)
    return p.matmul(rows, widened(weight)) if weight else rows


def _stored_like(x: Value, states: Value, scale: float, shift: float) -> Value:
    return legacy_to_onednn(states, scale=scale, shift=shift) if is_integer(x.dtype) else p.converted(states, x.dtype)
