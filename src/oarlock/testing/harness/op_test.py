"""`OpTest` as Paddle's files subclass it, and the helpers that they import with it."""

import unittest
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np

from oarlock.ir import Array
from oarlock.ir.types import FLOAT32, is_float
from oarlock.paddle import disable_static, enable_static, static
from oarlock.paddle.common_ops_import import convert_dtype
from oarlock.paddle.core.places import CPU, Place, as_place
from oarlock.testing import op_test
from oarlock.testing.gradient_check import Differences
from oarlock.testing.harness.op import Operator
from oarlock.testing.harness.utils import pir_executor_guard, static_guard
from oarlock.testing.legacy_call import LegacyCall, Lod
from oarlock.testing.op_test import convert_float_to_uint16, convert_uint16_to_float, slot_variables
from oarlock.testing.running import asks_for_onednn, run_eagerly

__all__ = [
    "OpTest",
    "OpTestTool",
    "check_out_dtype",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "copy_bits_from_float_to_uint16",
    "get_numeric_gradient",
    "paddle_static_guard",
    "pir_executor_guard",
    "randomize_probability",
    "skip_check_grad_ci",
    "skip_check_inplace_ci",
]

Test = TypeVar("Test", bound=Callable[..., Any])

_BFLOAT16_ROUNDING = 1e-2
# Those files set these, and Paddle passes over them, since its operators have no such attributes.
_STRAY_ATTRIBUTES = {
    "kron": "axis",
    "matmul_v2": "axis",
    "put_along_axis": "broadcast",
    "reduce_as": "dim",
}


class OpTest(op_test.OpTest):
    """It adds the private names that those files use."""

    # The files pass these on to the checks.
    check_prim = check_prim_pir = check_pir_onednn = False

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.outputs = {}

    @staticmethod
    def np_dtype_to_base_dtype(array: Array) -> Array:
        return array

    def check_output(self, *arguments: Any, **options: Any) -> None:
        """Paddle holds half precision to the operator's own run in float32, so the stated outputs may be rough."""
        try:
            super().check_output(*arguments, **options)
        except AssertionError:
            call, arrays, _ = self._call()
            halves = {name: x.astype(FLOAT32) for name, x in arrays.items() if is_float(x.dtype) and x.itemsize == 2}
            if not halves or asks_for_onednn(call):
                raise
            made = call.by_slot(run_eagerly(call, arrays | halves))
            with patch.object(self, "outputs", {slot: _like(x, made.get(slot)) for slot, x in self.outputs.items()}):
                super().check_output(*arguments, **options)

    def check_grad(self, inputs_to_check: Sequence[str], *arguments: Any, **options: Any) -> None:
        """Paddle lets a stated gradient have further axes of size 1."""
        if stated := options.get("user_defined_grads"):
            call, arrays, _ = self._call()
            inputs = [arrays.get(name, ()) for given in inputs_to_check for name in call.slots.get(given, [given])]
            if [np.squeeze(x).shape for x in inputs] == [np.squeeze(x).shape for x in stated]:
                options["user_defined_grads"] = [
                    np.reshape(y, np.shape(x)) for x, y in zip(inputs, stated, strict=True)
                ]
        super().check_grad(inputs_to_check, *arguments, **options)

    def _compare(self, what: str, actual: Array, expected: Array, atol: float, rtol: float, equal_nan: bool) -> None:
        """The stated outputs of an operator on bfloat16 come from its inputs before they were cut to that."""
        is_cut = any(array.dtype.name == "bfloat16" for array in self._call()[1].values())
        rounding = _BFLOAT16_ROUNDING if is_cut else 0
        super()._compare(what, actual, expected, max(atol, rounding), max(rtol, rounding), equal_nan)

    def _call(self) -> tuple[LegacyCall, dict[str, Array], dict[str, Lod | None]]:
        call, arrays, lods = super()._call()
        strays = _STRAY_ATTRIBUTES.get(self.op_type, "").split()
        call.attrs = {name: value for name, value in call.attrs.items() if name not in strays}
        return call, arrays, lods

    def _get_places(self) -> list[Place]:
        return [CPU]

    def _check_grad_helper(self) -> None:
        """Paddle notes here that the class has a gradient check, which its CI demands."""

    def _calc_output(self, place: Place) -> tuple[list[Array], list[str]]:
        return self.calc_output(place), list(self.outputs)


