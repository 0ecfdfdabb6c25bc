"""The legacy names of operators that pick or replace part of a tensor."""

from oarlock.formats.legacy.table.creation import pop_listed_values
from oarlock.formats.legacy.translation import Arguments, Translation


def _means_the_same_in_pir(ends: object, steps: object) -> bool:
    """Only an end of -1 going backward does not. With PIR's operator, the program can be saved again."""
    if isinstance(ends, list) and all(isinstance(end, int) and end != -1 for end in ends):
        return True
    return isinstance(steps, list) and all(isinstance(step, int) and step > 0 for step in steps)


def _assignment_form(arguments: Arguments) -> str | None:
    listed = pop_listed_values(arguments)
    is_listed = isinstance(arguments["values"], list)
    if is_listed:
        arguments["values"] = arguments["values"] or listed
    else:
        del arguments["shape"]
    if not _means_the_same_in_pir(arguments["ends"], arguments["steps"]):
        return None
    return "set_value" if is_listed else "set_value_with_tensor"


def _strided_form(arguments: Arguments) -> str | None:
    is_plain = _means_the_same_in_pir(arguments.get("ends"), arguments.get("strides"))
    return "strided_slice" if is_plain and "decrease_axis" not in arguments else None


_BOUNDS = "Input:x StartsTensorList*:starts StartsTensor:starts EndsTensorList*:ends EndsTensor:ends"
_CLASSES = "X:x depth:num_classes depth_tensor:num_classes"
_FLOATS_IN_RANGE = {"dtype": 5, "allow_out_of_range": False}
_ONLY_TRAINING_READS = ("slot", "grad_inplace", "entry", "entry_config", "table_class")

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name, "X:x Index:index") for name in ("gather_nd", "index_sample")},
    "crop_tensor": Translation("crop", "X:x ShapeTensor*:shape Shape:shape OffsetsTensor*:offsets Offsets:offsets"),
    "diagonal": Translation("diagonal", "Input:x"),
    "fill_diagonal_tensor": Translation("fill_diagonal_tensor", "X:x Y:y"),
    "gather": Translation("gather", "X:x Index:index Axis:axis", ignored=("overwrite",)),
    "index_add": Translation("index_add", "X:x Index:index AddValue:add_value"),
    "index_put": Translation("index_put", "x:x indices*:indices value:value", ("out",)),
    "index_select": Translation("index_select", "X:x Index:index dim:axis"),
    "lookup_table": Translation("legacy_embedding", "Ids:x W:weight", ignored=("is_sparse", *_ONLY_TRAINING_READS)),
    "lookup_table_v2": Translation("embedding", "Ids:x W:weight is_sparse:sparse", ignored=_ONLY_TRAINING_READS),
    "masked_select": Translation("masked_select", "X:x Mask:mask", ("Y",)),
    "multiplex": Translation("multiplex", "X*:inputs Ids:index"),
    "one_hot": Translation("legacy_one_hot", _CLASSES, fixed=_FLOATS_IN_RANGE),
    "one_hot_v2": Translation("one_hot", _CLASSES, fixed=_FLOATS_IN_RANGE),
    "put_along_axis": Translation(
        "put_along_axis",
        "Input:arr Index:indices Value:values Axis:axis Reduce:reduce Include_self:include_self",
        ("Result",),
    ),
    "scatter": Translation("scatter", "X:x Ids:index Updates:updates"),
    "scatter_nd_add": Translation("scatter_nd_add", "X:x Index:index Updates:updates"),
    "set_value": Translation(
        "legacy_set_value",
        "Input:x ValueTensor:values StartsTensorList*:starts EndsTensorList*:ends StepsTensorList*:steps",
        defaults={"starts": [], "ends": [], "steps": [], "values": [], "shape": []},
        ignored=("dtype",),
        adjust=_assignment_form,
    ),
    "slice": Translation("slice", _BOUNDS),
    "strided_slice": Translation(
        "legacy_strided_slice",
        _BOUNDS + " StridesTensorList*:strides StridesTensor:strides",
        fixed={"decrease_axis": []},
        ignored=("infer_flags",),
        adjust=_strided_form,
    ),
    "take_along_axis": Translation("take_along_axis", "Input:arr Index:indices Axis:axis", ("Result",)),
}
