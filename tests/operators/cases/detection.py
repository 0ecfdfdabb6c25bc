"""Boxes: decoding them, choosing among them, and pooling over them."""

import numpy as np

from tests.operators.case import case, floats

NMS = {"score_threshold": 0.3, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.4}
NMS |= {"normalized": True, "nms_eta": 1.0, "background_label": -1}


def boxes(*shapes, reach=20, largest=12):
    """Some are inside out."""
    corners = floats(*[(*shape, 2) for shape in shapes], low=-2, high=reach)
    sides = floats(*[(*shape, 2) for shape in shapes], low=-0.5, high=largest, seed=1)
    return [np.concatenate([corner, corner + side], -1) for corner, side in zip(corners, sides, strict=True)]


def multiclass_nms(p, bboxes, scores, rois_num=None, operator="multiclass_nms3", **changes):
    attrs = NMS | changes
    if not hasattr(p, "legacy"):
        return p._C_ops.multiclass_nms3(bboxes, scores, rois_num, *attrs.values())
    block = p.static.default_main_program().global_block()
    slots = ["Index", "NmsRoisNum"] if operator == "multiclass_nms3" else []
    others = {slot: block.create_var(dtype="int32", shape=[-1, 1] if slot == "Index" else [-1]) for slot in slots}
    inputs = {"BBoxes": bboxes, "Scores": scores} | ({} if rois_num is None else {"RoisNum": rois_num})
    return [p.legacy(operator, inputs, "Out", others, **attrs), *others.values()]


# Whole coordinates give empty and touching boxes, and rounded scores give ties. The second run finds nothing, and
# neither does the first image of the third.
BOXES = [np.round(x) for x in boxes((2, 300), (1, 7), (3, 40))]
SCORES = [np.round(x, 1) for x in floats((2, 4, 300), (1, 4, 7), (3, 4, 40), low=0, high=1)]
SCORES[1] *= 0.1
SCORES[2][0] = 0


@case(bboxes=BOXES, scores=SCORES)
def multiclass_suppression(p, bboxes, scores):
    yield from multiclass_nms(p, bboxes, scores)
    yield from multiclass_nms(p, bboxes, scores, nms_top_k=30, keep_top_k=25, background_label=0, normalized=False)
    yield from multiclass_nms(p, bboxes, scores, keep_top_k=200, nms_threshold=0.9, nms_eta=0.97)
    # So few survive that the best candidates are not enough.
    yield from multiclass_nms(p, bboxes / 20, scores, keep_top_k=9, nms_threshold=0.0, normalized=False)


@case(bboxes=BOXES[:2], scores=SCORES[:2], only="legacy")
def oldest_multiclass_suppression(p, bboxes, scores):
    yield from multiclass_nms(p, bboxes, scores, operator="multiclass_nms", keep_top_k=10)


@case(
    bboxes=boxes((50, 3), (9, 3)),
    scores=[np.round(x, 1) for x in floats((50, 3), (9, 3), low=0, high=1)],
    counts=[np.int32([20, 0, 30]), np.int32([9])],
)
def suppression_with_boxes_for_each_class(p, bboxes, scores, counts):
    yield from multiclass_nms(p, bboxes, scores, counts)
    yield from multiclass_nms(p, bboxes, scores, counts, keep_top_k=7, nms_top_k=6, background_label=2)


@case(
    bboxes=boxes((2, 200), (1, 5)),
    scores=[*floats((2, 3, 200), low=0, high=1), np.zeros((1, 3, 5), np.float32)],
)
def matrix_suppression(p, bboxes, scores):
    yield p.vision.ops.matrix_nms(bboxes, scores, 0.3, 0.1, 50, 30, return_rois_num=False)[0]
    yield from p.vision.ops.matrix_nms(bboxes, scores, 0.1, 0.4, -1, -1, return_index=True)
    yield from p.vision.ops.matrix_nms(bboxes, scores, 0.3, 0.1, 50, 30, True, 1.5, -1, False, return_index=True)


