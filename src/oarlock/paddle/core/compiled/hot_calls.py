"""Eager operators start on NumPy, and move to generated code once that pays. So do their gradients."""

import functools
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from oarlock.ir import Array, Value
from oarlock.paddle.core.call_arguments import call_operator
from oarlock.paddle.core.compiled.variants import Form, Variants, memory_order
from oarlock.paddle.core.tape import Tracked
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.write_times import last_write, owner_of
from oarlock.recent import Recent

# Work is counted, not timed, so that a program gives the same bits on every run. The unit is about a nanosecond of
# NumPy's, and this much is about what one operator takes to compile.
WORK_BEFORE_COMPILING = 60_000_000
# A call that a gradient follows will hardly be the last, and its history on NumPy takes far more memory.
_TRAINING_REPEATS = 4
# Operators treat sizes of 0 and 1 apart, so those stay as they are.
_LEAST_OPEN_SIZE = 2
_MOST_SITES = 1024
# Filters that changed after they were packed wait this many times as long, or training would pack them in every step.
_BACKOFF = 16


class _Heat(Variants):
    work, patience = 0, 1


class _Site:
    """All calls that differ only in their open sizes."""

    def __init__(self, forms: Sequence[Form]) -> None:
        self._forms, self.general = forms, _Heat(forms, _LEAST_OPEN_SIZE)
        # Filters that stay the same from call to call are packed into code of their own.
        self._by_filters: dict[Hashable, tuple[weakref.ref[Array], int, _Heat]] = {}

    def heat_of(self, filters: Array) -> _Heat:
        owner, written = owner_of(filters), last_write(filters)
        if written is None:
            return self.general
        key = id(owner), filters.ctypes.data, filters.strides
        known = self._by_filters.get(key)
        if known is not None and known[1] == written:
            return known[2]
        table, heat = self._by_filters, _Heat(self._forms, _LEAST_OPEN_SIZE)
        if known is not None:
            heat.patience = known[2].patience * (1 if known[2].is_empty else _BACKOFF)
        table[key] = weakref.ref(owner, lambda _: table.pop(key, None)), written, heat
        return self.general


_sites: Recent[Hashable, _Site] = Recent(_MOST_SITES)
# By all that tells calls apart, which is quicker to find.
_sites_of_calls: Recent[Hashable, _Site] = Recent(4 * _MOST_SITES)


def run_if_hot(
    name: str,
    arguments: Mapping[str, Any],
    signature: tuple[Any, ...],
    tensors: Sequence[Tensor],
    values: Sequence[Value],
    filters: int | None,
    excess: int,
) -> list[Tensor] | None:
    """`signature` is what `describe` gives, and `filters` the position of a convolution's among the tensors."""
    arrays = [tensor._array for tensor in tensors]
    key = signature, *((x._array.strides, x.persistable, type(value)) for x, value in zip(tensors, values, strict=True))
    if (site := _sites_of_calls.get(key)) is None:
        forms = tuple(_form(x, values[n], x.persistable or n == filters) for n, x in enumerate(tensors))
        unsized = tuple(part for n, part in enumerate(signature) if signature[n - 2] is not Tensor)
        site = _sites_of_calls[key] = _sites[unsized, forms] = _sites.get((unsized, forms)) or _Site(forms)
    # A depthwise filter gains nothing from being packed, so like layers share their code.
    heat = site.general if filters is None or arrays[filters].shape[1] == 1 else site.heat_of(arrays[filters])
    if not heat.serves(values):
        heat.work += excess * (_TRAINING_REPEATS if Tracked in map(type, values) else 1)
        if heat.work >= WORK_BEFORE_COMPILING * heat.patience and heat.may_grow:
            heat.work, packed = 0, {} if filters is None or heat is site.general else {filters: arrays[filters]}
            heat.add(functools.partial(call_operator, name, arguments), values, packed)
    return next((each.run(values) for each in (heat, site.general) if each.serves(values)), None)


def _form(tensor: Tensor, value: Value, is_fixed: bool) -> Form:
    array = tensor._array
    sizes = tuple(size if is_fixed or size < _LEAST_OPEN_SIZE else None for size in array.shape)
    return Form(array.dtype, memory_order(array), sizes, type(value) is Tracked)
