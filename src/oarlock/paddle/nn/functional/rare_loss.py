"""Losses that few networks have: on overlaps, counts, several labels at once and trees of classes."""

import math
from collections.abc import Callable, Sequence

from oarlock.errors import OperandError
from oarlock.ir.types import INT64
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.activation import log_softmax, relu
from oarlock.paddle.nn.functional.arguments import size_of
from oarlock.paddle.nn.functional.common import linear, one_hot
from oarlock.paddle.nn.functional.loss import binary_cross_entropy_with_logits, indicator, reduced, require_shape
from oarlock.paddle.nn.functional.norm import pairwise_distance
from oarlock.paddle.tensor.conventions import select


def _marked(label: Tensor, scores: Tensor) -> Tensor:
    return converted(one_hot(label, size_of(scores, -1)), scores._dtype)


def dice_loss(input: Tensor, label: Tensor, epsilon: float = 1e-05, name: str | None = None) -> Tensor:
    require_shape(label, [*input.shape[:-1], 1])
    wanted, axes = _marked(label.squeeze(-1), input), list(range(1, input.ndim))
    return reduced(1 - 2 * (input * wanted).sum(axes) / ((input + wanted).sum(axes) + epsilon), "mean")


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    alike = indicator(labels.reshape([-1, 1]) == labels.reshape([1, -1]), anchor)
    logs = log_softmax(apply("matmul", anchor, positive, transpose_y=True))
    entropies = -(logs * alike).sum(1) / alike.sum(1)
    return reduced(entropies + (anchor * anchor + positive * positive).sum(1) * (l2_reg / 4), "mean")


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-08,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    require_shape(label, input.shape)
    if epsilon <= 0:
        raise OperandError(f"poisson_nll_loss: epsilon must be positive, not {epsilon}")
    losses = input.exp() - label * input if log_input else input - label * (input + epsilon).log()
    if full:
        count = label.clip(1)
        losses = losses + select(label > 1, count * count.log() - count + (count * math.tau).log() / 2, 0)
    return reduced(losses, reduction)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-06,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """As in Paddle, the variance gets no gradient."""
    variance = variance.unsqueeze(-1) if variance.ndim < input.ndim else variance
    require_shape(variance, [*input.shape[:-1], 1] if variance.shape[-1:] == [1] else input.shape)
    if RECORDER.get() is None and (variance < 0).any():
        raise OperandError("gaussian_nll_loss: a variance is negative")
    variance = variance.detach().clip(epsilon)
    return reduced((variance.log() + (input - label).square() / variance + full * math.log(math.tau)) / 2, reduction)


def multi_label_soft_margin_loss(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    losses = binary_cross_entropy_with_logits(input, converted(label, input._dtype), weight, "none")
    return reduced(losses.mean(-1), reduction)


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    label = label.reshape([-1])
    require_shape(label, input.shape[:1])
    wanted = _marked(label, input)
    losses = (relu(input - (input * wanted).sum(1, keepdim=True) + margin) ** p * (1 - wanted)).mean(1)
    return reduced(losses if weight is None else losses * (wanted * weight).sum(1), reduction)


def multi_label_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Each row of `label` lists classes, up to its first -1."""
    if (input.ndim, label.ndim) != (2, 2):
        raise OperandError(f"multi_label_margin_loss takes two matrices, not {input.shape} and {label.shape}")
    is_listed = converted(label == -1, INT64).cumsum(1) == 0
    listed = _marked(select(is_listed, label, 0), input) * indicator(is_listed, input).unsqueeze(2)
    gaps = relu(input.unsqueeze(1) - input.unsqueeze(2) + 1)
    return reduced((gaps * listed.sum(1).unsqueeze(2) * (1 - listed.max(1, True))).sum(2).mean(1), reduction)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    if margin < 0:
        raise OperandError(f"triplet_margin_with_distance_loss: the margin must not be negative, but is {margin}")
    distance = distance_function or pairwise_distance
    apart = distance(input, negative)
    apart = apply("minimum", apart, distance(positive, negative)) if swap else apart
    return reduced(relu(distance(input, positive) - apart + margin), reduction)


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    if num_classes < 2:
        raise OperandError(f"hsigmoid_loss needs two classes or more, not {num_classes}")
    operands = input, label, weight, bias, path_table, path_code
    return apply("hsigmoid_loss", *operands, num_classes=num_classes, is_sparse=is_sparse)


def adaptive_logs(
    input: Tensor, head_weight: Tensor, tail_weights: Sequence[Sequence[Tensor]], head_bias: Tensor | None
) -> Tensor:
    """The logarithm of every class's chance. The head's last outputs choose among the clusters of rare classes."""
    head = log_softmax(linear(input, head_weight, head_bias))
    common = head.shape[-1] - len(tail_weights)
    tails = [
        log_softmax(linear(linear(input, first), second)) + head[..., place : place + 1]
        for place, (first, second) in enumerate(tail_weights, common)
    ]
    return apply("concat", [head[..., :common], *tails], -1)


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The logarithm of each label's chance, and the loss. It computes every cluster for every row."""
    require_shape(label, input.shape[:-1])
    if head_weight.shape[1] != cutoffs[0] + len(tail_weights):
        raise OperandError(
            f"the head needs an output for each of {cutoffs[0]} classes and {len(tail_weights)} clusters"
        )
    logs = adaptive_logs(input, head_weight, tail_weights, head_bias)
    rows = logs.reshape([-1, logs.shape[-1]])
    picked = -apply("nll_loss", rows, label.reshape([-1]), reduction="none")
    return picked if label.ndim else picked.squeeze(0), reduced(-picked, "mean")


export_definitions(globals(), without=["adaptive_logs"])
