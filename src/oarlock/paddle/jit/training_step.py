"""Runs a trace as one step of the eager history."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Value
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.compiled.variants import Form, Variants, memory_order
from oarlock.paddle.core.mutation import writable_array
from oarlock.paddle.core.tape import Tracked
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.views import eager_value
from oarlock.paddle.core.write_times import is_lent, write_clock, written_since
from oarlock.paddle.jit.tracing import Trace
from oarlock.paddle.static.extraction import Extraction
from oarlock.paddle.static.recorder import is_weight


class TrainingStep:
    """Other tensors from outside than weights are compiled in, until one of them changes."""

    def __init__(self, trace: Trace) -> None:
        self.trace, recorder = trace, trace.recorder
        self._tensors = [*trace.outputs, *(stored.tensor for stored in trace.stored)]
        self._outputs = [*map(recorder.value_of, self._tensors), *recorder.updates.values()]
        self._fed: list[Value] = []
        used = [*Extraction(recorder, self._outputs).constants, *recorder.updates]
        self._feed([x for x in dict.fromkeys(used) if is_weight(recorder.captured[x]) or x in recorder.updates])

    def prepare(self, inputs: Sequence[Tensor]) -> bool:
        """Compiles for these inputs if need be, and says whether it can run them."""
        captured = self.trace.recorder.captured
        if stale := [value for value, constant in self._constants.items() if self._is_stale(captured[value], constant)]:
            self._feed(stale)
        variants, values = self._variants_for(inputs)
        if not variants.serves(values) and variants.may_grow:
            variants.add(self._lowered, values, {})
        return variants.serves(values)

    def run(self, inputs: Sequence[Tensor]) -> Any:
        variants, values = self._variants_for(inputs)
        trace, results = self.trace, iter(variants.run(values))
        returned = trace.returning([next(results) for _ in trace.outputs])
        for stored in trace.stored:
            stored.table[stored.name] = next(results)
        for constant, result in zip(trace.recorder.updates, results, strict=True):
            np.copyto(writable_array(trace.recorder.captured[constant]), result._array)
        return returned

    def _feed(self, more: Collection[Value]) -> None:
        recorder = self.trace.recorder
        self._fed += more
        operands = [*map(recorder.value_of, self.trace.inputs), *self._fed]
        extraction = Extraction(recorder, self._outputs, {x: f"operand {n}" for n, x in enumerate(operands)})
        self._program, self._constants, self._time = extraction.graph, extraction.constants, write_clock()
        self._variants: dict[tuple[Form, ...], Variants] = {}

    def _is_stale(self, tensor: Tensor, constant: Value) -> bool:
        array = tensor._array
        return array is not constant.data or is_lent(array) or written_since(array, self._time)

    def _variants_for(self, inputs: Sequence[Tensor]) -> tuple[Variants, list[Value]]:
        recorder = self.trace.recorder
        values = list(map(eager_value, inputs))
        for constant in self._fed:
            tensor = recorder.captured[constant]
            # The gradient may read what the call itself overwrites.
            values.append(Value.constant(tensor._array.copy()) if constant in recorder.updates else eager_value(tensor))
        forms = tuple(map(_form, values, self._program.inputs))
        if forms not in self._variants:
            self._variants[forms] = Variants(forms, least_size=1)
        return self._variants[forms], values

    def _lowered(self, operands: Sequence[Value]) -> list[Value]:
        from oarlock.compiler.lowering import call_program  # Eager code does without the compiler.

        results = call_program(self._program, operands)
        passing = [position for position, output in enumerate(self._tensors) if not output.stop_gradient]
        return [result if position in passing else p.stop_gradient(result) for position, result in enumerate(results)]


def _form(value: Value, declared: Value) -> Form:
    assert value.data is not None
    sizes = tuple(size if isinstance(size, int) and size != UNKNOWN else None for size in declared.shape)
    return Form(value.dtype, memory_order(value.data), sizes, type(value) is Tracked)
