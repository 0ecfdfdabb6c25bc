"""The losses that are single operators in Paddle."""

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value, require_equal
from oarlock.ir.types import INT64
from oarlock.operators.arguments import require_one_of
from oarlock.operators.nn.activations import logsigmoid
from oarlock.operators.operator import operator
from oarlock.operators.tensor.reductions import mean, total

# Binary cross entropy counts no logarithm below the first, and its gradient divides by no less than the second.
_LEAST_LOG = -100.0
_LEAST_VARIANCE = 1e-12


@operator()
def bce_loss(input: Value, label: Value) -> Value:
    def losses(chance: Value) -> Value:
        hit, miss = (p.maximum(logs, _LEAST_LOG) for logs in (p.log(chance), p.log1p(p.negate(chance))))
        return p.subtract(p.multiply(p.subtract(label, 1), miss), p.multiply(label, hit))

    fixed = p.stop_gradient(input)
    is_extreme = p.less_equal(p.multiply(fixed, p.subtract(1, fixed)), _LEAST_VARIANCE)
    slope = p.divide(p.where(is_extreme, p.subtract(fixed, label), 0), _LEAST_VARIANCE)
    extreme = p.straight_through(losses(fixed), p.multiply(input, slope))
    return p.where(is_extreme, extreme, losses(p.where(is_extreme, 0.5, input)))


@operator()
def sigmoid_cross_entropy_with_logits(
    x: Value, label: Value, pos_weight: Value | None = None, *, normalize: bool = False, ignore_index: int = -100
) -> Value:
    """`pos_weight` is the whole factor on the logarithm of the sigmoid, whatever the label."""
    hits = p.add(label, p.subtract(pos_weight, 1)) if pos_weight else label
    losses = p.subtract(p.multiply(p.subtract(label, 1), logsigmoid(p.negate(x))), p.multiply(hits, logsigmoid(x)))
    is_ignored = p.equal(label, ignore_index)
    losses = p.where(is_ignored, 0, losses)
    if not normalize:
        return losses
    return p.divide(losses, p.maximum(total(p.converted(p.bitwise_not(is_ignored), x.dtype)), 1e-5))


@operator()
def log_loss(input: Value, label: Value, *, epsilon: float) -> Value:
    miss = p.multiply(p.subtract(label, 1), p.log(p.add(p.subtract(1, input), epsilon)))
    return p.subtract(miss, p.multiply(label, p.log(p.add(input, epsilon))))


@operator()
def hinge_loss(logits: Value, labels: Value) -> Value:
    return p.maximum(p.subtract(1, p.multiply(logits, p.subtract(p.multiply(labels, 2), 1))), 0)


@operator()
def huber_loss(input: Value, label: Value, *, delta: float) -> list[Value]:
    """The losses and the residuals."""
    errors = p.subtract(label, input)
    clipped = p.clamp(errors, -delta, delta)
    return [p.multiply(clipped, p.subtract(errors, p.multiply(clipped, 0.5))), errors]


@operator()
def kldiv_loss(x: Value, label: Value, *, reduction: str = "mean", log_target: bool = False) -> Value:
    require_one_of(reduction, ("none", "sum", "mean", "batchmean"), "reduction")
    if log_target:
        losses = p.multiply(p.exp(label), p.subtract(label, x))
    else:
        is_absent = p.less_equal(label, 0)
        losses = p.where(is_absent, 0, p.multiply(label, p.subtract(p.log(p.where(is_absent, 1, label)), x)))
    if reduction == "none":
        return losses
    counts = {"sum": 1, "mean": losses.type.count, "batchmean": losses.shape[0] if losses.rank else 1}
    return p.divide(total(losses), counts[reduction])


@operator()
def nll_loss(
    input: Value, label: Value, weight: Value | None = None, *, ignore_index: int = -100, reduction: str = "mean"
) -> list[Value]:
    """The loss, and the weight of the labels that a reduction counted."""
    require_one_of(reduction, ("none", "sum", "mean"), "reduction")
    if input.rank < 2 or label.rank != input.rank - 1:
        raise OperandError(f"the labels {label.type} do not fit the scores {input.type}")
    for given, wanted in zip(label.shape, (input.shape[0], *input.shape[2:]), strict=True):
        require_equal(given, wanted, "there must be one label for each row of scores")
    weight = p.converted(weight, input.dtype) if weight else p.full(input.shape[1:2], 1, input.dtype)
    require_equal(weight.type.count, input.shape[1], "there must be a weight for each class")
    is_ignored = p.equal(p.converted(label, INT64), ignore_index)
    classes = p.where(is_ignored, 0, label)
    weights = p.where(is_ignored, 0, p.gather(weight, classes, axis=0, wrap=False))
    picked = p.take_along(input, p.reshaped(classes, (label.shape[0], 1, *label.shape[1:])), 1)
    losses = p.where(is_ignored, 0, p.multiply(p.negate(p.reshaped(picked, label.shape)), weights))
    if reduction == "none":
        return [losses, p.constant(0, input.dtype)]
    counted = total(weights)
    divisor = p.where(p.equal(counted, 0), 1, counted) if reduction == "mean" else 1
    return [p.divide(total(losses), divisor), counted]


@operator()
def identity_loss(x: Value, *, reduction: int = 1) -> Value:
    """The sum for 0, the mean for 1, and `x` itself for 2."""
    require_one_of(reduction, (0, 1, 2), "reduction")
    return x if reduction == 2 else mean(x) if reduction else total(x)


@operator()
def hsigmoid_loss(
    x: Value,
    label: Value,
    w: Value,
    bias: Value | None = None,
    path: Value | None = None,
    code: Value | None = None,
    *,
    num_classes: int = 2,
    is_sparse: bool = False,
) -> list[Value]:
    """The losses, and the softplus of each node's score. The gradient is dense, even with `is_sparse`.

    As in Paddle, a path that is shorter than the longest costs log 2 for each node that it lacks.
    """
    if (x.rank, w.rank) != (2, 2) or (path is None) != (code is None) or (path is None and num_classes < 2):
        raise OperandError("hsigmoid_loss needs matrices, and two classes or more, or else paths and their codes")
    require_equal(x.shape[1], w.shape[1], "the weights must have the input's features")
    if path is None or code is None:
        # The classes are the leaves of a complete binary tree, whose nodes count from 1.
        powers = p.constant([2**level for level in range((num_classes - 1).bit_length())], INT64)
        ancestors = p.floor_divide(p.add(p.reshaped(p.converted(label, INT64), (x.shape[0], 1)), num_classes), powers)
        path, code = p.subtract(p.floor_divide(ancestors, 2), 1), p.remainder(ancestors, 2)
    nodes = p.maximum(path, 0)
    scores = total(p.multiply(p.gather(w, nodes, axis=0, wrap=False), p.reshaped(x, (x.shape[0], 1, x.shape[1]))), 2)
    if bias:
        scores = p.add(scores, p.gather(p.reshaped(bias, (bias.type.count,)), nodes, axis=0, wrap=False))
    scores = p.where(p.less(p.scan(path, kind="min", axis=1), 0), 0, p.clamp(scores, -40, 40))
    softened = p.negate(logsigmoid(p.negate(scores)))
    return [total(p.subtract(softened, p.where(p.equal(code, 0), 0, scores)), 1, keepdim=True), softened]
