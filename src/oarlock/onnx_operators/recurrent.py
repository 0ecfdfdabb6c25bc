"""The recurrent layers. Only what depends on the previous step is inside the loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value, require_equal
from oarlock.onnx_operators.indexing import checked_lengths
from oarlock.onnx_operators.table import ONNX_OPERATORS, onnx_operator
from oarlock.operators.arguments import require_one_of
from oarlock.operators.control.loops import repeat
from oarlock.operators.nn.sampling import component, counting
from oarlock.operators.tensor.indexing import split_with_num
from oarlock.operators.tensor.shaping import stack

_Activation = Callable[[Value], Value]
_ACTIVATIONS = ("Relu", "Tanh", "Sigmoid", "LeakyRelu", "ThresholdedRelu", "HardSigmoid", "Elu", "Softsign", "Softplus")
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


@dataclass(frozen=True)
class _Cell:
    """One direction's part of a layer."""

    number: int
    # [hidden, gates * hidden]
    matrix: Value
    bias: Value
    activations: Sequence[_Activation]

    def recurring(self, state: Value) -> Value:
        return p.add(p.matmul(state, self.matrix), self.bias)


# From the input's share of the gates, and the states, to the next states.
_Step = Callable[[_Cell, Value, Sequence[Value]], list[Value]]


@dataclass(frozen=True)
class _Layer:
    weight: Value
    recurrent: Value
    bias: Value | None
    lengths: Value | None
    direction: str
    hidden_size: int | None
    batch_first: bool

    def run(
        self, x: Value, initial: Sequence[Value | None], activations: Sequence[_Activation], step: _Step
    ) -> list[Value]:
        """The outputs of all steps, and then the last states."""
        backwards, (directions, width, hidden) = _DIRECTIONS[self.direction], self.recurrent.shape
        require_equal(directions, len(backwards), "the weights must have an entry for each direction")
        require_equal(hidden, self.hidden_size or hidden, "the weights must fit 'hidden_size'")
        x, share = self._flipped(x), len(activations) // len(backwards)
        biases = p.reshaped(self.bias or p.full((directions, 2 * width), 0, x.dtype), (directions, 2, width))
        starts = [self._flipped(s) if s else p.full((directions, x.shape[1], hidden), 0, x.dtype) for s in initial]
        for start in starts:
            require_equal(start.shape[0], directions, "an initial state must have an entry for each direction")
        results = []
        for number, is_backward in enumerate(backwards):
            weight, matrix = (p.swap_axes(component(w, 0, number), 0, 1) for w in (self.weight, self.recurrent))
            first, second = (component(component(biases, 0, number), 0, half) for half in (0, 1))
            rows = p.add(p.matmul(p.reshaped(x, (x.shape[0] * x.shape[1], x.shape[2])), weight), first)
            cell = _Cell(number, matrix, second, activations[number * share :][:share])
            states = [p.reshaped(component(start, 0, number), (x.shape[1], hidden)) for start in starts]
            results.append(
                self._sweep(p.reshaped(rows, (*x.shape[:2], width)), states, partial(step, cell), is_backward)
            )
        outputs, *last = (stack(each) for each in zip(*results, strict=True))
        return [p.permuted(outputs, (2, 1, 0, 3) if self.batch_first else (1, 0, 2, 3)), *map(self._flipped, last)]

    def _flipped(self, x: Value) -> Value:
        return p.swap_axes(x, 0, 1) if self.batch_first else x

    def _sweep(
        self, fed: Value, states: list[Value], step: Callable[[Value, Sequence[Value]], list[Value]], is_backward: bool
    ) -> list[Value]:
        count, batch = fed.shape[:2]
        ends = self.lengths and p.along_axis(checked_lengths(self.lengths, count, batch), 0, 2)

        def turn(number: Value, states: Sequence[Value]) -> list[Value]:
            time = p.subtract(p.size_tensor(count - 1), number) if is_backward else number
            following = step(p.gather(fed, time, axis=0, wrap=False), states)
            pairs = zip(following, states, strict=True)
            return [p.where(p.less(time, ends), new, old) for new, old in pairs] if ends else following

        states, outputs = repeat(turn, count, states)
        outputs = p.flipped(outputs, 0) if is_backward else outputs
        if not ends:
            return [outputs, *states]
        # ONNX Runtime gives an empty sequence states of 0, not its initial ones.
        last = (p.where(p.less(0, ends), state, 0) for state in states)
        return [p.where(p.less(counting(count, 0, 3), ends), outputs, 0), *last]


