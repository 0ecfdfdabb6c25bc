"""Non-maximum suppression: choosing among boxes that overlap. A box is left, top, right, bottom.

`pixel` is 1 where a box includes its right and bottom edges, and otherwise 0. A limit of None is no limit.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from oarlock.ir import Array, TensorType
from oarlock.ir.sizes import fresh_size
from oarlock.ir.types import INT64
from oarlock.primitives.primitive import Primitive

# So many boxes are compared at once: enough to hide NumPy's cost per call, with tables that stay in the cache.
_BLOCK = 64
# How many more candidates than results are tried at first, and how that number grows when it was too few.
_SURPLUS = 6


def _positions_type(*_: TensorType, **__: Any) -> TensorType:
    return TensorType(INT64, (fresh_size(),))


def _joined(pieces: list[Array]) -> Array:
    return np.concatenate([np.empty(0, np.int64), *pieces])


def _overlaps(a: Array, b: Array, pixel: int) -> Array:
    """Intersection over union, of each box of `a` with each of `b`. It is NaN for two empty boxes that touch."""
    first, second = np.ascontiguousarray(a.T)[:, :, None], np.ascontiguousarray(b.T)[:, None]
    sides = np.minimum(first[2:], second[2:])
    sides -= np.maximum(first[:2], second[:2])
    sides += pixel
    shared = sides[0] * sides[1]
    apart = (second[:2] > first[2:]) | (second[2:] < first[:2])
    return np.where(apart[0] | apart[1], 0, shared / (_areas(first, pixel) + _areas(second, pixel) - shared))


def _areas(edges: Array, pixel: int) -> Array:
    """The four edges lie along the first axis."""
    width, height = edges[2:] - edges[:2]
    return np.where(np.minimum(width, height) < 0, 0, (width + pixel) * (height + pixel))


def _survivors(
    boxes: Array, overlaps: Callable[[Array, Array], Array], threshold: float, eta: float = 1, limit: int | None = None
) -> list[int]:
    """The boxes that overlap no earlier survivor by more than the threshold. Each survivor scales that by `eta`."""
    if len(boxes) == 1:
        return [0]
    kept: list[int] = []
    allowed, factor = (boxes.dtype.type(np.float32(number)) for number in (threshold, eta))
    waiting, worst = np.arange(len(boxes)), np.full(len(boxes), -np.inf, boxes.dtype)
    while len(waiting):
        block, waiting, known = waiting[:_BLOCK], waiting[_BLOCK:], len(kept)
        block_worst, worst = worst[:_BLOCK], worst[_BLOCK:]
        for place, row in enumerate(overlaps(boxes[block], boxes[block])):
            if block_worst[place] <= allowed:
                kept.append(block[place])
                if len(kept) == limit:
                    return kept
                np.maximum(block_worst, row, out=block_worst)
                if factor < 1 and allowed > 0.5:
                    allowed *= factor
        if len(waiting):
            worst = np.maximum(worst, overlaps(boxes[kept[known:]], boxes[waiting]).max(0, initial=-np.inf))
            waiting, worst = waiting[worst <= allowed], worst[worst <= allowed]
    return kept


def _best(scores: Array, among: Array, limit: int | None) -> Array:
    """Those positions `among` that have the highest scores, best first. Equal scores keep their order."""
    values = scores[among]
    if limit is not None and 0 < limit < len(among):
        good = values >= np.partition(values, -limit)[-limit]
        among, values = among[good], values[good]
    return among[np.argsort(-values, kind="stable")[:limit]]


def _above(scores: Array, threshold: float) -> Array:
    return np.flatnonzero(scores > np.float32(threshold))


def _by_class(positions: Array, length: int) -> Iterator[tuple[int, Array]]:
    """Splits positions in a flattened table by row, and keeps their order within each."""
    rows = positions // length
    order = np.argsort(rows, kind="stable")
    for piece in np.split(positions[order], np.flatnonzero(np.diff(rows[order])) + 1):
        if len(piece):
            yield piece[0] // length, piece


def _suppress_in_image(
    boxes: Array, scores: Array, least: float, per_class: int | None, limit: int | None, survivors: Callable[..., Any]
) -> Array:
    """A box's fate depends only on better ones, so the search ends once the best few give enough survivors."""
    flat, length = scores.ravel(), scores.shape[1]
    candidates, tried = _above(flat, least), limit
    if per_class and len(candidates) > per_class * len(scores):
        cut = np.partition(np.fmax(scores, -np.inf), -per_class)[:, -per_class, None]
        candidates = candidates[(scores >= cut).ravel()[candidates]]
    while True:
        tried = None if tried is None else tried * _SURPLUS
        pieces = []
        for label, piece in _by_class(_best(flat, candidates, tried), length):
            pieces.append(piece[survivors(boxes[label, piece[:per_class] % length], limit=limit)])
        kept = _joined(pieces)
        if limit is None or tried is None or len(kept) >= limit or tried >= len(candidates):
            return _joined([piece for _, piece in _by_class(_best(flat, kept, limit), length)])


