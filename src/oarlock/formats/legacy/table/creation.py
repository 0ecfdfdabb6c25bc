"""The legacy names of operators that make tensors from numbers, shapes and chance."""

from oarlock.formats.legacy.translation import Arguments, Translation

_FLOAT32 = {"dtype": 5}
_SHAPE = "ShapeTensorList*:shape ShapeTensor:shape"


def _fill_value(arguments: Arguments) -> None:
    text = arguments.pop("str_value", "")
    if text and isinstance(arguments["value"], float | int):
        arguments["value"] = int(text) if text.lstrip("-").isdigit() else float(text)


def pop_listed_values(arguments: Arguments) -> list[float]:
    """Older files have one list for each element type, of which one is filled."""
    names = ("fp16_values", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values")
    return [value for name in names for value in arguments.pop(name, ())]


def _listed_values(arguments: Arguments) -> None:
    arguments["values"] = [*arguments.get("values", ()), *pop_listed_values(arguments)]


def _type_of_start(arguments: Arguments) -> None:
    arguments["dtype"] = arguments["start"].dtype


def _square_by_default(arguments: Arguments) -> None:
    if arguments.get("num_columns", -1) == -1:
        arguments["num_columns"] = arguments["num_rows"]


def _which_triangle(arguments: Arguments) -> str:
    return "tril" if arguments.pop("lower", False) else "triu"


TRANSLATIONS: dict[str, Translation] = {
    "assign_value": Translation("assign_value", "", adjust=_listed_values),
    "bernoulli": Translation("bernoulli"),
    "binomial": Translation("binomial", "count:count prob:prob", ("out",)),
    "diag_embed": Translation("diag_embed", "Input:input"),
    "diag_v2": Translation("diag"),
    "empty": Translation("empty", _SHAPE, defaults={"shape": [], **_FLOAT32}),
    "exponential": Translation("legacy_exponential", "X:x lambda:rate"),
    "eye": Translation("eye", "", defaults=_FLOAT32, adjust=_square_by_default),
    "fill_any_like": Translation("full_like", defaults={"value": 0.0}),
    "fill_constant": Translation(
        "full", _SHAPE + " ValueTensor:value", defaults={"shape": [], "value": 0.0, **_FLOAT32}, adjust=_fill_value
    ),
    "fill_constant_batch_size_like": Translation(
        "full_batch_size_like", "Input:input", defaults={"value": 0.0, **_FLOAT32}, adjust=_fill_value
    ),
    "fill_zeros_like": Translation("full_like", defaults={"value": 0.0}),
    "gaussian_random": Translation("gaussian", _SHAPE, defaults={"shape": [], **_FLOAT32}),
    "is_empty": Translation("is_empty"),
    "linspace": Translation("linspace", "Start:start Stop:stop Num:number", defaults=_FLOAT32),
    "meshgrid": Translation("meshgrid", "X*:inputs"),
    "multinomial": Translation("multinomial"),
    "randint": Translation("randint", _SHAPE, defaults={"shape": []}),
    "randperm": Translation("randperm", "", fixed={"seed": 0}),
    "range": Translation("arange", "Start:start End:end Step:step", adjust=_type_of_start),
    "sequence_mask": Translation("sequence_mask", "X:x maxlen:max_len MaxLenTensor:max_len", ("Y",)),
    "shape": Translation("shape", "Input:x"),
    "size": Translation("numel", "Input:x"),
    **{name: Translation(name, "", ("out",)) for name in ("tril_indices", "triu_indices")},
    "tril_triu": Translation("tril", adjust=_which_triangle),
    "uniform_random": Translation(
        "uniform",
        _SHAPE,
        defaults={"shape": [], "min": -1.0, "max": 1.0, **_FLOAT32},
        fixed={"diag_num": 0},
        ignored=("diag_step", "diag_val"),
    ),
    "uniform_random_inplace": Translation("uniform_inplace"),
}