def _activations(
    names: Sequence[str],
    usual: Sequence[str],
    direction: str,
    alphas: Sequence[float],
    betas: Sequence[float],
    clip: float | None,
) -> list[_Activation]:
    """Each takes the next of the `alphas` and `betas` if it has such an attribute."""
    require_one_of(direction, _DIRECTIONS, "direction")
    count, known = len(usual) * len(_DIRECTIONS[direction]), {name.lower(): name for name in _ACTIVATIONS}
    supplies: dict[str, Iterator[float]] = {"alpha": iter(alphas), "beta": iter(betas)}

    def activation(name: str) -> _Activation:
        require_one_of(name.lower(), known, "activations")
        operator = ONNX_OPERATORS[known[name.lower()]]
        taken = {key: next(supply, None) for key, supply in supplies.items() if key in operator.signature.parameters}
        attributes = {key: number for key, number in taken.items() if number is not None}
        return lambda x: operator.apply({"x": x if clip is None else p.clamp(x, -clip, clip), **attributes})[0]

    if len(chosen := (names or [*usual, *usual])[:count]) < count:
        raise OperandError(f"'activations' must name {count} functions")
    return list(map(activation, chosen))


@onnx_operator("RNN", widens=True)
def rnn(
    x: Value,
    weight: Value,
    recurrent: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial: Value | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
) -> list[Value]:
    def step(cell: _Cell, fed: Value, states: Sequence[Value]) -> list[Value]:
        return [cell.activations[0](p.add(cell.recurring(states[0]), fed))]

    functions = _activations(activations, ["Tanh"], direction, activation_alpha, activation_beta, clip)
    layer = _Layer(weight, recurrent, bias, lengths, direction, hidden_size, bool(layout))
    return layer.run(x, [initial], functions, step)


@onnx_operator("GRU", widens=True)
def gru(
    x: Value,
    weight: Value,
    recurrent: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial: Value | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> list[Value]:
    def step(cell: _Cell, fed: Value, states: Sequence[Value]) -> list[Value]:
        (state,), (gate, squash), hidden = states, cell.activations, states[0].shape[1]
        inputs, recurring = (split_with_num(each, 1, num=3) for each in (fed, cell.recurring(state)))
        update, reset = (gate(p.add(recurring[number], inputs[number])) for number in (0, 1))
        if linear_before_reset:
            remembered = p.multiply(reset, recurring[2])
        else:
            matrix, shift = p.narrow(cell.matrix, 1, 2 * hidden, hidden), p.narrow(cell.bias, 0, 2 * hidden, hidden)
            remembered = p.add(p.matmul(p.multiply(reset, state), matrix), shift)
        candidate = squash(p.add(inputs[2], remembered))
        return [p.add(p.multiply(p.subtract(state, candidate), update), candidate)]

    functions = _activations(activations, ["Sigmoid", "Tanh"], direction, activation_alpha, activation_beta, clip)
    layer = _Layer(weight, recurrent, bias, lengths, direction, hidden_size, bool(layout))
    return layer.run(x, [initial], functions, step)


@onnx_operator("LSTM", widens=True)
def lstm(
    x: Value,
    weight: Value,
    recurrent: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial: Value | None = None,
    initial_memory: Value | None = None,
    peepholes: Value | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
    layout: int = 0,
) -> list[Value]:
    def step(cell: _Cell, fed: Value, states: Sequence[Value]) -> list[Value]:
        (state, memory), (gate, squash, _) = states, cell.activations
        *gates, candidate = split_with_num(p.add(cell.recurring(state), fed), 1, num=4)

        def opening(number: int, seen: Value) -> Value:
            if peepholes is None:
                return gate(gates[number])
            peephole = split_with_num(component(peepholes, 0, cell.number), num=3)[number]
            return gate(p.add(gates[number], p.multiply(seen, peephole)))

        admit = opening(0, memory)
        keep = p.subtract(1, admit) if input_forget else opening(2, memory)
        memory = p.add(p.multiply(keep, memory), p.multiply(admit, squash(candidate)))
        return [p.multiply(opening(1, memory), unclipped[3 * cell.number + 2](memory)), memory]

    usual = ["Sigmoid", "Tanh", "Tanh"]
    functions, unclipped = (
        _activations(activations, usual, direction, activation_alpha, activation_beta, limit) for limit in (clip, None)
    )
    layer = _Layer(weight, recurrent, bias, lengths, direction, hidden_size, bool(layout))
    return layer.run(x, [initial, initial_memory], functions, step)
