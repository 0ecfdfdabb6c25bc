"""Programs, and which of them takes the calls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir import Array
from oarlock.ir.printer import format_graph
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.recorder import ProgramRecorder
from oarlock.recent import Recent

if TYPE_CHECKING:
    from oarlock.paddle.static.runner import ProgramRunner

_MOST_RUNNERS = 16
_WEIGHTS: WeakValueDictionary[str, Array] = WeakValueDictionary()


@dataclass(frozen=True)
class Operation:
    """One node of a program, for looking at."""

    type: str

    def name(self) -> str:
        return f"pd_op.{self.type}"


class _NamingRecorder(ProgramRecorder):
    """As in Paddle's scope, a name stands for the same weights in all programs. Each keeps its own attributes."""

    def adopted(self, parameter: Tensor) -> Tensor:
        name, fresh = parameter.name, parameter._array
        if (own := next((x for x in self.captured.values() if x.persistable and x.name == name), None)) is not None:
            if own._type != parameter._type:
                raise OperandError(f"the parameter {name!r} is already {own._type}, not {parameter._type}")
            return own
        if (shared := _WEIGHTS.get(name)) is not None and (shared.shape, shared.dtype) == (fresh.shape, fresh.dtype):
            _Defaults.startup._initial_values.append((parameter, fresh))
            parameter._data = shared
            if parameter._value is not None:
                parameter._value.data = shared
        _WEIGHTS[name] = parameter._array
        return parameter


class Program:
    """The operators recorded so far. A program has one block, so it serves as that too."""

    num_blocks = 1

    def __init__(self) -> None:
        self._recorder: ProgramRecorder = _NamingRecorder()
        # As a startup program: what its next run gives the parameters that were there before it.
        self._initial_values: list[tuple[Tensor, Array]] = []
        self._for_test = False
        self._runners: Recent[object, ProgramRunner] = Recent(_MOST_RUNNERS)

    def __str__(self) -> str:
        return format_graph(self._recorder.graph)

    def clone(self, for_test: bool = False) -> Program:
        """With `for_test`, dropout and batch norm act as in inference, and no parameter is updated."""
        twin = Program()
        twin._recorder, twin._for_test = self._recorder.copy(), for_test or self._for_test
        return twin

    def global_block(self) -> Program:
        return self

    current_block = global_block

    @property
    def blocks(self) -> list[Program]:
        return [self]

    @property
    def ops(self) -> list[Operation]:
        graph = self._recorder.graph
        return [Operation("data") for _ in graph.inputs] + [Operation(node.op.name) for node in graph.nodes]

    @property
    def vars(self) -> dict[str, Tensor]:
        return {tensor.name: tensor for tensor in self.list_vars()}

    def list_vars(self) -> list[Tensor]:
        return [*self.state_dict().values(), *self._recorder.tensors]

    def var(self, name: str) -> Tensor:
        return self._recorder.tensor_named(name)

    def has_var(self, name: str) -> bool:
        return name in self.vars

    def all_parameters(self) -> list[Tensor]:
        return [tensor for tensor in self.state_dict().values() if hasattr(tensor, "trainable")]

    def state_dict(self) -> dict[str, Tensor]:
        return {tensor.name: tensor for tensor in self._recorder.captured.values() if tensor.persistable}


class _Defaults:
    main = Program()
    # Parameters get their values when they are made, so this one has no operators.
    startup = Program()


def default_main_program() -> Program:
    return _Defaults.main


def default_startup_program() -> Program:
    return _Defaults.startup


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    for program in (main_program, startup_program or main_program):
        if not isinstance(program, Program):
            raise ArgumentTypeError(f"program_guard takes programs, not {type(program).__name__}")
    before = _Defaults.main, _Defaults.startup
    _make_default(main_program, startup_program or _Defaults.startup)
    try:
        yield
    finally:
        _make_default(*before)


def _make_default(main: Program, startup: Program) -> None:
    if RECORDER.get() is _Defaults.main._recorder:
        RECORDER.set(main._recorder)
    _Defaults.main, _Defaults.startup = main, startup