def _suppress(
    boxes: Array,
    scores: Array,
    *,
    least_score: float,
    most_overlap: float,
    eta: float,
    pixel: int,
    per_class: int | None,
    per_image: int | None,
    by_score: bool,
) -> Array:
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    survivors = partial(_survivors, overlaps=partial(_overlaps, pixel=pixel), threshold=most_overlap, eta=eta)
    kept = _joined(
        [
            number * table.size + _suppress_in_image(boxes[number], table, least_score, per_class, per_image, survivors)
            for number, table in enumerate(scores)
        ]
    )
    return kept if by_score else np.sort(kept)


# Scores are [images, classes, boxes], and the boxes broadcast to that by 4. `per_class` limits the candidates, and
# `per_image` the survivors. It gives positions in the flattened scores: by image, by class, then by score or by box.
suppress = Primitive("suppress", _positions_type, _suppress)


def _suppress_in_order(boxes: Array, *, most_overlap: float) -> Array:
    def overlaps(a: Array, b: Array) -> Array:
        return np.where((_areas(a.T, 0) > 0)[:, None] & (_areas(b.T, 0) > 0), _overlaps(a, b, 0), 0)

    return np.array(_survivors(boxes, overlaps, most_overlap), np.int64)


# For one list of boxes, best first. Here an empty box overlaps nothing.
suppress_in_order = Primitive("suppress_in_order", _positions_type, _suppress_in_order)


def _decay_scores(
    boxes: Array, scores: Array, *, least_score: float, pixel: int, per_class: int | None, sigma: float | None
) -> Array:
    result = np.full(scores.shape, -np.inf, scores.dtype)
    for image, label in np.argwhere((scores > np.float32(least_score)).any(2)):
        row = scores[image, label]
        order = _best(row, _above(row, least_score), per_class)
        ranked, worst = boxes[image, order], np.zeros(len(order), scores.dtype)
        for start in range(0, len(order), _BLOCK):
            block = slice(start, start + _BLOCK)
            # A row for each better box. The zeros elsewhere give factors of at least 1, and so does fmin for NaN.
            table = np.triu(_overlaps(ranked[: block.stop], ranked[block], pixel), 1 - start)
            worst[block] = np.fmax.reduce(table, 0, initial=0)
            excuse = worst[: block.stop, None]
            factors = (1 - table) / (1 - excuse) if sigma is None else np.exp((excuse**2 - table**2) * sigma)
            result[image, label, order[block]] = row[order[block]] * np.fmin.reduce(factors, 0, initial=1)
    return result


# Matrix NMS, on boxes [images, boxes, 4]: each score falls with its box's overlap of better ones, linearly or, with
# `sigma`, along a Gaussian. What is no candidate becomes -inf.
decay_scores = Primitive("decay_scores", lambda boxes, scores, **_: scores, _decay_scores)


def _best_scores(scores: Array, *, least_score: float, per_image: int | None) -> Array:
    rows = (table.ravel() for table in scores)
    return _joined([i * len(row) + _best(row, _above(row, least_score), per_image) for i, row in enumerate(rows)])


# Positions in the flattened scores, by image and then by score.
best_scores = Primitive("best_scores", _positions_type, _best_scores)
