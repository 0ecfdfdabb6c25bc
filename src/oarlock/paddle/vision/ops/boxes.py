"""Decoding boxes, and choosing among them."""

from collections.abc import Sequence

from oarlock.errors import OperandError
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.tensor import Tensor

__all__ = ["box_coder", "matrix_nms", "nms", "prior_box", "yolo_box", "yolo_loss"]


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    return apply(
        "yolo_loss",
        x,
        gt_box,
        gt_label,
        gt_score,
        anchors=anchors,
        anchor_mask=anchor_mask,
        class_num=class_num,
        ignore_thresh=ignore_thresh,
        downsample_ratio=downsample_ratio,
        use_label_smooth=use_label_smooth,
        scale_x_y=scale_x_y,
    )


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    boxes, scores = apply_all(
        "yolo_box",
        x,
        img_size,
        anchors=anchors,
        class_num=class_num,
        conf_thresh=conf_thresh,
        downsample_ratio=downsample_ratio,
        clip_bbox=clip_bbox,
        scale_x_y=scale_x_y,
        iou_aware=iou_aware,
        iou_aware_factor=iou_aware_factor,
    )
    return boxes, scores


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Sequence[float] | float,
    max_sizes: Sequence[float] | float | None = None,
    aspect_ratios: Sequence[float] | float = (1.0,),
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    if len(steps) != 2:
        raise OperandError(f"prior_box: steps must be a width and a height, not {list(steps)}")
    boxes, variances = apply_all(
        "prior_box",
        input,
        image,
        min_sizes=_floats(min_sizes),
        max_sizes=_floats(max_sizes or ()),
        aspect_ratios=_floats(aspect_ratios),
        variances=_floats(variance),
        flip=flip,
        clip=clip,
        step_w=steps[0],
        step_h=steps[1],
        offset=offset,
        min_max_aspect_ratios_order=min_max_aspect_ratios_order,
    )
    return boxes, variances


def _floats(numbers: Sequence[float] | float) -> list[float]:
    return list(map(float, numbers if isinstance(numbers, Sequence) else [numbers]))


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | Sequence[float] | None,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    tensor, variance = (prior_box_var, []) if isinstance(prior_box_var, Tensor) else (None, prior_box_var or [])
    attrs = {"code_type": code_type, "box_normalized": box_normalized, "axis": axis, "variance": _floats(variance)}
    return apply("box_coder", prior_box, tensor, target_box, **attrs)


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The positions of the boxes that stay, best first. As in Paddle, `top_k` counts only with categories."""
    if scores is None:
        return apply("nms", boxes, threshold=iou_threshold)

    def pick(x: Tensor, positions: Tensor) -> Tensor:
        return apply("gather", x, positions, 0)

    def ranked(positions: Tensor) -> Tensor:
        return pick(positions, pick(scores, positions).argsort(descending=True))

    def survivors(order: Tensor) -> Tensor:
        return pick(order, nms(pick(boxes, order), iou_threshold))

    if category_idxs is None:
        return survivors(scores.argsort(descending=True))
    if categories is None:
        raise OperandError("nms: category_idxs needs the list of categories")
    members = [(category_idxs == category).nonzero().flatten() for category in categories]
    kept = ranked(apply("concat", [survivors(ranked(positions)) for positions in members], 0).sort())
    return kept if top_k is None else kept[:top_k]


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    found, index, counts = apply_all(
        "matrix_nms",
        bboxes,
        scores,
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        post_threshold=post_threshold,
        use_gaussian=use_gaussian,
        gaussian_sigma=gaussian_sigma,
        background_label=background_label,
        normalized=normalized,
    )
    return found, counts if return_rois_num else None, index if return_index else None
