"""The rules for non-maximum suppression."""

import numpy as np

from oarlock.formats.onnx.computing import best
from oarlock.formats.onnx.movement import positions_of
from oarlock.formats.onnx.scope import Placed, Scope, plain
from oarlock.formats.onnx.writer import Tensor, Writer
from oarlock.ir import Node, Size
from oarlock.ir.sizes import minimum, product
from oarlock.ir.types import FLOAT32, INT64


def _only_best(s: Scope, scores: Tensor, axis: int, length: Size, limit: int | None) -> Tensor:
    """All but the `limit` highest along an axis become -inf."""
    if limit is None:
        return scores
    w = s.writer
    places = best(w, scores, s.sizes.vector([minimum(length, limit)]), axis)
    return w(
        "ScatterElements", _lowest_like(w, scores), places, w("GatherElements", scores, places, axis=axis), axis=axis
    )


def _lowest_like(w: Writer, x: Tensor) -> Tensor:
    return w("Expand", w.constant(-np.inf, x.dtype), w("Shape", x, dtype=INT64))


def _candidates(w: Writer, scores: Tensor, least: float) -> Tensor:
    return w("Where", w("Less", float(np.float32(least)), scores), scores, -np.inf)


def _survivors(s: Scope, boxes: Tensor, scores: Tensor, most_overlap: float) -> Tensor:
    """Rows of image, class and box, in that order and then by score."""
    w = s.writer
    limits = w.constant([2**31 - 1]), w.constant([most_overlap], FLOAT32), w.constant([-np.inf], FLOAT32)
    return w("NonMaxSuppression", boxes, scores, *limits, dtype=INT64)


def suppress(s: Scope, node: Node) -> Placed:
    w, attrs, (images, classes, count) = s.writer, node.attrs, node.inputs[1].shape
    boxes, scores = (s.get(x, dtype=FLOAT32) for x in node.inputs)
    scores = _only_best(s, _candidates(w, scores, attrs["least_score"]), 2, count, attrs["per_class"])
    if attrs["pixel"]:
        boxes = w("Add", boxes, w.constant([0, 0, 1, 1], FLOAT32))
    # The classes of an image share its boxes in ONNX, so a class with its own counts as an image.
    own = (1, 1, 1, *node.inputs[0].shape)[-3]
    shared = classes if own == 1 else 1
    boxes = s.reshape(w("Expand", boxes, s.sizes.vector([images, own, count, 4])), (images * own, count, 4))
    rows = _survivors(s, boxes, s.reshape(scores, (images * own, shared, count)), attrs["most_overlap"])
    kept = w.reshape(w.reduce("ReduceSum", w("Mul", rows, s.sizes.vector([shared * count, count, 1])), [1]), [-1])
    flat = w.reshape(scores, [-1])
    left = s.reshape(
        w("ScatterElements", _lowest_like(w, flat), kept, w("Gather", flat, kept)), (images, classes * count)
    )
    is_left = w("Less", -np.inf, w.reshape(_only_best(s, left, 1, classes * count, attrs["per_image"]), [-1]))
    if attrs["by_score"]:
        return Placed(w("Gather", kept, positions_of(s, w("Gather", is_left, kept))), plain(1))
    return Placed(positions_of(s, is_left), plain(1))


def suppress_in_order(s: Scope, node: Node) -> Placed:
    (boxes,), w = node.inputs, s.writer
    count = boxes.shape[0]
    scores = s.reshape(w.cast(w("Neg", s.count_up(count)), FLOAT32), (1, 1, count))
    rows = _survivors(s, s.reshape(s.get(boxes, dtype=FLOAT32), (1, count, 4)), scores, node.attrs["most_overlap"])
    return Placed(w("Gather", rows, w.constant(2), axis=1), plain(1))


def best_scores(s: Scope, node: Node) -> Placed:
    (x,), w, limit = node.inputs, s.writer, node.attrs["per_image"]
    images, length = x.shape[0], product(x.shape[1:])
    scores = s.reshape(_candidates(w, s.get(x), node.attrs["least_score"]), (images, length))
    places = best(w, scores, s.sizes.vector([length if limit is None else minimum(length, limit)]), 1)
    is_kept = w("Less", -np.inf, w("GatherElements", scores, places, axis=1))
    starts = s.reshape(w("Mul", s.count_up(images), s.sizes.scalar(length)), (images, 1))
    return Placed(w("Gather", w.reshape(w("Add", places, starts), [-1]), positions_of(s, is_kept)), plain(1))


def decay_scores(s: Scope, node: Node) -> Placed:
    w, attrs, (images, classes, count) = s.writer, node.attrs, node.output.shape
    scores = _candidates(w, s.get(node.inputs[1]), attrs["least_score"])
    length = count if attrs["per_class"] is None else minimum(count, attrs["per_class"])
    places = best(w, scores, s.sizes.vector([length]), 2)
    ranked = w("GatherElements", scores, places, axis=2)
    starts = s.reshape(w("Mul", s.count_up(images), s.sizes.scalar(count)), (images, 1, 1))
    boxes = w("Gather", w.reshape(s.get(node.inputs[0]), [-1, 4]), w("Add", places, starts))
    # The tables have a row for each better box.
    by_row, by_column = (images, classes, length, 1), (images, classes, 1, length)
    edges = [w("Gather", boxes, w.constant(edge), axis=3) for edge in range(4)]
    overlaps = _overlaps(w, *([s.reshape(x, shape) for x in edges] for shape in (by_row, by_column)), attrs["pixel"])
    is_better = w("Less", w.reshape(s.count_up(length), [-1, 1]), s.count_up(length))
    table = w("Where", is_better, overlaps, 0)
    excuse = s.reshape(w.reduce("ReduceMax", w("Where", w("Less", 0, table), table, 0), [2]), by_row)
    if attrs["sigma"] is None:
        factors = w("Div", w("Sub", 1, table), w("Sub", 1, excuse))
    else:
        factors = w("Exp", w("Mul", w("Sub", w("Mul", excuse, excuse), w("Mul", table, table)), attrs["sigma"]))
    is_candidate = w("Less", -np.inf, ranked)
    least = w.reduce("ReduceMin", w("Where", w("Less", factors, 1), factors, 1), [2])
    decayed = w("Where", is_candidate, w("Mul", ranked, s.reshape(least, by_row[:3])), -np.inf)
    return Placed(w("ScatterElements", _lowest_like(w, scores), places, decayed, axis=2), plain(3))


def _overlaps(w: Writer, a: list[Tensor], b: list[Tensor], pixel: int) -> Tensor:
    def area(width: Tensor, height: Tensor) -> Tensor:
        return w(
            "Where", w("Less", w("Min", width, height), 0), 0, w("Mul", w("Add", width, pixel), w("Add", height, pixel))
        )

    first, second = (area(w("Sub", box[2], box[0]), w("Sub", box[3], box[1])) for box in (a, b))
    shared = area(*(w("Sub", w("Min", a[i + 2], b[i + 2]), w("Max", a[i], b[i])) for i in range(2)))
    return w("Div", shared, w("Sub", w("Add", first, second), shared))
