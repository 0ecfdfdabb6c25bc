"""The legacy names of rare operators: old losses, pieces of rows, rarer pools, and graphs."""

from oarlock.formats.legacy.translation import Translation

_LABELLED = "X:x Label:label"
_EDGES = "X:x Src_index:src_index Dst_index:dst_index Out_size:out_size"

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name) for name in ("l1_norm", "squared_l2_norm")},
    **{name: Translation(f"legacy_{name}", "X*:x") for name in ("partial_concat", "partial_sum")},
    **{name: Translation(name, "x:x", ("out", "mask")) for name in ("fractional_max_pool2d", "fractional_max_pool3d")},
    "accuracy": Translation("accuracy", "Out:x Indices:indices Label:label", ("Accuracy", "Correct", "Total")),
    "add_position_encoding": Translation("legacy_add_position_encoding"),
    "cross_entropy": Translation("legacy_cross_entropy", _LABELLED, ("Y",)),
    "cross_entropy2": Translation("legacy_matched_cross_entropy", _LABELLED, ("Y", "MatchX")),
    "fill_any": Translation("full_like", defaults={"value": 0.0}),
    "fused_elemwise_activation": Translation("legacy_elementwise_with_activation", "X:x Y:y"),
    "graph_send_recv": Translation("send_u_recv", _EDGES),
    "graph_send_ue_recv": Translation("send_ue_recv", _EDGES + " Y:y"),
    "graph_send_uv": Translation("send_uv", "x:x y:y src_index:src_index dst_index:dst_index", ("out",)),
    "hinge_loss": Translation("hinge_loss", "Logits:logits Labels:labels", ("Loss",)),
    "lp_pool2d": Translation("lp_pool2d", "x:x", ("out",)),
    "matrix_rank_atol_rtol": Translation("matrix_rank_atol_rtol", "x:x atol:atol rtol:rtol", ("out",)),
    "segment_pool": Translation("segment_pool", "X:x SegmentIds:segment_ids"),
    "shard_index": Translation("shard_index", "X:input"),
    "svdvals": Translation("svdvals", "x:x", ("s",)),
}
