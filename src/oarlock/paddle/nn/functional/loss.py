"""Losses."""

from oarlock.errors import OperandError
from oarlock.ir.types import INT64, UNKNOWN
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.activation import log_sigmoid, relu, sigmoid
from oarlock.paddle.nn.functional.arguments import require_choice, size_of
from oarlock.paddle.nn.functional.common import label_smooth, one_hot
from oarlock.paddle.nn.functional.norm import cosine_similarity, pairwise_distance
from oarlock.paddle.tensor.creation import arange

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cosine_embedding_loss",
    "cross_entropy",
    "hinge_embedding_loss",
    "kl_div",
    "l1_loss",
    "log_loss",
    "margin_ranking_loss",
    "mse_loss",
    "nll_loss",
    "sigmoid_focal_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
    "softmax_with_cross_entropy",
    "square_error_cost",
    "triplet_margin_loss",
]

# Binary cross entropy counts no logarithm below this.
_LEAST_LOG = -100.0


def _reduced(losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """With `weights`, the mean divides by their sum, unless that is 0."""
    require_choice(reduction, ("mean", "sum", "none"), "reduction")
    if reduction == "mean" and weights is not None:
        total = apply("sum", weights, [])
        return apply("sum", losses, []) / (total + _indicator(total == 0, total))
    return losses if reduction == "none" else apply(reduction, losses, [])


def _indicator(condition: Tensor, like: Tensor) -> Tensor:
    return converted(condition, like._dtype)


def _log(x: Tensor) -> Tensor:
    return apply("log", x)


def _require_shape(label: Tensor, shape: list[int]) -> None:
    """Broadcasting [n] against [n, 1] would give a wrong loss in silence."""
    if len(shape) != label.ndim or any(
        a != b and UNKNOWN not in (a, b) for a, b in zip(shape, label.shape, strict=True)
    ):
        raise OperandError(f"the labels must have the shape {shape}, not {label.shape}")


def _label_weights(label: Tensor, weight: Tensor | None, ignore_index: int, scores: Tensor, axis: int) -> Tensor:
    """The weight of each label's class, and 0 for those ignored."""
    counted = label != ignore_index
    if weight is None:
        return _indicator(counted, scores)
    if weight.ndim != 1 or scores.shape[axis] not in (weight.size, UNKNOWN):
        raise OperandError(f"{scores.shape[axis]} classes need as many weights, not the shape {weight.shape}")
    picked = apply("gather", weight, apply("reshape", label * _indicator(counted, label), [-1]), 0)
    return apply("reshape", picked, apply("shape64", label)) * _indicator(counted, weight)


def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """As in Paddle, an unweighted mean leaves out the ignored labels only if `ignore_index` is not negative."""
    if soft_label and ignore_index >= 0:
        raise OperandError("cross_entropy: soft labels have no ignore_index")
    if input.ndim == 0 or input.ndim - label.ndim not in (0, 1):
        raise OperandError(f"cross_entropy: labels of shape {label.shape} do not fit scores of shape {input.shape}")
    lacks_axis = label.ndim < input.ndim
    if label_smoothing > 0:
        if axis % input.ndim != input.ndim - 1:
            raise OperandError("cross_entropy: label_smoothing needs the classes on the last axis")
        label = one_hot(label, size_of(input, -1)) if lacks_axis else label
        label, soft_label, lacks_axis = label_smooth(converted(label, input._dtype), None, label_smoothing), True, False
    elif lacks_axis:
        label = apply("unsqueeze", label, [axis])
    _, losses = apply_all(
        "cross_entropy_with_softmax",
        input,
        label,
        soft_label=soft_label,
        use_softmax=use_softmax,
        ignore_index=ignore_index,
        axis=axis,
    )
    weights = None
    if soft_label and weight is not None:
        along = [-1 if other == axis % input.ndim else 1 for other in range(input.ndim)]
        weights = apply("sum", label * apply("reshape", weight, along), [axis], keepdim=True)
    elif not soft_label and (weight is not None or ignore_index >= 0):
        weights = _label_weights(label, weight, ignore_index, input, axis)
    if weight is not None and weights is not None:
        losses = losses * weights
    if reduction == "none" and lacks_axis:
        return apply("squeeze", losses, [axis])
    return _reduced(losses, reduction, weights)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Tensor | tuple[Tensor, Tensor]:
    label = apply("unsqueeze", label, [axis]) if label.ndim < logits.ndim else label
    probabilities, losses = apply_all(
        "cross_entropy_with_softmax", logits, label, soft_label=soft_label, ignore_index=ignore_index, axis=axis
    )
    return (losses, probabilities) if return_softmax else losses


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    if input.ndim < 2:
        raise OperandError(f"nll_loss: the scores need a batch and classes, but their shape is {input.shape}")
    _require_shape(label, input.shape[:1] + input.shape[2:])
    # Looking the labels up makes a negative one raise, where take_along_axis would count it from the end.
    table = apply("unsqueeze", arange(size_of(input, 1), dtype="float64"), [1])
    classes = apply("squeeze", apply("embedding", label * _indicator(label != ignore_index, label), table), [-1])
    classes = apply("unsqueeze", converted(classes, INT64), [1])
    picked = apply("squeeze", apply("take_along_axis", input, classes, axis=1), [1])
    weights = _label_weights(label, weight, ignore_index, input, 1)
    return _reduced(-picked * weights, reduction, weights)


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    return apply("square", input - label)


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return _reduced(square_error_cost(input, label), reduction)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return _reduced(apply("abs", input - label), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    errors = input - label
    clipped = apply("hardtanh", errors, t_min=-float(delta), t_max=float(delta))
    losses = clipped * (errors - clipped * 0.5)
    return _reduced(losses if is_huber else losses / delta, reduction)


def _bounded_log(x: Tensor) -> Tensor:
    is_zero = _indicator(x == 0, x)
    return apply(
        "maximum", _log(x + is_zero) + is_zero * _LEAST_LOG, apply("full", shape=[], value=_LEAST_LOG, dtype=x._dtype)
    )


def binary_cross_entropy(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    _require_shape(label, input.shape)
    losses = (label - 1) * _bounded_log(1 - input) - label * _bounded_log(input)
    return _reduced(losses if weight is None else losses * weight, reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    _require_shape(label, logit.shape)
    logs = log_sigmoid(logit)
    losses = (1 - label) * logit - (logs if pos_weight is None else logs * (label * (pos_weight - 1) + 1))
    return _reduced(losses if weight is None else losses * weight, reduction)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    chances = sigmoid(logit)
    missed = chances + label - chances * label * 2
    losses = binary_cross_entropy_with_logits(logit, label, reduction="none") * missed**gamma
    losses = losses * (label * alpha + (1 - label) * (1 - alpha))
    return _reduced(losses if normalizer is None else losses / normalizer, reduction)


def log_loss(input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None) -> Tensor:
    return (label - 1) * _log(1 - input + epsilon) - label * _log(input + epsilon)


def kl_div(
    input: Tensor, label: Tensor, reduction: str = "mean", log_target: bool = False, name: str | None = None
) -> Tensor:
    if log_target:
        losses = apply("exp", label) * (label - input)
    else:
        shares = relu(label)
        losses = shares * (_log(shares + _indicator(shares == 0, shares)) - input)
    if reduction == "batchmean":
        return apply("mean", apply("sum", apply("unsqueeze", losses, [-1]), list(range(1, losses.ndim + 1))), [])
    return _reduced(losses, reduction)


def margin_ranking_loss(
    input: Tensor, other: Tensor, label: Tensor, margin: float = 0.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    return _reduced(relu((other - input) * label + margin), reduction)


def soft_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    _require_shape(label, input.shape)
    return _reduced(-log_sigmoid(input * converted(label, input._dtype)), reduction)


def _by_sign(label: Tensor, if_positive: Tensor, if_negative: Tensor) -> Tensor:
    return if_positive * _indicator(label == 1, if_positive) + if_negative * _indicator(label == -1, if_negative)


def hinge_embedding_loss(
    input: Tensor, label: Tensor, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    return _reduced(_by_sign(label, input, relu(margin - input)), reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, label: Tensor, margin: float = 0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    cosines = cosine_similarity(input1, input2, -1)
    return _reduced(_by_sign(label, 1 - cosines, relu(cosines - margin)), reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    apart = pairwise_distance(input, negative, p, epsilon)
    if swap:
        apart = apply("minimum", apart, pairwise_distance(positive, negative, p, epsilon))
    return _reduced(relu(pairwise_distance(input, positive, p, epsilon) - apart + margin), reduction)