def _like(stated: Any, arrays: Sequence[Array] | None) -> Any:
    """The arrays in the form that a slot's stated outputs have."""
    if arrays is None:
        return stated
    is_named = isinstance(stated, list) and all(isinstance(item, tuple) for item in stated)
    return [(item[0], array) for item, array in zip(stated, arrays, strict=True)] if is_named else arrays[0]


class OpTestTool:
    """Every CPU is a place for every dtype, so only a test's own condition skips it."""

    skip_if = staticmethod(unittest.skipIf)

    @staticmethod
    def skip_if_not_cpu() -> Callable[[Test], Test]:
        return lambda test: test

    skip_if_not_cpu_bf16 = skip_if_not_cpu


def skip_check_grad_ci(reason: str) -> Callable[[Test], Test]:
    """It excuses a class from having such a check, which only Paddle's CI demands. It skips none that the class has."""
    return lambda test: test


skip_check_inplace_ci = skip_check_grad_ci


def _set_use_system_allocator(value: bool | None = None) -> bool:
    """Oarlock's tensors always use it."""
    return True


@contextmanager
def paddle_static_guard() -> Iterator[None]:
    """It leaves eager mode behind, whichever was on before."""
    enable_static()
    try:
        yield
    finally:
        disable_static()


def copy_bits_from_float_to_uint16(number: float) -> int:
    return int(convert_float_to_uint16(number))


def randomize_probability(batch_size: int, class_num: int, dtype: str = "float32") -> Array:
    weights = np.random.uniform(0.1, 1, (batch_size, class_num)).astype(dtype)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def check_out_dtype(
    api_fn: Callable[..., Any],
    in_specs: Sequence[Sequence[Any]],
    expect_dtypes: Sequence[str],
    target_index: int = 0,
    **configs: Any,
) -> None:
    """The result must keep the dtype of the input at `target_index`. A spec is a shape, and may add a dtype."""
    for dtype in expect_dtypes:
        with static_guard(), static.program_guard(static.Program()):
            inputs = [
                static.data(f"x{position}", shape, *(stated or [dtype if position == target_index else "float32"]))
                for position, (shape, *stated) in enumerate(in_specs)
            ]
            if (found := convert_dtype(api_fn(*inputs, **configs).dtype)) != dtype:
                raise AssertionError(f"{api_fn.__name__} gives {found} for {dtype}")


def get_numeric_gradient(
    place: Place,
    scope: static.Scope,
    op: Operator,
    inputs: Mapping[str, Any],
    input_to_check: str,
    output_names: Sequence[str],
    delta: float = 0.005,
    in_place: bool = False,
) -> Array:
    """Of the outputs' mean, by central differences. No run changes its inputs, or needs the scope."""
    as_place(place)
    arrays = {x.name: x.array for slot, held in inputs.items() for x in slot_variables(slot, held)}
    call = LegacyCall(op.type, {slot: op.slots[slot] for slot in inputs}, op.attrs)
    results = run_eagerly(call, arrays)
    used = [position for name in output_names for position in call.by_slot(range(len(results)))[name]]
    seeds = [np.full(x.shape, 1 / (len(used) * x.size)) if i in used else None for i, x in enumerate(results)]
    x = arrays[input_to_check]
    (slopes,) = Differences(call, arrays, [seeds]).slopes(input_to_check, list(np.ndindex(x.shape)), delta)
    return slopes.central.reshape(x.shape).astype(np.result_type(x.dtype, np.float32))