@case(x=[np.round(x) for x in boxes((300,), (1,))])
def plain_suppression(p, x):
    return [p.vision.ops.nms(x, 0.3), p.vision.ops.nms(x, 0.0)]


@case(x=floats((2, 16, 3, 5), (1, 16, 4, 2), low=-2, high=2), size=[np.int32([[60, 90], [41, 33]]), np.int32([[9, 7]])])
def yolo_boxes(p, x, size):
    yield from p.vision.ops.yolo_box(x, size, [10, 13, 16, 30], 3, 0.4, 8)
    yield from p.vision.ops.yolo_box(x, size, [3, 4, 5, 2], 2, 0.3, 16, False, None, 1.2, True, 0.4)


@case(x=floats((1, 2, 3, 5), (2, 2, 4, 1)), image=floats((1, 3, 20, 30), (2, 3, 17, 9)))
def prior_boxes(p, x, image):
    yield from p.vision.ops.prior_box(x, image, [4.0])
    yield from p.vision.ops.prior_box(x, image, [2.0, 5.0], [6.0, 9.0], [2.0, 1.0, 0.5, 3.0], flip=True, clip=True)
    options = {"steps": [3.0, 4.0], "offset": 0.2, "min_max_aspect_ratios_order": True}
    yield from p.vision.ops.prior_box(x, image, [2.0], [6.0], [2.0], [0.1, 0.2, 0.3, 0.4], **options)


@case(priors=boxes((5,)), targets=boxes((3,), largest=7), deltas=floats((5, 5, 4), low=-1, high=1))
def box_coding(p, priors, targets, deltas):
    for variance, normalized in ((p.weight(5, 4, low=0.1), True), ([0.1, 0.2, 0.3, 0.4], False)):
        yield p.vision.ops.box_coder(priors, variance, targets, "encode_center_size", normalized)
        for axis in (0, 1):
            yield p.vision.ops.box_coder(priors, variance, deltas, "decode_center_size", normalized, axis)


REGIONS = [np.concatenate([x[:, :2], np.maximum(x[:, 2:], x[:, :2] + 0.1)], 1) for x in boxes((9,), (2,), largest=30)]
FEATURES = {"x": floats((3, 5, 9, 12), (1, 5, 20, 7)), "rois": REGIONS, "counts": [np.int32([4, 0, 5]), np.int32([2])]}


@case(**FEATURES)
def aligned_regions(p, x, rois, counts):
    yield p.vision.ops.roi_align(x, rois, counts, (2, 3), 0.5)
    yield p.vision.ops.roi_align(x, rois, counts, 3, 0.7, sampling_ratio=2, aligned=False)


@case(**FEATURES)
def pooled_regions(p, x, rois, counts):
    yield p.vision.ops.roi_pool(x, rois, counts, (2, 3), 0.5)


@case(rois=boxes((30,), (3,), largest=100), counts=[np.int32([12, 18]), np.int32([3])])
def pyramid_levels(p, rois, counts):
    for pixel_offset in (True, False):
        by_level, restore, numbers = p.vision.ops.distribute_fpn_proposals(rois, 2, 4, 3, 32, pixel_offset, counts)
        yield from (*by_level, restore, *numbers)


# In the second image, nothing is large enough.
@case(
    scores=floats((2, 3, 4, 5), low=0, high=1),
    deltas=floats((2, 12, 4, 5), low=-1, high=1),
    size=[np.float32([[24, 30], [2, 2]])],
    anchors=boxes((4, 5, 3)),
)
def proposals(p, scores, deltas, size, anchors):
    inputs = scores, deltas, size, anchors, p.weight(4, 5, 3, 4, low=0.1)
    yield from p.vision.ops.generate_proposals(*inputs, 40, 10, 0.3, 3.0, return_rois_num=True)
    yield from p.vision.ops.generate_proposals(*inputs, -1, -1, 0.7, 4.0, 0.9, True, return_rois_num=True)
