"""Paddle's `OpTest`: a test states one operator's inputs, attributes and outputs."""

import math
import random
import unittest
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir import Array
from oarlock.ir.types import FLOAT64, dtype_named, is_complex, is_inexact
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.testing.comparisons import as_pairs, assert_close, assert_same
from oarlock.testing.gradient_check import Differences, Index, InputCheck, Seeds, Tolerance, largest, uneven_weights
from oarlock.testing.legacy_call import WITH_XSHAPE, LegacyCall, Lod
from oarlock.testing.running import Differentiation, compile_call, compile_everywhere, run_eagerly, with_same_draws

# They choose among Paddle's own executors and passes, which have no counterpart here.
_PADDLE_SWITCHES = frozenset(
    (
        *("check_pir", "check_prim", "check_prim_pir", "check_cinn", "check_pir_onednn", "check_symbol_infer"),
        *("check_auto_parallel", "check_eager", "check_new_ir", "only_check_prim", "inplace_atol"),
    )
)
# No tolerance is tighter than these dtypes' own rounding.
_ROUNDING = {"float16": 1e-3, "bfloat16": 1e-2}
# A test may state its gradient because its input is too large for differences at every element.
_MOST_CONFIRMED = 64
# Each of those runs the operator on the whole input. Together they read no more elements than this.
_MOST_CONFIRMING_WORK = 2**24


def convert_float_to_uint16(values: ArrayLike, data_format: str = "NCHW") -> Array:
    """bfloat16 bits, as Paddle's tests hold them. Like theirs, it cuts instead of rounding, in any `data_format`."""
    return np.asarray(np.asarray(values, np.float32).view(np.uint32) >> 16, np.uint16)


def convert_uint16_to_float(bits: ArrayLike) -> Array:
    return np.asarray(np.asarray(bits, np.uint32) << 16, np.uint32).view(np.float32)


class _Variable(NamedTuple):
    name: str
    array: Array
    lod: Lod | None


