"""The loss of one level of YOLOv3."""

from collections.abc import Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value, require_equal
from oarlock.ir.types import INT32, INT64
from oarlock.operators.nn.activations import logsigmoid
from oarlock.operators.operator import operator
from oarlock.operators.tensor.indexing import split
from oarlock.operators.tensor.reductions import total
from oarlock.operators.tensor.shaping import stack

# A box with a smaller side is padding, and an object with a smaller score is background.
_LEAST_SIDE, _LEAST_SCORE = 1e-6, 1e-5
_IGNORED = -1


@operator()
def yolo_loss(
    x: Value,
    gt_box: Value,
    gt_label: Value,
    gt_score: Value | None = None,
    *,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int = 1,
    ignore_thresh: float = 0.7,
    downsample_ratio: int = 32,
    use_label_smooth: bool = True,
    scale_x_y: float = 1.0,
) -> list[Value]:
    """Each image's loss, the score that each prediction should have, and each box's position in `anchor_mask` or -1.

    A box is its centre and its size, as shares of the image.
    """
    _check(x, gt_box, [gt_label, gt_score or gt_label], anchors, anchor_mask, class_num)
    (batch, _, side, _), boxes, used, fields = x.shape, gt_box.shape[1], len(anchor_mask), 5 + class_num
    cells = used * side * side
    rows = p.reshaped(p.swap_axes(p.reshaped(x, (batch, used, fields, side * side)), 2, 3), (batch, cells, fields))
    scores = p.stop_gradient(gt_score) if gt_score else p.full((batch, boxes), 1, x.dtype)
    centres, sizes = split(p.stop_gradient(gt_box), [2, 2], 2)
    is_box = p.reduce(p.less_equal(_LEAST_SIDE, sizes), kind="min", axes=(2,))
    sizes = p.where(is_box, sizes, 1)
    priors = p.divide(p.constant(np.reshape(anchors, (-1, 2)), x.dtype), downsample_ratio * side)

    # A box is the task of the anchor that is most like it, in the cell of its centre.
    best = p.arg_reduce(_overlaps(p.zeros_like(sizes), sizes, p.zeros_like(priors), priors), kind="max", axis=2)
    slots = [list(anchor_mask).index(i) if i in anchor_mask else -1 for i in range(len(anchors) // 2)]
    slot = p.where(is_box, p.gather(p.constant(slots, INT64), best, axis=0, wrap=False), -1)
    is_owned = p.less_equal(0, slot)
    on_grid = p.where(is_owned, p.multiply(centres, side), 0)
    column, row = split(p.converted(on_grid, INT64), [1, 1], 2)
    images = p.along_axis(p.iota(length=batch), 0, 3)
    places = p.flat_positions((batch, used, side, side), [images, p.maximum(slot, 0), row, column])
    places, is_owned = (p.reshaped(y, (batch, boxes)) for y in (places, is_owned))

    chosen = p.gather(p.reshaped(rows, (batch * cells, fields)), places, axis=0, wrap=False)
    shifts, logs, _, classes = split(chosen, [2, 2, 1, class_num], 2)
    wanted_logs = p.log(p.divide(sizes, p.gather(priors, p.reshaped(best, (batch, boxes)), axis=0, wrap=False)))
    misses = p.add(
        _cross_entropy(shifts, p.subtract(on_grid, p.floor(on_grid))), p.absolute(p.subtract(logs, wanted_logs))
    )
    misses = p.multiply(misses, p.subtract(2, p.reduce(sizes, kind="product", axes=(2,))))
    smooth = p.constant(min(1 / class_num, 1 / 40) if use_label_smooth else 0, x.dtype)
    is_label = p.equal(p.reshaped(p.converted(gt_label, INT64), (batch, boxes, 1)), p.iota(length=class_num))
    mistakes = _cross_entropy(classes, p.where(is_label, p.subtract(1, smooth), smooth))
    of_boxes = p.where(is_owned, p.multiply(p.add(total(misses, 2), total(mistakes, 2)), scores), 0)

    own_priors = p.gather(priors, p.constant(anchor_mask, INT64), axis=0, wrap=False)
    overlaps = _overlaps(centres, sizes, *_predicted(p.stop_gradient(x), own_priors, scale_x_y))
    is_near = p.less(ignore_thresh, p.reduce(p.where(is_box, overlaps, 0), kind="max", axes=(1,)))
    wanted = p.reshaped(p.where(is_near, _IGNORED, p.constant(0, x.dtype)), (batch * cells,))
    # The boxes of other levels go to a spare place.
    wanted, places = p.pad(wanted, before=(0,), after=(1,), value=0), p.where(is_owned, places, batch * cells)
    wanted = p.narrow(p.scatter(wanted, places, scores, axis=0, wrap=False, kind="set"), 0, 0, batch * cells)
    of_cells = _objectness_losses(p.narrow(rows, 2, 4, 1), p.reshaped(wanted, (batch, cells, 1)))
    return [
        p.add(total(of_boxes, 1), total(of_cells, [1, 2])),
        p.reshaped(wanted, (batch, used, side, side)),
        p.converted(p.reshaped(slot, (batch, boxes)), INT32),
    ]


def _check(
    x: Value, gt_box: Value, notes: Sequence[Value], anchors: Sequence[int], mask: Sequence[int], class_num: int
) -> None:
    if (x.rank, gt_box.rank, *(note.rank for note in notes)) != (4, 3, 2, 2):
        raise OperandError("yolo_loss takes an input of rank 4, boxes of rank 3, and labels and scores of rank 2")
    if class_num < 1 or len(anchors) % 2 or not mask or not all(0 <= i < len(anchors) // 2 for i in mask):
        raise OperandError(f"yolo_loss needs classes, and a mask {list(mask)} that picks pairs of {list(anchors)}")
    require_equal(x.shape[1], len(mask) * (5 + class_num), "each anchor needs 5 channels, and one for each class")
    require_equal(x.shape[2], x.shape[3], "the input must be square")
    for given, wanted in zip(gt_box.shape[::2], (x.shape[0], 4), strict=True):
        require_equal(given, wanted, "the boxes must be [images, boxes, 4]")
    for note in notes:
        for given, wanted in zip(note.shape, gt_box.shape, strict=False):
            require_equal(given, wanted, "each box must have one label and one score")


def _predicted(x: Value, priors: Value, scale: float) -> list[Value]:
    """The centres and the sizes, as [batch, 1, predictions, 2]."""
    (batch, channels, side, _), used = x.shape, priors.shape[0]
    fields = p.permuted(p.reshaped(x, (batch, used, channels // used, side, side)), (0, 1, 3, 4, 2))
    columns = p.full((side, side), p.iota(length=side), x.dtype)
    corners = stack([columns, p.swap_axes(columns, 0, 1)], axis=2)
    shifts = p.subtract(p.multiply(p.sigmoid(p.narrow(fields, 4, 0, 2)), scale), (scale - 1) / 2)
    sizes = p.multiply(p.exp(p.narrow(fields, 4, 2, 2)), p.reshaped(priors, (used, 1, 1, 2)))
    return [p.reshaped(y, (batch, 1, used * side * side, 2)) for y in (p.divide(p.add(corners, shifts), side), sizes)]


def _overlaps(centres: Value, sizes: Value, other_centres: Value, other_sizes: Value) -> Value:
    """Intersection over union, as [batch, boxes, others]."""
    centres, sizes = (p.reshaped(y, (*y.shape[:2], 1, 2)) for y in (centres, sizes))
    reach = p.subtract(p.multiply(p.add(sizes, other_sizes), 0.5), p.absolute(p.subtract(centres, other_centres)))
    sides = p.clamp(reach, 0, p.minimum(sizes, other_sizes))
    shared, own, other = (p.reduce(y, kind="product", axes=(y.rank - 1,)) for y in (sides, sizes, other_sizes))
    return p.reshaped(p.divide(shared, p.subtract(p.add(own, other), shared)), shared.shape[:3])


def _cross_entropy(logits: Value, wanted: Value) -> Value:
    return p.subtract(p.multiply(logits, p.subtract(1, wanted)), logsigmoid(logits))


def _objectness_losses(logits: Value, wanted: Value) -> Value:
    is_object = p.less(_LEAST_SCORE, wanted)
    weights = p.where(is_object, wanted, p.converted(p.less(_IGNORED / 2, wanted), wanted.dtype))
    return p.multiply(_cross_entropy(logits, p.converted(is_object, wanted.dtype)), weights)
