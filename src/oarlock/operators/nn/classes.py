"""Operators on class labels."""

from oarlock import primitives as p
from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir import Size, Value, require_equal
from oarlock.ir.types import FLOAT32, INT32, INT64, is_integer, replace_size
from oarlock.operators.arguments import Int, as_axis, as_sizes
from oarlock.operators.nn.activations import log_softmax
from oarlock.operators.operator import operator


def _checked(labels: Value, count: Size) -> Value:
    """As int64. A label outside the classes raises, a negative one too."""
    return p.gather(p.iota(length=count), labels, axis=0, wrap=False)


def _require_integers(labels: Value) -> None:
    if not is_integer(labels.dtype):
        raise ArgumentTypeError(f"class labels must be integers, not {labels.dtype}")


@operator()
def one_hot(x: Value, num_classes: Int) -> Value:
    _require_integers(x)
    (count,) = as_sizes(num_classes, "num_classes")
    return p.converted(p.equal(p.reshaped(_checked(x, count), (*x.shape, 1)), p.iota(length=count)), FLOAT32)


@operator()
def label_smooth(label: Value, prior_dist: Value | None = None, *, epsilon: float = 0.0) -> Value:
    prior = (
        p.reshaped(prior_dist, label.shape[-1:])
        if prior_dist
        else p.divide(p.constant(1, label.dtype), label.shape[-1])
    )
    return p.add(p.multiply(label, 1 - epsilon), p.multiply(prior, epsilon))


@operator()
def cross_entropy_with_softmax(
    input: Value,
    label: Value,
    *,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> list[Value]:
    """The probabilities, and the losses with a size of 1 on `axis`. It is always computed in the stable way."""
    axis = as_axis(axis, input.rank)
    if input.rank == 0 or label.rank != input.rank:
        raise OperandError(f"the labels {label.type} do not fit the scores {input.type}")
    for given, wanted in zip(
        label.shape, input.shape if soft_label else replace_size(input.shape, axis, 1), strict=True
    ):
        require_equal(given, wanted, "there must be one label for each row of scores")
    scores = log_softmax(input, axis=axis) if use_softmax else input
    if soft_label:
        # A class of no weight adds nothing, even if it is impossible.
        logs = scores if use_softmax else p.log(p.where(p.equal(label, 0), 1, scores))
        losses = p.negate(p.reduce(p.multiply(logs, label), kind="sum", axes=(axis,)))
    else:
        _require_integers(label)
        ignored = p.equal(p.converted(label, INT64), ignore_index)
        picked = p.take_along(scores, _checked(p.where(ignored, 0, label), input.shape[axis]), axis)
        losses = p.where(ignored, 0, p.negate(picked if use_softmax else p.log(p.where(ignored, 1, picked))))
    return [p.exp(scores) if use_softmax else input, losses]


@operator()
def accuracy(x: Value, indices: Value, label: Value) -> list[Value]:
    """The share and the number of rows whose label is among their `indices`, and the number of rows.

    `x` has the scores at those indices, which do not matter.
    """
    if indices.rank != 2:
        raise OperandError(f"accuracy: the indices must have rank 2, not {indices.type}")
    _require_integers(label)
    rows = indices.shape[0]
    hits = p.reduce(p.equal(indices, p.converted(p.reshaped(label, (rows, 1)), indices.dtype)), kind="max", axes=(1,))
    correct, total = p.reshaped(p.reduce(p.converted(hits, INT32), kind="sum", axes=(0,)), ()), p.full((), rows, INT32)
    return [p.divide(p.converted(correct, FLOAT32), p.converted(p.maximum(total, 1), FLOAT32)), correct, total]


@operator()
def shard_index(input: Value, *, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Value:
    """Each label's position in the shard, where it lies in that."""
    if index_num < 1 or not 0 <= shard_id < nshards:
        raise OperandError(f"shard_index: shard {shard_id} is not among {nshards}, of {index_num} labels in all")
    _require_integers(input)
    size = -(-index_num // nshards)
    return p.where(p.equal(p.floor_divide(input, size), shard_id), p.remainder(input, size), ignore_value)
