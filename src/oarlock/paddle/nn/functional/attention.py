"""Attention as one function."""

import math

from oarlock.errors import OperandError
from oarlock.ir.types import BOOL
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import refuse, size_of
from oarlock.paddle.nn.functional.common import dropout
from oarlock.paddle.tensor.creation import full

__all__ = ["scaled_dot_product_attention"]


def swap_heads_and_steps(x: Tensor) -> Tensor:
    return apply("transpose", x, perm=[0, 2, 1, 3])


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """The operands are [batch, steps, heads, width], with or without the batch. A boolean mask is true to attend."""
    refuse("scaled_dot_product_attention", backend=backend)
    if query.ndim not in (3, 4) or not query.ndim == key.ndim == value.ndim:
        raise OperandError(f"attention takes rank 3 or 4, not the shapes {query.shape}, {key.shape} and {value.shape}")
    batched = query.ndim == 4
    query, key, value = (
        swap_heads_and_steps(x if batched else apply("unsqueeze", x, [0])) for x in (query, key, value)
    )
    if enable_gqa:
        key, value = (_shared_heads(x, query.shape[1]) for x in (key, value))
    scores = apply("matmul", query * (query.shape[3] ** -0.5 if scale is None else scale), key, transpose_y=True)
    if is_causal:
        never = full([size_of(query, 2), size_of(key, 2)], -math.inf, scores._dtype)
        scores = scores + apply("triu", never, diagonal=1)
    if attn_mask is not None:
        if attn_mask.ndim == 3 and batched:
            attn_mask = apply("unsqueeze", attn_mask, [1])
        is_boolean = attn_mask._dtype == BOOL
        scores = scores + (apply("log", apply("cast", attn_mask, dtype=scores._dtype)) if is_boolean else attn_mask)
    weights = dropout(apply("softmax", scores, axis=-1), dropout_p, training=training)
    result = swap_heads_and_steps(apply("matmul", weights, value))
    return result if batched else apply("squeeze", result, [0])


def _shared_heads(x: Tensor, heads: int) -> Tensor:
    """Repeats each head for the query heads that share it."""
    if x.shape[1] == heads:
        return x
    if heads % x.shape[1]:
        raise OperandError(f"attention: {heads} query heads cannot share {x.shape[1]} heads evenly")
    copies = apply("tile", apply("unsqueeze", x, [2]), [1, 1, heads // x.shape[1], 1, 1])
    return apply("flatten", copies, start_axis=1, stop_axis=2)
