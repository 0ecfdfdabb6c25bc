"""The legacy names of arithmetic, activations and other operators on single elements."""

from oarlock.formats.legacy.translation import Arguments, Translation
from oarlock.operators.tensor.arithmetic import BINARY, UNARY


def _tolerances(arguments: Arguments) -> None:
    for name in ("rtol", "atol"):
        if isinstance(arguments.get(name), str):
            arguments[name] = float(arguments[name])


_PAIR = "X:x Y:y"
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
_KEEP_THEIR_NAMES = """
    acos acosh asin asinh atan atanh bitwise_not ceil celu cos cosh elu erfinv expm1 gelu log10 log1p log2 logit
    logsigmoid relu round selu share_data sigmoid sign silu sin sinh soft_relu softplus softsign stanh tan
    tanh_shrink thresholded_relu
""".split()  # noqa: SIM905

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name) for name in (*UNARY, *_KEEP_THEIR_NAMES)},
    **{name: Translation(name, _PAIR) for name in BINARY if name not in _ELEMENTWISE.values()},
    **{f"elementwise_{old}": Translation(new, _PAIR) for old, new in _ELEMENTWISE.items()},
    **{f"elementwise_{name}": Translation(name, _PAIR, fixed={"axis": -1}) for name in ("fmax", "fmin", "heaviside")},
    **{f"bitwise_{name}": Translation(f"bitwise_{name}", _PAIR) for name in ("and", "or", "xor")},
    **{name: Translation(name, "x:x y:y", ("out",)) for name in ("bitwise_left_shift", "bitwise_right_shift")},
    **{name: Translation(name, "x:x", ("out",)) for name in ("i0", "i0e", "i1", "i1e")},
    **{f"{name}_v2": Translation(name) for name in ("isnan", "isinf", "isfinite")},
    **{
        name: Translation(name, "Input:x Other:y Rtol:rtol Atol:atol", adjust=_tolerances)
        for name in ("isclose", "allclose")
    },
    "atan2": Translation("atan2", "X1:x X2:y"),
    "brelu": Translation("hardtanh"),
    "cast": Translation("cast", "X:x out_dtype:dtype"),
    "clip": Translation("clip", "X:x Min:min Max:max"),
    "copysign": Translation("copysign", "x:x y:y", ("out",)),
    "hard_shrink": Translation("hardshrink"),
    "hard_sigmoid": Translation("hardsigmoid"),
    "hard_swish": Translation("hardswish", fixed={"threshold": 6, "scale": 6, "offset": 3}),
    "leaky_relu": Translation("leaky_relu", "X:x alpha:negative_slope"),
    "lerp": Translation("lerp", _PAIR + " Weight:weight"),
    "masked_fill": Translation("masked_fill", "x:x mask:mask value:value", ("out",)),
    "pow": Translation("pow", "X:x factor:y FactorTensor:y"),
    "prelu": Translation("prelu", "X:x Alpha:alpha"),
    "relu6": Translation("relu6", fixed={"threshold": 6}),
    "scale": Translation("scale", "X:x ScaleTensor:scale BiasTensor:bias"),
    "softshrink": Translation("softshrink", "X:x lambda:threshold"),
    "sum": Translation("add_n", "X*:inputs"),
    "swish": Translation("swish", fixed={"beta": 1}),
    "trunc": Translation("trunc", "X:input"),
    "where": Translation("where", "Condition:condition " + _PAIR),
}
