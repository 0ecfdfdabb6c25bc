"""Losses that choose among classes."""

from oarlock.errors import OperandError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import refuse, require_choice, size_of
from oarlock.paddle.nn.functional.common import label_smooth, one_hot
from oarlock.paddle.nn.functional.loss import indicator, reduced, require_shape
from oarlock.paddle.tensor.creation import arange
from oarlock.paddle.tensor.random import rand

__all__ = ["class_center_sample", "cross_entropy", "nll_loss", "softmax_with_cross_entropy"]


def _label_weights(label: Tensor, weight: Tensor | None, ignore_index: int, scores: Tensor, axis: int) -> Tensor:
    """The weight of each label's class, and 0 for those ignored."""
    counted = label != ignore_index
    if weight is None:
        return indicator(counted, scores)
    if weight.ndim != 1 or scores.shape[axis] not in (weight.size, UNKNOWN):
        raise OperandError(f"{scores.shape[axis]} classes need as many weights, not the shape {weight.shape}")
    picked = apply("gather", weight, apply("reshape", label * indicator(counted, label), [-1]), 0)
    return apply("reshape", picked, apply("shape64", label)) * indicator(counted, weight)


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
    return reduced(losses, reduction, weights)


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
    label = label.squeeze(1) if input.ndim == label.ndim == 2 else label
    require_shape(label, input.shape[:1] + input.shape[2:])
    require_choice(reduction, ("mean", "sum", "none"), "reduction")
    if input.ndim in (2, 4):
        return apply("nll_loss", input, label, weight, ignore_index=ignore_index, reduction=reduction)
    # Paddle's operator takes only rows and images.
    images = input.flatten(2).unsqueeze(2), label.flatten(1).unsqueeze(1)
    losses = nll_loss(*images, weight, ignore_index, reduction)
    return apply("reshape", losses, apply("shape64", label)) if reduction == "none" else losses


def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: object = None
) -> tuple[Tensor, Tensor]:
    """The labels as places among some classes, and those classes: all that occur in order, then others at random."""
    refuse("class_center_sample", group=group)
    if label.ndim != 1 or not 0 < num_samples <= num_classes:
        raise OperandError(
            f"class_center_sample takes a vector and 1 to {num_classes} samples, not {label.shape} and {num_samples}"
        )
    if label._data is not None and ((label._data < 0) | (label._data >= num_classes)).any():
        raise OperandError(f"class_center_sample: a label is not among the {num_classes} classes")
    is_present = label.bincount(minlength=num_classes).reshape([num_classes]) > 0
    present = is_present.astype("int64")
    turns = is_present.where(arange(-num_classes, 0, dtype="float64"), rand([num_classes], "float64"))
    classes = turns.argsort()[: present.sum().clip(min=num_samples)]
    return (present.cumsum() - 1).gather(label).astype(label.dtype), classes.astype(label.dtype)
