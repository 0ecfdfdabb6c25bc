"""One step of a recurrent network."""

from collections.abc import Callable, Sequence
from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.dtypes import DTypeLike
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Constant, Uniform
from oarlock.paddle.framework.parameter import ParamAttr, ParamAttrLike
from oarlock.paddle.nn import functional as F
from oarlock.paddle.nn.functional.arguments import require_choice, size_of
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.tensor.creation import full

__all__ = ["GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNNCell"]


def map_nests(function: Callable[..., Any], *nests: Any) -> Any:
    """Calls `function` on the tensors that have the same place in each nest of lists and tuples."""
    if isinstance(nests[0], Tensor):
        return function(*nests)
    results = [map_nests(function, *parts) for parts in zip(*nests, strict=True)]
    return results if isinstance(nests[0], list) else tuple(results)


def first_tensor(nest: Any) -> Tensor:
    return nest if isinstance(nest, Tensor) else first_tensor(nest[0])


class RNNCellBase(Layer):
    """A cell maps (inputs, states) to (outputs, states), and has a `state_shape` without the batch."""

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Sequence[Any] | None = None,
        dtype: DTypeLike | None = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        reference, shape = first_tensor(batch_ref), self.state_shape if shape is None else shape
        if not isinstance(shape[0], int):
            return tuple(self.get_initial_states(reference, part, dtype, init_value, batch_dim_idx) for part in shape)
        sizes = [size_of(reference, batch_dim_idx), *(shape[1:] if shape[0] == -1 else shape)]
        return full(sizes, init_value, self._dtype if dtype is None else dtype)


class _GatedCell(RNNCellBase):
    _gates: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
        *,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        if not 0 <= proj_size < hidden_size:
            raise OperandError(f"hidden_size must be positive and above proj_size, not {hidden_size} and {proj_size}")
        self.input_size, self.hidden_size, self.proj_size = input_size, hidden_size, proj_size
        rows = self._gates * hidden_size
        self.weight_ih = self._create([rows, input_size], weight_ih_attr)
        self.weight_hh = self._create([rows, proj_size or hidden_size], weight_hh_attr)
        self.bias_ih = self._create([rows], bias_ih_attr)
        self.bias_hh = self._create([rows], bias_hh_attr)
        if proj_size:
            self.weight_ho = self._create([hidden_size, proj_size], weight_hh_attr)

    def _create(self, shape: list[int], attr: ParamAttrLike) -> Any:
        is_bias, bound = len(shape) == 1, self.hidden_size**-0.5
        if attr is False:
            # Paddle keeps such a parameter in the state, frozen.
            attr = ParamAttr(initializer=Constant(0 if is_bias else 1), trainable=False)
        return self.create_parameter(shape, attr, is_bias=is_bias, default_initializer=Uniform(-bound, bound))

    def _projections(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            apply("matmul", inputs, self.weight_ih, transpose_y=True) + self.bias_ih,
            apply("matmul", hidden, self.weight_hh, transpose_y=True) + self.bias_hh,
        )

    def _by_gate(self, x: Tensor) -> list[Tensor]:
        return apply_all("split_with_num", x, x.ndim - 1, num=self._gates)

    @property
    def state_shape(self) -> tuple[Any, ...]:
        return (self.hidden_size,)

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_GatedCell):
    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        require_choice(activation, ("tanh", "relu"), "activation")
        self.activation = activation

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        new, old = self._projections(inputs, self.get_initial_states(inputs) if states is None else states)
        hidden = apply(self.activation, new + old)
        return hidden, hidden


class LSTMCell(_GatedCell):
    _gates = 4

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, *attrs, proj_size=proj_size)

    def forward(self, inputs: Tensor, states: Sequence[Tensor] | None = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, memory = self.get_initial_states(inputs) if states is None else states
        new, old = self._projections(inputs, hidden)
        write, keep, candidate, read = self._by_gate(new + old)
        memory = F.sigmoid(keep) * memory + F.sigmoid(write) * F.tanh(candidate)
        hidden = F.sigmoid(read) * F.tanh(memory)
        if self.proj_size:
            hidden = F.linear(hidden, self.weight_ho)
        return hidden, (hidden, memory)

    @property
    def state_shape(self) -> tuple[Any, ...]:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(_GatedCell):
    _gates = 3

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self.get_initial_states(inputs) if states is None else states
        new, old = map(self._by_gate, self._projections(inputs, hidden))
        reset, keep = F.sigmoid(new[0] + old[0]), F.sigmoid(new[1] + old[1])
        candidate = F.tanh(new[2] + reset * old[2])
        hidden = (hidden - candidate) * keep + candidate
        return hidden, hidden
