"""The legacy names of operators that reduce, accumulate, sort or count."""

from oarlock.formats.legacy.translation import Arguments, Translation


def _reduced_axes(arguments: Arguments) -> None:
    if arguments.pop("reduce_all", False):
        arguments["axis"] = []


def _reduction(operator: str, renames: str = "keep_dim:keepdim", **fixed: int) -> Translation:
    renames += " X:x dim:axis AxisTensorList*:axis AxisTensor:axis"
    return Translation(operator, renames, defaults={"axis": [0]}, fixed=fixed, adjust=_reduced_axes)


def _position_type(arguments: Arguments) -> None:
    if arguments.get("dtype") is None:
        arguments.pop("dtype", None)


_WITH_INDICES = ("Out", "Indices")

TRANSLATIONS: dict[str, Translation] = {
    **{
        f"reduce_{name}": _reduction(name, out_dtype=-1)
        for name in ("mean", "max", "min", "amax", "amin", "prod", "any", "all")
    },
    **{f"arg_{name}": Translation(f"arg{name}", adjust=_position_type) for name in ("max", "min")},
    **{name: Translation(name, "x:x", ("out", "indices")) for name in ("cummax", "cummin")},
    **{name: Translation(name) for name in ("clip_by_norm", "cumprod", "logcumsumexp", "p_norm")},
    **{name: Translation(name, results=_WITH_INDICES) for name in ("argsort", "kthvalue", "mode")},
    **{name: Translation("topk", "X:x K:k", _WITH_INDICES, {"k": 1}) for name in ("top_k", "top_k_v2")},
    "bincount": Translation("bincount", "X:x Weights:weights"),
    "cumsum": Translation("cumsum", defaults={"axis": -1}),
    "dist": Translation("dist", "X:x Y:y"),
    "equal_all": Translation("equal_all", "X:x Y:y"),
    "frobenius_norm": _reduction("frobenius_norm", "", out_dtype=-1),
    "histogram": Translation("histogram", "X:input Weight:weight"),
    "logsumexp": Translation("logsumexp", defaults={"axis": [0]}),
    "mean": Translation("mean_all"),
    "reduce_as": Translation("reduce_as", "x:x target:target", ("out",)),
    "reduce_sum": _reduction("sum", "keep_dim:keepdim out_dtype:dtype"),
    "searchsorted": Translation("searchsorted", "SortedSequence:sorted_sequence Values:values"),
    "trace": Translation("trace", "Input:x"),
    "unique": Translation("unique", results=("Out", "Indices", "Index", "Counts")),
    "unique_consecutive": Translation("unique_consecutive", results=("Out", "Index", "Counts")),
    "where_index": Translation("nonzero", "Condition:condition"),
}
