"""The legacy names of everyday operators."""

from oarlock.formats.translation import Arguments, Translation
from oarlock.operators.arithmetic import BINARY, UNARY


def _for_inference(arguments: Arguments) -> None:
    """Paddle Inference switches every legacy operator to its test mode."""
    arguments["is_test"] = True


def _fill_value(arguments: Arguments) -> None:
    text = arguments.pop("str_value", "")
    if text and isinstance(arguments["value"], float | int):
        arguments["value"] = int(text) if text.lstrip("-").isdigit() else float(text)


def _listed_values(arguments: Arguments) -> None:
    names = ("values", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values")
    arguments["values"] = [value for name in names for value in arguments.pop(name, ())]


def _assigned_values(arguments: Arguments) -> str | None:
    if isinstance(arguments.get("values", []), list):
        _listed_values(arguments)
        return None
    for name in ("shape", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values"):
        arguments.pop(name, None)
    return "set_value_with_tensor"


def _reduced_axes(arguments: Arguments) -> None:
    if arguments.pop("reduce_all", False):
        arguments["axis"] = []


def _split_form(arguments: Arguments) -> str | None:
    if arguments.get("num"):
        arguments.pop("sections", None)
        return "split_with_num"
    arguments.pop("num", None)
    return None


def _attribute_axes_first(arguments: Arguments) -> None:
    if axes := arguments.pop("axes", None):
        arguments["axis"] = axes


def _reduction(operator: str, renames: str = "", **fixed: int) -> Translation:
    renames += " X:x dim:axis keep_dim:keepdim"
    return Translation(operator, renames, defaults={"axis": [0]}, fixed=fixed, adjust=_reduced_axes)


_BINARY = "X:x Y:y"
_CONV = "Input:x Filter:filter"
_INTERP = "X:x OutSize:out_size SizeTensor*:size_tensor Scale:scale_tensor data_layout:data_format"
_SLICE = "Input:x StartsTensorList*:starts StartsTensor:starts EndsTensorList*:ends EndsTensor:ends"
_ELEMENTWISE = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "max": "maximum",
    "min": "minimum",
    "pow": "elementwise_pow",
}
_PLAIN = ("relu", "sigmoid", "silu", "gelu", "shuffle_channel")

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name) for name in (*UNARY, *_PLAIN)},
    **{name: Translation(name, _BINARY) for name in (*BINARY, "bmm") if name not in _ELEMENTWISE.values()},
    **{f"elementwise_{old}": Translation(new, _BINARY) for old, new in _ELEMENTWISE.items()},
    **{name: Translation(name, _CONV, ("Output",)) for name in ("conv2d", "depthwise_conv2d")},
    **{name: Translation(name, _CONV, ("Output",)) for name in ("conv2d_transpose", "depthwise_conv2d_transpose")},
    **{
        f"{method}_interp_v2": Translation(f"{method}_interp", _INTERP, defaults={"interp_method": method})
        for method in ("nearest", "bilinear")
    },
    **{f"reduce_{name}": _reduction(name, out_dtype=-1) for name in ("mean", "max", "min", "prod", "any", "all")},
    "reduce_sum": _reduction("sum", "out_dtype:dtype"),
    "assign_value": Translation("assign_value", "", adjust=_listed_values),
    "batch_norm": Translation(
        "batch_norm",
        "X:x Mean:mean Variance:variance Scale:scale Bias:bias MomentumTensor:momentum data_layout:data_format",
        ("Y",),
        adjust=_for_inference,
    ),
    "cast": Translation("cast", "X:x out_dtype:dtype"),
    "clip": Translation("clip", "X:x Min:min Max:max"),
    "concat": Translation("concat", "X*:x AxisTensor:axis"),
    "dropout": Translation(
        "dropout",
        "X:x Seed:seed_tensor dropout_prob:probability dropout_implementation:mode",
        defaults={"seed_tensor": None, "probability": 0.5},
        adjust=_for_inference,
    ),
    "expand_as_v2": Translation("expand_as", _BINARY),
    "expand_v2": Translation("expand", "X:x expand_shapes_tensor*:shape Shape:shape"),
    "fill_any_like": Translation("full_like", defaults={"value": 0.0}),
    "fill_constant": Translation(
        "full",
        "ShapeTensorList*:shape ShapeTensor:shape ValueTensor:value",
        defaults={"shape": [], "value": 0.0, "dtype": 5},
        adjust=_fill_value,
    ),
    "flatten_contiguous_range": Translation("flatten"),
    "gather": Translation("gather", "X:x Index:index Axis:axis", ignored=("overwrite",)),
    "hard_sigmoid": Translation("hardsigmoid"),
    "hard_swish": Translation("hardswish", fixed={"threshold": 6, "scale": 6, "offset": 3}),
    "index_put": Translation("index_put", "x:x indices*:indices value:value", ("out",)),
    "layer_norm": Translation("layer_norm", "X:x Scale:scale Bias:bias", ("Y",)),
    "leaky_relu": Translation("leaky_relu", "X:x alpha:negative_slope"),
    "lookup_table_v2": Translation("embedding", "Ids:x W:weight is_sparse:sparse", ignored=("slot",)),
    "matmul": Translation(
        "legacy_matmul", _BINARY + " transpose_X:transpose_x transpose_Y:transpose_y", fixed={"head_number": 1}
    ),
    "matmul_v2": Translation("matmul", _BINARY + " trans_x:transpose_x trans_y:transpose_y"),
    "mul": Translation("matmul_with_flatten", _BINARY),
    "one_hot_v2": Translation(
        "one_hot", "X:x depth:num_classes depth_tensor:num_classes", fixed={"dtype": 5, "allow_out_of_range": False}
    ),
    "arg_max": Translation("argmax", defaults={"dtype": 3}),
    "set_value": Translation(
        "set_value",
        "Input:x ValueTensor:values StartsTensorList*:starts EndsTensorList*:ends StepsTensorList*:steps",
        ignored=("dtype",),
        adjust=_assigned_values,
    ),
    "pad": Translation("pad"),
    "pad3d": Translation("pad3d", "X:x Paddings:paddings value:pad_value"),
    "pool2d": Translation("pool2d", "X:x ksize:kernel_size"),
    "pow": Translation("pow", "X:x factor:y"),
    "prelu": Translation("prelu", "X:x Alpha:alpha"),
    "relu6": Translation("relu6", fixed={"threshold": 6}),
    "reshape": Translation("reshape", "X:x Shape:shape ShapeTensor*:shape"),
    "reshape2": Translation("reshape", "X:x Shape:shape ShapeTensor*:shape"),
    "roll": Translation("roll", "X:x ShiftsTensor:shifts"),
    "scale": Translation("scale", "X:x ScaleTensor:scale"),
    "shape": Translation("shape", "Input:x"),
    "size": Translation("numel", "Input:x"),
    "slice": Translation("slice", _SLICE),
    "softmax": Translation("softmax", ignored=("data_format",)),
    "split": Translation("split", "X:x AxisTensor:axis SectionsTensorList*:sections", adjust=_split_form),
    "squeeze": Translation("squeeze", "X:x axes:axis"),
    "squeeze2": Translation("squeeze", "X:x axes:axis"),
    "stack": Translation("stack", "X*:x", ("Y",)),
    "strided_slice": Translation(
        "strided_slice",
        _SLICE + " StridesTensorList*:strides StridesTensor:strides",
        fixed={"decrease_axis": []},
        ignored=("infer_flags",),
    ),
    "sum": Translation("add_n", "X*:inputs"),
    "swish": Translation("swish", fixed={"beta": 1}),
    "take_along_axis": Translation("take_along_axis", "Input:arr Index:indices Axis:axis", ("Result",)),
    "tile": Translation("tile", "X:x repeat_times_tensor*:repeat_times RepeatTimes:repeat_times"),
    "transpose": Translation("transpose", "X:x axis:perm", ignored=("data_format",)),
    "transpose2": Translation("transpose", "X:x axis:perm", ignored=("data_format",)),
    "unsqueeze": Translation(
        "unsqueeze", "X:x AxesTensor:axis AxesTensorList*:axis", defaults={"axis": []}, adjust=_attribute_axes_first
    ),
    "unsqueeze2": Translation("unsqueeze", "X:x axes:axis AxesTensor:axis AxesTensorList*:axis"),
    "where": Translation("where", "Condition:condition X:x Y:y"),
}