class OpTest(unittest.TestCase):
    """Set `op_type`, `inputs`, `attrs` and `outputs`, then call `check_output` or `check_grad`.

    A slot holds an array, an (array, lod) pair, or a list of (name, either of these). A check runs on every back end
    that takes the whole operator, and eagerly; `checked_on` then lists where. Set `backends` to demand certain ones:
    the check fails if one of them falls back. The attribute `use_mkldnn=True` adds oneDNN, where the library is there.
    Paddle's `python_api`, `dtype` and `_cpu_only` are not needed.
    """

    op_type: str
    inputs: Mapping[str, Any] = {}
    # It has no default, since Paddle's tests ask whether they have set it.
    attrs: Mapping[str, Any] | None
    outputs: Mapping[str, Any]
    dtype: Any = None
    backends: Sequence[str] | None = None
    checked_on: Sequence[str] = ()

    @classmethod
    def setUpClass(cls) -> None:
        """Paddle's seeds, so that a test draws the data that it draws there."""
        cls.addClassCleanup(np.random.set_state, np.random.get_state())
        cls.addClassCleanup(random.setstate, random.getstate())
        np.random.seed(123)
        random.seed(124)

    def is_bfloat16_op(self) -> bool:
        asked = getattr(self, "mkldnn_data_type", None), self._attrs.get("mkldnn_data_type")
        return self.dtype in (np.uint16, "uint16", "bfloat16") or "bfloat16" in asked

    def is_float16_op(self) -> bool:
        return self.dtype in (np.float16, "float16")

    def check_output(
        self,
        atol: float = 1e-5,
        no_check_set: Collection[str] | None = None,
        equal_nan: bool = False,
        check_dygraph: bool = True,
        rtol: float = 1e-5,
        **switches: Any,
    ) -> None:
        """Compares each listed output's shape, values and any LoD, but not its dtype. float64 gets no `atol`."""
        _check_switches("check_output", switches)
        call, arrays, lods = self._call()
        runs = self._runs(call, arrays, None, check_dygraph)
        compared = set()
        for place, results in runs.items():
            made = call.by_slot(results)
            if self.op_type in WITH_XSHAPE:
                x = arrays[call.slots["X"][0]]
                made["XShape"] = [np.empty((0, *x.shape), x.dtype)]
            for slot in (slot for slot in self.outputs if slot not in (no_check_set or ())):
                if slot not in made:
                    self.fail(f"{self.op_type} gives {', '.join(made)}, not {slot}; put it in no_check_set to skip it")
                expected = slot_variables(slot, self.outputs[slot])
                assert_same(f"{slot} of {self.op_type} on {place}", "length", len(made[slot]), len(expected))
                for actual, wanted in zip(made[slot], expected, strict=True):
                    if wanted.name not in (no_check_set or ()):
                        what = f"{wanted.name} of {self.op_type} on {place}"
                        self._compare(what, actual, wanted.array, atol, rtol, equal_nan)
                        compared.add(slot)
                        if wanted.lod is not None:
                            assert_same(what, "LoD", lods.get(call.main_input or "") or [], wanted.lod)
        if not compared - {"XShape"}:
            self.fail(f"no result of {self.op_type} was compared: outputs needs one that is not in no_check_set")
        self.checked_on = list(runs)

    def check_output_customized(
        self, checker: Callable[[list[Array]], object], custom_place: Place | None = None, **switches: Any
    ) -> None:
        """Hands `checker` the outputs of each back end, shortest first. It suits results that are random."""
        _check_switches("check_output_customized", switches)
        as_place(custom_place)
        call, arrays, _ = self._call()
        runs = self._runs(call, arrays, None, True)
        for results in runs.values():
            checker(sorted(self._listed(call, results), key=lambda array: array.shape[:1]))
        self.checked_on = list(runs)

    def check_output_with_place_customized(self, checker: Callable[..., object], place: Place, **switches: Any) -> None:
        self.check_output_customized(checker, place, **switches)

    def calc_output(self, place: Place | str | None = None) -> list[Array]:
        """The results for the slots in `outputs`."""
        as_place(place)
        call, arrays, _ = self._call()
        return self._listed(call, run_eagerly(call, arrays))

    def check_grad(
        self,
        inputs_to_check: Sequence[str],
        output_names: str | Sequence[str],
        no_grad_set: Collection[str] | None = None,
        numeric_grad_delta: float = 0.005,
        in_place: bool = False,
        max_relative_error: float = 0.005,
        user_defined_grads: Sequence[ArrayLike] | None = None,
        user_defined_grad_outputs: Sequence[ArrayLike] | Array | None = None,
        check_dygraph: bool = True,
        atol: float = 0,
        **switches: Any,
    ) -> None:
        """Compares gradients with central differences, for a loss that weighs each element of the outputs differently.

        `user_defined_grads` are those of the outputs' mean, or else for `user_defined_grad_outputs`. For float64 the
        step is 1e-5 and the limit 1e-7. `in_place` needs no care, since no run changes its inputs. Paddle
        heeds `atol` only for bfloat16; here every limit is relative.
        """
        _check_switches("check_grad", switches)
        call, arrays, _ = self._call()
        names = [name for given in inputs_to_check for name in call.slots.get(given, [given])]
        for name in names:
            if name not in arrays or not is_inexact(arrays[name].dtype) or name in (no_grad_set or ()):
                raise OperandError(f"check_grad: {name!r} must be a floating-point input outside no_grad_set")
        results = compile_call(call, arrays, "reference")(arrays)
        used = self._positions(call, len(results), [output_names] if isinstance(output_names, str) else output_names)
        if not names or not any(is_inexact(results[i].dtype) for i in used):
            raise OperandError("check_grad needs an input to check, and a floating-point output")
        stated = None if user_defined_grads is None else [as_pairs(_as_array(x)) for x in user_defined_grads]
        if stated is not None and len(stated) != len(names):
            raise OperandError(f"check_grad has {len(names)} inputs to check, but {len(stated)} user_defined_grads")

        generator, scale = np.random.default_rng(0), 1.0
        losses = [_seeds(results, used, [uneven_weights(results[i], generator) for i in used])]
        if user_defined_grad_outputs is not None:
            given = user_defined_grad_outputs
            losses.append(_seeds(results, used, [given] if isinstance(given, np.ndarray) else given))
        elif stated is not None:
            # The weights of a mean are scaled up, since they would underflow in float16.
            counts = [len(used) * max(results[i].size, 1) for i in used]
            scale = 2.0 ** (max(counts).bit_length() // 2)
            means = [np.full(results[i].shape, scale / count) for i, count in zip(used, counts, strict=True)]
            losses.append(_seeds(results, used, means))
        runs = [self._runs(call, arrays, Differentiation(names, seeds), check_dygraph) for seeds in losses]
        places = [place for place in runs[0] if place in runs[-1]]
        sizes = [1.0, *(max(largest(seed) for seed in seeds if seed is not None) for seeds in losses[1:])]
        differences = Differences(call, arrays, losses)
        for position, name in enumerate(names):
            x = as_pairs(arrays[name])
            found = {place: [as_pairs(run[place][position]) for run in runs] for place in places}
            tolerance = Tolerance.of([x.dtype, *(results[i].dtype for i in used)], max_relative_error)
            check = InputCheck(name, x, self.op_type, found, tolerance)
            step = differences.step_for(x.dtype, numeric_grad_delta)
            if stated is None:
                check.against_differences(differences, step, sizes)
            else:
                check.against_stated(stated[position], scale, sizes[1])
                scaled = stated[position].astype(FLOAT64) * scale
                check.where_differences_confirm(differences, step, scaled, sizes[1], _some_indices(x.shape))
        self.checked_on = places

    def check_output_with_place(self, place: Place | str, *arguments: Any, **options: Any) -> None:
        as_place(place)
        self.check_output(*arguments, **options)

    def check_grad_with_place(self, place: Place | str, *arguments: Any, **options: Any) -> None:
        as_place(place)
        self.check_grad(*arguments, **options)

    @property
    def _attrs(self) -> Mapping[str, Any]:
        """As in Paddle, None leaves an attribute at its default."""
        return {name: value for name, value in (getattr(self, "attrs", None) or {}).items() if value is not None}

    def _call(self) -> tuple[LegacyCall, dict[str, Array], dict[str, Lod | None]]:
        slots = {slot: slot_variables(slot, held) for slot, held in self.inputs.items() if held is not None}
        call = LegacyCall(self.op_type, {slot: [x.name for x in held] for slot, held in slots.items()}, self._attrs)
        variables = [variable for held in slots.values() for variable in held]
        for slot, held in slots.items():
            if (lengths := f"{slot}.lod") in call.input_slots and held and held[0].lod:
                call.slots[lengths] = [lengths]
                variables.append(_Variable(lengths, np.array(held[0].lod[-1]), None))
        return call, {x.name: x.array for x in variables}, {x.name: x.lod for x in variables}

    def _listed(self, call: LegacyCall, results: Sequence[Array]) -> list[Array]:
        made = call.by_slot(results)
        return [Tensor._holding(array).numpy() for slot in made if slot in self.outputs for array in made[slot]]

    def _compare(self, what: str, actual: Array, expected: Array, atol: float, rtol: float, equal_nan: bool) -> None:
        rounding = _ROUNDING.get(actual.dtype.name, 0)
        atol = 0 if actual.dtype == FLOAT64 else max(atol, rounding)
        assert_close(what, actual, expected, atol, max(rtol, rounding), equal_nan)

    def _runs(
        self, call: LegacyCall, arrays: Mapping[str, Array], wanted: Differentiation | None, eagerly: bool
    ) -> dict[str, list[Array]]:
        runs = compile_everywhere(call, arrays, self.backends, wanted)
        runs |= {"eager": lambda given: run_eagerly(call, given, wanted)} if eagerly else {}
        return {place: (with_same_draws(run) if wanted else run)(arrays) for place, run in runs.items()}

    def _positions(self, call: LegacyCall, count: int, outputs: Sequence[str]) -> list[int]:
        """Among the operator's results. An output is named by its slot, or by its variable."""
        positions = call.by_slot(range(count))
        for slot, held in list(positions.items()):
            variables = slot_variables(slot, self.outputs[slot]) if isinstance(self.outputs.get(slot), list) else []
            positions |= {variable.name: [position] for variable, position in zip(variables, held, strict=False)}
        if unknown := [name for name in outputs if name not in positions]:
            raise OperandError(f"check_grad: {self.op_type} has no output {unknown[0]!r}")
        return [position for name in outputs for position in positions[name]]


def _seeds(results: Sequence[Array], used: Sequence[int], weights: Sequence[ArrayLike]) -> Seeds:
    given = {i: _as_array(x) for i, x in zip(used, weights, strict=True)}
    for i, weight in given.items():
        if is_complex(weight.dtype) and not is_complex(results[i].dtype):
            raise OperandError("check_grad: a real output cannot have a complex gradient")
    return [given[i].astype(x.dtype) if i in given else None for i, x in enumerate(results)]


def _check_switches(function: str, switches: Mapping[str, Any]) -> None:
    if unknown := switches.keys() - _PADDLE_SWITCHES:
        raise ArgumentTypeError(f"{function} has no parameter {min(unknown)!r}")


def _as_array(data: ArrayLike) -> Array:
    array = np.array(data, order="C")
    return array.view(dtype_named("bfloat16")) if array.dtype == np.uint16 else array


def slot_variables(slot: str, held: Any) -> list[_Variable]:
    def variable(name: str, data: Any, lod: Any = None) -> _Variable:
        data, lod = data if isinstance(data, tuple) else (data, lod)
        return _Variable(name, _as_array(data), None if lod is None else list(map(list, lod)))

    is_named = isinstance(held, list) and all(isinstance(item, tuple) for item in held)
    return [variable(*item) for item in held] if is_named else [variable(slot, held)]


def _some_indices(shape: Sequence[int]) -> list[Index]:
    count = math.prod(shape)
    wanted = min(count, _MOST_CONFIRMED, _MOST_CONFIRMING_WORK // max(count, 1) + 1)
    chosen = np.random.default_rng(0).choice(count, wanted, replace=False)
    return [tuple(map(int, np.unravel_index(position, shape))) for position in chosen]
