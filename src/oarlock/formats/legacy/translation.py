"""Turns a legacy operator's slots and attributes into the arguments of the operator with its PIR signature."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from oarlock.formats.schema import dtype_from_code

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Translation:
    """`renames` is "Old:new ..." for input slots and attributes; attributes keep their name by default.

    A slot that holds a list is marked "Old*:new". Where several are present for one parameter, the last in
    `renames` wins, and any of them wins over an attribute of the parameter's own name. "Old.lod" stands for the
    lengths of the slot's sequences, which the test kits have, and a model file has not.
    """

    operator: str
    renames: str = "X:x"
    results: tuple[str, ...] = ("Out",)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Attributes that Paddle itself no longer varies. Any other value is refused.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    # Attributes and slots that only matter to training, or to the choice of a kernel.
    ignored: tuple[str, ...] = ()
    # Attributes that are mere hints to other operators, but matter to this one.
    heeded: tuple[str, ...] = ()
    # Further result slots, which the operator writes only if `is_test` is False.
    training_results: tuple[str, ...] = ()
    # A last step on the renamed arguments. It may return the name of another operator to call.
    adjust: Callable[[Arguments], str | None] | None = None
    # What it is instead in a program that is quantised for oneDNN.
    on_bytes: "Translation | None" = None

    def result_slots(self, attrs: Mapping[str, Any]) -> tuple[str, ...]:
        return self.results if attrs.get("is_test", True) else self.results + self.training_results


# Bookkeeping, and advice on which of Paddle's kernels to use. None of it changes the result.
_HINTS = frozenset(
    """
    op_role op_role_var op_namescope op_callstack op_device with_quant_attr name struct_name
    use_mkldnn use_onednn use_cudnn use_quantizer use_addto mkldnn_data_type onednn_data_type
    exhaustive_search workspace_size_MB force_cpu place_type x_data_format y_data_format in_dtype
    out_threshold skip_quant is_distributed remote_prefetch epmap height_sections
    table_names trainer_id fuse_alpha fuse_beta fuse_brelu_threshold fuse_activation_scale inplace
    @ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@ @ENABLE_CACHE_RUNTIME_CONTEXT@
    """.split()  # noqa: SIM905
)
# These matter only where oneDNN's operators read bytes.
_SCALE = re.compile(r"Scale_(in|in_eltwise|weights)|[Ss]cale_(x|y|out)")
# Paddle's own passes set these to fuse more work into an operator. In a saved model they are off.
_FUSION_PREFIXES = ("fuse_", "fused_")
# What PaddleSlim notes on ordinary operators: the ranges that it saw, and how it quantised their operands.
_CALIBRATION_NOTE = re.compile(r"\w+\d_threshold|quantization_type|(activation|weight)_bits|bit_length")


def translate(translation: Translation, slots: Mapping[str, list[Any]], attrs: Arguments) -> tuple[str, Arguments]:
    """The operator to call and its arguments. Whatever the table does not know stays among the arguments."""
    reads_bytes = _may_read_bytes(translation, slots, attrs)
    translation = (translation.on_bytes if reads_bytes else None) or translation
    given = {name: x for name, x in attrs.items() if not _has_no_effect(translation, name, x, reads_bytes)}
    given |= {name: values for name, values in slots.items() if values and name not in translation.ignored}
    renamed = {}
    for old, new in (rename.split(":") for rename in translation.renames.split()):
        name = old.rstrip("*")
        if name in given:
            renamed[new] = given.pop(name)[0] if name in slots and name == old else given.pop(name)
    arguments = {**translation.defaults, **given, **renamed}
    for name in arguments.keys() & {"dtype", "out_dtype"}:
        arguments[name] = None if arguments[name] == -1 else dtype_from_code(arguments[name])
    other = translation.adjust(arguments) if translation.adjust else None
    return other or translation.operator, arguments


def _may_read_bytes(translation: Translation, slots: Mapping[str, list[Any]], attrs: Arguments) -> bool:
    """A quantised program may still declare floats, so the operator's own note counts too."""
    if "int8" in (attrs.get("mkldnn_data_type"), attrs.get("onednn_data_type")):
        return True
    first_slot = re.split("[*:]", translation.renames)[0]
    return any(x.dtype.name.lower() in ("int8", "uint8") for x in slots.get(first_slot, ()))


def _has_no_effect(translation: Translation, name: str, value: Any, reads_bytes: bool) -> bool:
    if name in translation.heeded:
        return False
    if _SCALE.fullmatch(name) and name not in translation.ignored:
        return not reads_bytes or value in (1, [1], [])
    if name == "force_fp32_output":
        return not (reads_bytes and value)
    if name in translation.fixed:
        return bool(value == translation.fixed[name])
    if name in _HINTS or name in translation.ignored or name == "is_test":
        return True
    if _CALIBRATION_NOTE.fullmatch(name):
        return "quantize" not in translation.operator or name != "bit_length"
    return name.startswith(_FUSION_PREFIXES) and (value == 1 if name == "fused_output_scale" else not value)
