"""Linear maps, embeddings, labels and dropout."""

from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import Sizes, is_channels_last, refuse, require_choice, size_of
from oarlock.paddle.tensor.creation import arange, full

__all__ = ["dropout", "dropout2d", "dropout3d", "embedding", "label_smooth", "linear", "one_hot", "sequence_mask"]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    product = apply("matmul", x, weight)
    return product if bias is None else apply("add", product, bias)


def padding_row(padding_idx: int | None, rows: int) -> int:
    """Counted from the front, or -1 if there is none."""
    if padding_idx is None:
        return -1
    if not -rows <= padding_idx < rows:
        raise OperandError(f"embedding: padding_idx {padding_idx} is outside the {rows} rows")
    return padding_idx % rows


def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The gradient is dense, whatever `sparse` says."""
    refuse("embedding", max_norm=max_norm, scale_grad_by_freq=scale_grad_by_freq)
    return apply("embedding", x, weight, padding_idx=padding_row(padding_idx, weight.shape[0]), sparse=sparse)


def one_hot(x: Tensor, num_classes: int | Tensor = -1, name: str | None = None) -> Tensor:
    if isinstance(num_classes, int) and num_classes == -1:
        num_classes = apply("max", x, []) + 1
    return apply("one_hot", x, num_classes)


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    if not 0 <= epsilon <= 1:
        raise OperandError(f"label_smooth: epsilon must be from 0 to 1, not {epsilon}")
    if prior_dist is not None:
        return label * (1 - epsilon) + apply("reshape", prior_dist, [-1]) * epsilon
    count = size_of(label, -1)
    return label * (1 - epsilon) + epsilon / (
        converted(count, label._dtype) if isinstance(count, Tensor) else float(count)
    )


def sequence_mask(
    x: Tensor, maxlen: int | Tensor | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    steps = arange(apply("max", x, []) if maxlen is None else maxlen, dtype=x._dtype)
    return converted(steps < apply("unsqueeze", x, [-1]), as_dtype(dtype))


def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: Sizes | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """With `axis`, the mask varies only along those axes."""
    require_choice(mode, ("upscale_in_train", "downscale_in_infer"), "dropout: mode")
    if not isinstance(p, Tensor):
        if not 0 <= p <= 1:
            raise OperandError(f"dropout: p must be from 0 to 1, not {p}")
        if p == 0:
            return x
        p = float(p)
    if inplace:
        return _dropout_in_place(x, p, axis, training, False, mode)
    attrs: dict[str, Any] = {"is_test": not training, "mode": mode.replace("downscale", "downgrade")}
    if axis is None or not training:
        return apply("dropout", x, None, p, **attrs)
    axes = [axis] if isinstance(axis, int) else list(axis)
    if not all(0 <= kept < x.ndim for kept in axes):
        raise OperandError(f"dropout: the axes {axes} must be from 0 to {x.ndim - 1}")
    ones = full([size_of(x, other) if other in axes else 1 for other in range(x.ndim)], 1, x._dtype)
    return x * apply("dropout", ones, None, p, **attrs)


_dropout_in_place = in_place(dropout)


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    return dropout(x, p, [0, 3 if is_channels_last(x, data_format, 2) else 1], training)


def dropout3d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    return dropout(x, p, [0, 4 if is_channels_last(x, data_format, 3) else 1], training)
