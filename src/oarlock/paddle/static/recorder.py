"""Takes the calls of the API into a program, and works out the types of their results."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from oarlock.errors import OperandError, StateError, UnsupportedError
from oarlock.ir import Array, Graph, Node, Origin, Symbol, TensorType, Value
from oarlock.ir.types import UNKNOWN, is_inexact
from oarlock.operators import OPERATORS, Operator
from oarlock.operators.result_types import infer_results
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.tape import GRAD_ENABLED
from oarlock.paddle.core.tensor import Tensor

_NUMBERS = itertools.count()


class ProgramRecorder:
    """The program's values declare -1 for what is unknown. Each has a shadow, whose sizes are symbolic."""

    tensor_class = Tensor
    works_in_place = False
    # An error that some runs would not meet. Code that catches it goes on as if they all did.
    interruption: Exception | None = None

    def __init__(self) -> None:
        self.graph = Graph()
        self.tensors: list[Tensor] = []
        # The eager tensor behind each constant. It is read anew for every run.
        self.captured: dict[Value, Tensor] = {}
        # What a run writes back into eager tensors, by the constants that stand for them.
        self.updates: dict[Value, Value] = {}
        # Eager tensors that an in-place call turned into the program's, each with what it was before.
        self.taken_over: list[tuple[Tensor, Tensor]] = []
        # Each is called after a run, with what the run gave for its values. This is how optimizers step.
        self.followers: list[tuple[list[Value], Callable[[list[Array]], None]]] = []
        # The same, for those that change nothing. A clone for testing calls them too.
        self.watchers: list[tuple[list[Value], Callable[[list[Array]], None]]] = []
        # Those whose steps are among the followers, for checkpoints.
        self.optimizers: list[Any] = []
        self.may_be_random = False
        # While a body is recorded: the values from outside it.
        self._outer: set[Value] | None = None
        # The ids of the tensors from outside whose changes in place the body's recording carries out.
        self.followed: set[int] = set()
        self._constants: dict[int, Value] = {}
        self._shadows: dict[Value, Value] = {}
        # Values that depend on one that wants a gradient.
        self._differentiable: set[Value] = set()

    def copy(self) -> ProgramRecorder:
        """It shares the nodes and tensors recorded so far, which never change."""
        twin = type(self)()
        vars(twin).update({name: copy.copy(part) for name, part in vars(self).items()})
        twin.graph = Graph(list(self.graph.inputs), list(self.graph.nodes))
        return twin

    @contextmanager
    def active(self) -> Iterator[None]:
        token = RECORDER.set(self)
        try:
            yield
        finally:
            RECORDER.reset(token)

    @contextmanager
    def nested(self, argument_types: Sequence[TensorType] = ()) -> Iterator[tuple[Graph, list[Tensor]]]:
        """Records into a body, which may use outer values. Gives it, and the tensors of its arguments."""
        before = self.graph, self._outer
        self.graph, self._outer = Graph(), self.known_values()
        try:
            yield self.graph, [self.add_input(f"argument_{next(_NUMBERS)}", type) for type in argument_types]
        finally:
            self.graph, self._outer = before

    @contextmanager
    def resumed(self, body: Graph) -> Iterator[None]:
        """Records more into a body."""
        before, self.graph = self.graph, body
        try:
            yield
        finally:
            self.graph = before

    @property
    def is_in_body(self) -> bool:
        return self._outer is not None

    def adopted(self, parameter: Tensor) -> Tensor:
        return parameter

    def converted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def known_values(self) -> set[Value]:
        return set(self._shadows)

    def knows(self, tensor: Tensor) -> bool:
        return tensor._value in self._shadows

    def snapshot(self, tensor: Tensor) -> Tensor:
        """Another tensor for the same value, which later changes in place leave alone."""
        twin = object.__new__(self.tensor_class)
        twin._value, twin._name, twin._wants_gradient = self.value_of(tensor), tensor._name, not tensor.stop_gradient
        return twin

    def add_input(self, name: str, type: TensorType) -> Tensor:
        tensor = self.new_tensor(type, name)
        self.graph.inputs.append(self.value_of(tensor))
        return tensor

    def new_tensor(self, type: TensorType, name: str = "") -> Tensor:
        """A tensor of which only the type is known. Its value still needs a node that makes it."""
        name = name or f"tmp_{next(_NUMBERS)}"
        sizes = (Symbol(f"{name}.dim{axis}", low=1).size if s == UNKNOWN else s for axis, s in enumerate(type.shape))
        return self._declare(Value(type.with_shape(sizes)), name)

    def record(self, operator: Operator, arguments: Mapping[str, Any]) -> list[Tensor]:
        wants_gradient = False

        def refer(argument: Any) -> Any:
            nonlocal wants_gradient
            if isinstance(argument, Tensor):
                wants_gradient |= not argument.stop_gradient
                return self.operand_for(argument)
            return list(map(refer, argument)) if isinstance(argument, list) else argument

        results = self._append(operator, {name: refer(argument) for name, argument in arguments.items()})
        if wants_gradient and GRAD_ENABLED.get() and operator.name != "share_data":
            for result in results:
                result._wants_gradient = is_inexact(result._dtype)
        return results

    def assign(self, target: Tensor, result: Tensor) -> None:
        is_outer = self._outer is not None and (target._data is not None or target._value in self._outer)
        if is_outer and id(target) not in self.followed:
            raise UnsupportedError("a branch or a loop cannot change a tensor from outside in place; return a new one")
        value = self.operand_for(result)
        if target._data is not None:
            constant = self._capture(target)
            if is_state(target):
                if value.dtype != constant.dtype or value.rank != constant.rank:
                    raise OperandError(f"a result of type {value.type} cannot replace {target.name!r}: {constant.type}")
                self.updates[constant] = value
                return
            before = self.captured[constant] = Tensor._holding(target._data)
            del self._constants[id(target)]
            self.taken_over.append((target, before))
            self.tensors.append(target)
            target._data = None
        target._value = value
        if GRAD_ENABLED.get():
            target._wants_gradient = not result.stop_gradient

    def value_of(self, tensor: Tensor) -> Value:
        if tensor._data is not None:
            constant = self._capture(tensor)
            return self.updates.get(constant, constant)
        if tensor._value not in self._shadows:
            raise StateError(f"{tensor.name!r} belongs to another program")
        assert tensor._value is not None
        return tensor._value

    def operand_for(self, tensor: Tensor) -> Value:
        """The tensor's value, behind a barrier if it has `stop_gradient` although a gradient could pass."""
        value = self.value_of(tensor)
        if not tensor.stop_gradient:
            self._differentiable.add(value)
        elif value in self._differentiable and GRAD_ENABLED.get():
            return self.value_of(self._append(OPERATORS["share_data"], {"x": value})[0])
        return value

    def shadow_of(self, value: Value) -> Value:
        return self._shadows[value]

    def known_array(self, tensor: Tensor) -> Array | None:
        return self._shadows[self.value_of(tensor)].data if self._outer is None else None

    def tensor_named(self, name: str) -> Tensor:
        for tensor in (*reversed(self.tensors), *self.captured.values()):
            if tensor._name == name:
                return tensor
        raise OperandError(f"the program has no tensor named {name!r}")

    def stopped_values(self) -> set[Value]:
        """Those that no gradient may pass. `stop_gradient` may have been set after their use."""
        values = (tensor._value for tensor in self.tensors if tensor.stop_gradient)
        return self._differentiable.intersection(values)

    def add_node(self, node: Node) -> None:
        self.graph.nodes.append(node)
        if node.op.name != "share_data" and not self._differentiable.isdisjoint(node.inputs):
            self._differentiable.update(value for value in node.outputs if is_inexact(value.dtype))

    def _append(self, operator: Operator, arguments: Mapping[str, Any]) -> list[Tensor]:
        stem = f"{operator.name}_{next(_NUMBERS)}.tmp_"
        node = operator.make_node(arguments, [], Origin(operator.name, f"{stem}0"))
        lowered, operands = Graph(), [self._shadows[value] for value in node.inputs]
        shadows = infer_results(operator, operands, node.attrs, lowered)
        is_opaque = any(shadow.node is None and shadow.data is None and shadow not in operands for shadow in shadows)
        self.may_be_random |= is_opaque or any(not getattr(step.op, "pure", True) for step in lowered.nodes)
        results = [self._declare(shadow, f"{stem}{position}") for position, shadow in enumerate(shadows)]
        node.outputs = list(map(self.value_of, results))
        for value in node.outputs:
            value.node = node
        self.add_node(node)
        return results

    def _declare(self, shadow: Value, name: str) -> Tensor:
        tensor = object.__new__(self.tensor_class)
        sizes = (size if isinstance(size, int) else UNKNOWN for size in shadow.shape)
        tensor._value, tensor._name = Value(shadow.type.with_shape(sizes), name), name
        self._shadows[tensor._value] = shadow
        self.tensors.append(tensor)
        return tensor

    def _capture(self, tensor: Tensor) -> Value:
        if id(tensor) not in self._constants:
            constant = self._constants[id(tensor)] = Value.constant(tensor._array, tensor._name)
            self.captured[constant] = tensor
            # Nothing may be concluded from weights, which change, and folding them would only cost time.
            self._shadows[constant] = Value(constant.type) if is_weight(tensor) else Value.constant(tensor._array)
        return self._constants[id(tensor)]


def is_state(tensor: Tensor) -> bool:
    """Whether an eager tensor outlives a run, as parameters and buffers do."""
    return tensor.persistable or not tensor.stop_gradient


def is_weight(tensor: Tensor) -> bool:
    return is_state(tensor) and is_inexact(tensor._dtype)


def active_recorder(caller: str) -> ProgramRecorder:
    recorder = RECORDER.get()
    if not isinstance(recorder, ProgramRecorder):
        raise StateError(f"{caller} works only in static mode; call paddle.enable_static() first")
    return recorder
