"""The compiled forms of one function. Each serves all the sizes that pass its guards."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from oarlock import primitives as p
from oarlock.codegen.targets import host_targets
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Array, DType, Symbol, Value
from oarlock.ir.types import static_shape
from oarlock.paddle.core.tensor import Tensor
from oarlock.recent import Recent

if TYPE_CHECKING:
    from oarlock.compiler.training.open_sizes import Function
    from oarlock.paddle.core.compiled.functions import CompiledFunction, Sizes

_MOST_VARIANTS, _MOST_SHAPES = 8, 64


class Form(NamedTuple):
    """What generated code assumes of an operand."""

    dtype: DType
    # Its axes as they lie in memory.
    order: tuple[int, ...]
    # None where it may be any.
    sizes: tuple[int | None, ...]
    wants_gradient: bool


def memory_order(array: Array) -> tuple[int, ...]:
    """Strides say nothing of axes of size 1, so the usual orders are tried first."""
    axes = tuple(range(array.ndim))
    if array.flags.c_contiguous or 0 in array.strides:
        return axes
    if array.ndim == 4 and array.transpose(p.CHANNELS_LAST).flags.c_contiguous:
        return p.CHANNELS_LAST
    return tuple(sorted(axes, key=lambda axis: -abs(array.strides[axis])))


class Variants:
    def __init__(self, forms: Sequence[Form], least_size: int) -> None:
        self._forms, self._least_size = forms, least_size
        self._functions: list[CompiledFunction] = []
        self._bound: Recent[Hashable, tuple[CompiledFunction, Sizes]] = Recent(_MOST_SHAPES)
        self.may_grow = True

    @property
    def is_empty(self) -> bool:
        return not self._functions

    def serves(self, operands: Sequence[Value]) -> bool:
        return self._find(operands) is not None

    def run(self, operands: Sequence[Value]) -> list[Tensor]:
        from oarlock.paddle.core.compiled.calls import call_compiled  # Most eager programs need no compiler.

        found = self._find(operands)
        assert found is not None
        return call_compiled(*found, operands)

    def _find(self, operands: Sequence[Value]) -> tuple[CompiledFunction, Sizes] | None:
        shapes = tuple([operand.shape for operand in operands])
        if (found := self._bound.get(shapes)) is None:
            bound = ((function, function.bind(shapes)) for function in self._functions)
            if found := next(((function, sizes) for function, sizes in bound if sizes is not None), None):
                self._bound[shapes] = found
        return found

    def add(self, function: Function, values: Sequence[Value], packed: Mapping[int, Array]) -> None:
        """It is tuned for the sizes of `values`. A function that cannot be compiled is not tried again."""
        from oarlock.compiler.training.open_sizes import Operand
        from oarlock.paddle.core.compiled.functions import CompiledFunction

        operands = []
        for number, (form, value) in enumerate(zip(self._forms, values, strict=True)):
            sample = static_shape(value.shape) or ()
            symbols = (Symbol(f"{number}.dim{axis}", self._least_size, likely=n) for axis, n in enumerate(sample))
            shape = (symbol.size if size is None else size for size, symbol in zip(form.sizes, symbols, strict=True))
            operands.append(Operand(form.dtype, form.order, tuple(shape)))
        wanted = [position for position, form in enumerate(self._forms) if form.wants_gradient]
        self.may_grow = False
        if host_targets():
            try:
                self._functions.append(CompiledFunction(function, operands, wanted, packed))
            except (OperandError, UnsupportedError):
                return
            self.may_grow = len(self._functions) < _MOST_VARIANTS
