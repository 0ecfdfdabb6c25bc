"""The dtype in which each operator runs under `auto_cast`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from oarlock.ir import DType
from oarlock.ir.types import FLOAT32
from oarlock.paddle.core.dispatch import VIEW_OPERATORS, apply
from oarlock.paddle.core.dtypes import as_dtype
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.nests import leaves, map_leaves

BFLOAT16 = as_dtype("bfloat16")

# Paddle's lists, in the names of today's operators.
_WHITE = {"conv2d", "einsum", "matmul", "max_pool2d_with_index"}
_BLACK_AT_O2 = {
    "embedding",
    "scatter",
    *(f"{x}_interp" for x in ("nearest", "linear", "bilinear", "bicubic", "trilinear")),
}
_BLACK_AT_O1 = {
    *_BLACK_AT_O2,
    *("tan", "acos", "asin", "sinh", "cosh", "atanh", "tanh_shrink", "erfinv", "softplus"),
    *("exp", "expm1", "log", "log2", "log10", "reciprocal", "rsqrt", "pow", "square"),
    *("sum", "mean", "mean_all", "prod", "cumsum", "cumprod", "dist", "p_norm", "frobenius_norm"),
    *("group_norm", "layer_norm", "softmax", "log_softmax"),
    *("cross_entropy_with_softmax", "sigmoid_cross_entropy_with_logits", "nll_loss", "huber_loss", "log_loss"),
}
# Paddle has no 16-bit kernels for these, whatever the lists say.
_ALWAYS_WIDE = {"warpctc", "warprnnt", "bce_loss", "kldiv_loss", "grid_sample", "roi_align", "deformable_conv"}
# They convert, copy or view their operand, so its dtype is their point.
_LEFT_ALONE = {"cast", "assign", "full_like", "set_value", "set_value_with_tensor", "index_put", *VIEW_OPERATORS}
# Their input alone is converted, and their weights and statistics stay as they are.
_NORMS = {"batch_norm", "sync_batch_norm", "layer_norm", "instance_norm"}

# Programs still list operators by their old names.
_RENAMED = {
    **{f"elementwise_{old}": new for old, new in (("sub", "subtract"), ("mul", "multiply"), ("div", "divide"))},
    **{f"reduce_{name}": name for name in ("sum", "mean", "prod", "max", "min")},
    "elementwise_add": "add",
    "lookup_table": "embedding",
    "softmax_with_cross_entropy": "cross_entropy_with_softmax",
}


def operators_named(names: Collection[str]) -> set[str]:
    return {_RENAMED.get(plain := name.removesuffix("_v2"), plain) for name in names}


class Policy:
    """An operator on neither list runs in float32 if any operand is that. So it does always at level OD."""

    def __init__(self, level: str, white: Collection[str], black: Collection[str], promotes: bool) -> None:
        usual_black = {"OD": set(), "O1": _BLACK_AT_O1, "O2": _BLACK_AT_O2}[level]
        self._listed = {
            **dict.fromkeys(_WHITE, BFLOAT16),
            **dict.fromkeys(usual_black, FLOAT32),
            **dict.fromkeys(white, BFLOAT16),
            **dict.fromkeys((*black, *_ALWAYS_WIDE), FLOAT32),
        }
        self._unlisted = FLOAT32 if level == "OD" else BFLOAT16 if level == "O2" and not promotes else None

    def __call__(self, name: str, operands: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
        """The operands and the attributes, with their tensors converted."""
        if name in _LEFT_ALONE:
            return operands, attrs
        tensors = leaves(operands[0] if name in _NORMS else (operands, attrs), Tensor)
        wanted = self._listed.get(name, self._unlisted)
        if wanted is None:
            wanted = FLOAT32 if any(tensor._dtype == FLOAT32 for tensor in tensors) else BFLOAT16
        if name in _NORMS and wanted == BFLOAT16:
            return (_converted(operands[0], wanted), *operands[1:]), attrs
        return map_leaves(lambda item: _converted(item, wanted), (operands, attrs))


def _converted(item: Any, dtype: DType) -> Any:
    needs_cast = isinstance(item, Tensor) and item._dtype != dtype and item._dtype in (FLOAT32, BFLOAT16)
    return apply("cast", item, dtype=dtype) if needs_cast else item
