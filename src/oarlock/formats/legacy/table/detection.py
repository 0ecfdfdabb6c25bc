"""The legacy names of the operators that sample images and detect objects."""

from oarlock.formats.legacy.translation import Translation

_NMS = "BBoxes:bboxes Scores:scores"
_REGIONS = "X:x ROIs:boxes RoisNum:boxes_num"
_DEFORMABLE = "Input:x Offset:offset Filter:filter"

TRANSLATIONS = {
    "grid_sampler": Translation("grid_sample", "X:x Grid:grid", ("Output",)),
    "affine_grid": Translation("affine_grid", "Theta:input OutputShape:output_shape", ("Output",)),
    "deformable_conv": Translation("deformable_conv", f"{_DEFORMABLE} Mask:mask", ("Output",)),
    "deformable_conv_v1": Translation("deformable_conv", _DEFORMABLE, ("Output",)),
    "nms": Translation("nms", "Boxes:x iou_threshold:threshold", ("KeepBoxesIdxs",)),
    "multiclass_nms": Translation("legacy_multiclass_nms", _NMS),
    "multiclass_nms2": Translation("multiclass_nms3", _NMS, ("Out", "Index")),
    "multiclass_nms3": Translation("multiclass_nms3", f"{_NMS} RoisNum:rois_num", ("Out", "Index", "NmsRoisNum")),
    "matrix_nms": Translation("matrix_nms", _NMS, ("Out", "Index", "RoisNum")),
    "yolo_box": Translation("yolo_box", "X:x ImgSize:img_size", ("Boxes", "Scores")),
    "yolov3_loss": Translation("yolo_loss", "X:x GTBox:gt_box GTLabel:gt_label GTScore:gt_score", ("Loss",)),
    "prior_box": Translation("prior_box", "Input:input Image:image", ("Boxes", "Variances")),
    "density_prior_box": Translation("legacy_density_prior_box", "Input:input Image:image", ("Boxes", "Variances")),
    "box_coder": Translation(
        "box_coder", "PriorBox:prior_box PriorBoxVar:prior_box_var TargetBox:target_box", ("OutputBox",)
    ),
    "roi_align": Translation("roi_align", _REGIONS),
    "psroi_pool": Translation("psroi_pool", _REGIONS),
    "roi_pool": Translation("roi_pool", _REGIONS),
    "distribute_fpn_proposals": Translation(
        "distribute_fpn_proposals",
        "FpnRois:fpn_rois RoisNum:rois_num",
        ("MultiFpnRois", "MultiLevelRoIsNum", "RestoreIndex"),
    ),
    "generate_proposals_v2": Translation(
        "generate_proposals",
        "Scores:scores BboxDeltas:bbox_deltas ImShape:im_shape Anchors:anchors Variances:variances"
        " pre_nms_topN:pre_nms_top_n post_nms_topN:post_nms_top_n",
        ("RpnRois", "RpnRoiProbs", "RpnRoisNum"),
    ),
}
