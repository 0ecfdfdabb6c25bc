"""Lets traced code compute with `x.shape` where a size is unknown, as code converted by Paddle can."""

import sys
from collections.abc import Callable
from typing import Any

from oarlock.errors import StateError, UnsupportedError
from oarlock.ir import Array
from oarlock.ir.types import is_inexact
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.tensor import Size, Tensor
from oarlock.paddle.jit.conversion.libraries import is_library
from oarlock.paddle.static.nests import leaves
from oarlock.paddle.static.recorder import ProgramRecorder
from oarlock.paddle.tensor.conventions import sizes_of


class TracedTensor(Tensor):
    @property
    def shape(self) -> Size:
        """The user's code gets a tensor for each unknown size. The API's own functions expect -1."""
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("oarlock.") or RECORDER.get() is None:
            return super().shape
        return Size(sizes_of(self))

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


class TracingRecorder(ProgramRecorder):
    tensor_class = TracedTensor
    # Off where the caller can run the function eagerly instead.
    full_graph = True
    works_in_place = True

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
