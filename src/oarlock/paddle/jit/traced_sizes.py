"""Lets traced code compute with `x.shape` where a size is unknown, as code converted by Paddle can."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

from oarlock.errors import StateError, UnsupportedError
from oarlock.ir import Array, Value
from oarlock.ir.types import is_inexact
from oarlock.operators import Operator
from oarlock.paddle.core.dispatch import RECORDER, VIEW_OPERATORS
from oarlock.paddle.core.tape import GRAD_ENABLED
from oarlock.paddle.core.tensor import Size, Tensor
from oarlock.paddle.jit.conversion.libraries import is_library
from oarlock.paddle.static.nests import leaves
from oarlock.paddle.static.recorder import ProgramRecorder
from oarlock.paddle.tensor.conventions import sizes_of


class TracedTensor(Tensor):
    """The user's code gets a tensor for each unknown size. The API's own functions expect -1."""

    @property
    def shape(self) -> Size:
        return Size(sizes_of(self)) if _is_asked_by_user() else super().shape

    @property
    def size(self) -> int:
        return math.prod(sizes_of(self)) if _is_asked_by_user() else super().size

    @property
    def _array(self) -> Array:
        try:
            return super()._array
        except StateError as error:
            if isinstance(recorder := RECORDER.get(), TracingRecorder) and not recorder.full_graph:
                recorder.interruption = error
            raise

    def __hash__(self) -> int:
        """A count or a flag may stand for a Python number, which a set or a dict would find by its value."""
        if (
            self.ndim == 0
            and not is_inexact(self._dtype)
            and not is_library(sys._getframe(1).f_globals.get("__name__"))
        ):
            raise UnsupportedError("a number that depends on a tensor cannot be looked up in a set or a dict")
        return id(self)


def _is_asked_by_user() -> bool:
    return RECORDER.get() is not None and not sys._getframe(2).f_globals.get("__name__", "").startswith("oarlock.")


class TracingRecorder(ProgramRecorder):
    tensor_class = TracedTensor
    # Off where the caller can run the function eagerly instead.
    full_graph = True
    works_in_place = True

    def __init__(self) -> None:
        super().__init__()
        # A program has values, not memory. So it cannot follow a write through a view, or one that a history misses.
        self.differs_from_eager = False
        self._takes_gradients = GRAD_ENABLED.get()
        # By the ids of tensors: all that would share its memory, and those of them that have missed a write.
        self._sharing: dict[int, list[Tensor]] = {}
        self._outdated: set[int] = set()

    def record(self, operator: Operator, arguments: Mapping[str, Any]) -> list[Tensor]:
        results = super().record(operator, arguments)
        if operator.name in VIEW_OPERATORS or operator.name == "share_data":
            source = arguments[operator.operands[0]]
            sharing = self._sharing.setdefault(id(source), [source])
            sharing += results
            self._sharing |= dict.fromkeys(map(id, results), sharing)
        return results

    def assign(self, target: Tensor, result: Tensor) -> None:
        others = [x for x in self._sharing.get(id(target), ()) if x is not target]
        if self._takes_gradients and not target.stop_gradient:
            self.differs_from_eager |= target._data is not None or not GRAD_ENABLED.get()
        self.differs_from_eager |= any(x._data is not None or x._value in self.graph.inputs for x in others)
        super().assign(target, result)
        self._outdated.update(map(id, others))

    def value_of(self, tensor: Tensor) -> Value:
        self.differs_from_eager |= id(tensor) in self._outdated
        return super().value_of(tensor)

    def converted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        from oarlock.paddle.jit.conversion.functions import converted  # Only a trace needs all this.

        return converted(function)

    def check_results(self, results: object) -> None:
        from oarlock.paddle.jit.conversion.growing_lists import Items
        from oarlock.paddle.jit.conversion.unbound import SometimesBound

        if error := self.interruption:
            raise UnsupportedError(f"the function catches an error that depends on a tensor: {error!r}") from error
        if leaves(results, Items):
            raise UnsupportedError("a list whose length depends on a tensor cannot be a result; stack or concat it")
        for unsure in leaves(results, SometimesBound):
            raise UnsupportedError(f"{unsure.name} is among the results, but only some runs give it a value")
