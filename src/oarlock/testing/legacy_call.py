"""One operator, named as in a legacy program: by its type, its input slots and its attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from oarlock.errors import OperandError, UnsupportedError
from oarlock.formats.legacy.table import TRANSLATIONS
from oarlock.formats.legacy.translation import translate
from oarlock.formats.pir.signatures import SIGNATURES
from oarlock.formats.schema import DTYPE_CODES
from oarlock.ir import Value
from oarlock.operators import OPERATORS
from oarlock.paddle.base.core import VarDesc
from oarlock.paddle.core.dtypes import DataType, as_dtype
from oarlock.testing.step_translations import STEP_TRANSLATIONS

Item = TypeVar("Item")
# For each level of nesting, where the sequences of a batch lie.
Lod = list[list[int]]

_KNOWN = TRANSLATIONS | STEP_TRANSLATIONS

# Besides their result, these give `XShape`, from which Paddle's gradient learns the input's shape.
WITH_XSHAPE = frozenset(("flatten_contiguous_range", "reshape2", "squeeze2", "transpose2", "unsqueeze2"))

# Further results that the operators give, although no saved model reads them.
_UNREAD_SLOTS = {
    "batch_norm": ("MeanOut", "VarianceOut"),
    "fused_elemwise_activation": ("IntermediateOut",),
    "graph_send_recv": ("Dst_count",),
    "graph_send_ue_recv": ("Dst_count",),
    "hierarchical_sigmoid": ("PreOut",),
    "lrn": ("MidOut",),
    "norm": ("Norm",),
    "yolov3_loss": ("ObjectnessMask", "GTMatchMask"),
    "fake_quantize_moving_average_abs_max": ("OutScale",),
    "fake_quantize_dequantize_moving_average_abs_max": ("OutScale",),
    "fake_quantize_range_abs_max": ("OutScale",),
}


@dataclass
class LegacyCall:
    op_type: str
    # The names of the variables in each input slot.
    slots: dict[str, list[str]]
    attrs: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.op_type not in _KNOWN:
            raise UnsupportedError(f"there is no legacy operator {self.op_type!r}")
        self._translation = _KNOWN[self.op_type]

    @property
    def main_input(self) -> str | None:
        """The variable whose LoD the outputs take: the first of the operator's first slot."""
        return next((self.slots[slot][0] for slot in self.input_slots if self.slots.get(slot)), None)

    @property
    def makes_from_sizes(self) -> bool:
        """Whether its first slot is a shape, and not data."""
        return "".join(self.input_slots[:1]).startswith("ShapeTensor")

    @property
    def input_slots(self) -> list[str]:
        return [rename.split(":")[0].rstrip("*") for rename in self._translation.renames.split()]

    def bound(self, variables: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The PIR operator's name and arguments."""
        slots = {slot: [variables[name] for name in names] for slot, names in self.slots.items()}
        name, arguments = translate(self._translation, slots, {key: _plain(x) for key, x in self.attrs.items()})
        # A model is read for inference, but a test may ask for training.
        if not self.attrs.get("is_test", True) and "is_test" in OPERATORS[name].signature.parameters:
            arguments["is_test"] = False
        _check_arguments(name, arguments)
        # A translation may take a dtype from an eager tensor.
        return name, {key: as_dtype(x) if isinstance(x, DataType) else x for key, x in arguments.items()}

    def by_slot(self, results: Sequence[Item]) -> dict[str, list[Item]]:
        slots = self._translation.result_slots(self.attrs) + _UNREAD_SLOTS.get(self.op_type, ())
        kinds = SIGNATURES[name].results if (name := self._translation.operator) in SIGNATURES else ["t"] * len(slots)
        lists = kinds[: len(slots)].count("list")
        length, rest = (len(results) - len(slots)) // max(lists, 1) + 1, iter(results)
        counts = [length if kind == "list" else 1 for kind in kinds]
        made = {slot: list(islice(rest, count)) for slot, count in zip(slots, counts, strict=False)}
        return {slot: held for slot, held in made.items() if held}


def call_operator(name: str, arguments: Mapping[str, Any]) -> list[Value]:
    """It needs an active builder."""
    _check_arguments(name, arguments)
    return OPERATORS[name].apply(arguments)


def _check_arguments(name: str, arguments: Mapping[str, Any]) -> None:
    operator = OPERATORS[name]
    if unknown := arguments.keys() - operator.signature.parameters.keys():
        raise UnsupportedError(f"{name} with {', '.join(map(repr, sorted(unknown)))} is not supported")
    try:
        operator.signature.bind(**arguments)
    except TypeError as error:
        raise OperandError(f"{name} is incomplete: {error}") from None


def _plain(attr: Any) -> Any:
    """As a model file would hold it."""
    if isinstance(attr, DataType):
        return DTYPE_CODES[attr.name.lower()]
    if isinstance(attr, VarDesc.VarType):
        return int(attr)
    if isinstance(attr, np.ndarray | np.generic):
        return attr.tolist()
    return list(map(_plain, attr)) if isinstance(attr, list | tuple) else attr
