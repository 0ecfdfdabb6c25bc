"""Graphs, running totals, counts and rare losses, by their functions and by their legacy names."""

import numpy as np

from tests.operators.case import case, floats, integers

ROWS = floats((4, 6), (5, 6), low=-2, high=2)
EDGES = {"source": integers((7,), (3,), low=0, high=4), "target": integers((7,), (3,), low=0, high=3, seed=1)}
TOKENS = {"x": integers((3, 6), (2, 4), low=0, high=3), "y": integers((3, 5), (2, 5), low=0, high=3, seed=1)}
ANCHORS = {"anchors": [9, 14, 30, 24, 50, 70], "anchor_mask": [2, 1], "class_num": 3, "downsample_ratio": 16}


@case(x=ROWS, **EDGES)
def messages(p, x, source, target):
    on_edges = p.unsqueeze(p.gather(x, target)[:, :2], 2)
    for how in ("sum", "mean", "max", "min"):
        yield p.geometric.send_u_recv(x, source, target, how)
        yield getattr(p.geometric, f"segment_{how}")(x, p.cumsum(p.cast(x[:, 0] > 0, "int64")) * 2)
    yield p.geometric.send_u_recv(x, source, target, "max", out_size=9)
    yield p.geometric.send_ue_recv(p.unsqueeze(x, 1), on_edges, source, target, "mul", "min")
    yield p.geometric.send_ue_recv(x, on_edges[:, 0], source, target, "sub", "mean", out_size=p.ints(3))
    yield p.geometric.send_uv(x, x[:, :1], source, target, "add")


@case(x=ROWS, whole=integers((4, 9), (5, 2), low=0, high=4), only="pir")
def totals_and_counts(p, x, whole):
    for flags in [(False, False, False), (True, False, True), (False, True, True), (False, True, False)]:
        yield p._C_ops.logcumsumexp(x * 30, 0, *flags)
    yield from (*p.mode(whole), *p.mode(whole, 0, keepdim=True))
    yield from (
        p.copysign(x, x[:, :1]),
        p.copysign(x, x * p.zeros([1])),
        p.reduce_as(x, x[0]),
        p.reduce_as(x, x[:, :1]),
    )
    yield from (p._C_ops.clip_by_norm(x, limit) for limit in (1.0, 100.0))
    yield from (p._C_ops.l1_norm(x), p._C_ops.squared_l2_norm(x), p._C_ops.hinge_loss(x[:, :1], x[:, 1:2]))
    yield from (p.incubate.identity_loss(x, how) for how in ("sum", "mean"))
    yield from (p.tril_indices(3, 5, 1), p.triu_indices(4, 3, -1), p.shard_index(whole[:, :1], 5, 2, 1))
    yield p._C_ops.fill_diagonal_tensor(p.reshape(x[:4], [2, 3, 4]), p.reshape(x[0], [3, 2]), -1, 2, 0)
    yield from p._C_ops.accuracy(x[:, :1], whole[:, 1:2], whole[:, :1])


@case(x=ROWS, whole=integers((4, 9), (5, 9), low=0, high=4), only="legacy")
def totals_and_counts_by_name(p, x, whole):
    yield from (p.legacy(name, {"x": x}, "out") for name in ("i0", "i0e", "i1", "i1e"))
    yield from (p.legacy("erfinv", {"X": x / 2}), p.legacy("identity_loss", {"X": x}))
    yield from (p.legacy("logcumsumexp", {"X": x}, reverse=True), p.legacy("clip_by_norm", {"X": x}, max_norm=2.0))
    yield from p.legacy_results("mode", {"X": whole}, {"Out": 1, "Indices": 1}, axis=1)
    yield from (p.legacy(name, {"x": x * x, "y": x + 2}, "out") for name in ("gammaincc", "nextafter"))
    yield p.legacy("copysign", {"x": x, "y": -x[:1]}, "out")
    yield p.legacy("reduce_as", {"x": x, "target": x[0]}, "out")
    yield p.legacy("tril_indices", {}, "out", rows=3, cols=2, offset=0, dtype=3)
    yield p.legacy("triu_indices", {}, "out", row=3, col=4, offset=1, dtype=3)
    yield p.legacy("shard_index", {"X": whole[:, :1]}, index_num=4, nshards=2, shard_id=0)
    yield p.legacy("fill_diagonal_tensor", {"X": x[:3], "Y": x[0, :3]}, offset=1)
    guesses = {"Out": x[:, :2], "Indices": whole[:, 1:3], "Label": whole[:, :1]}
    yield from p.legacy_results("accuracy", guesses, {"Accuracy": 1, "Correct": 1, "Total": 1})


@case(**TOKENS, lengths=[np.array([[6, 5], [0, 2], [3, 4]]), np.array([[2, 5], [4, 1]])])
def edit_distances(p, x, y, lengths):
    for normalized in (False, True):
        if p.framework.in_pir_mode():
            yield from p._C_ops.edit_distance(x, y, lengths[:, 0], lengths[:, 1], normalized)
        else:
            yield from p.F.loss.edit_distance(x, y, normalized, None, lengths[:, 0], lengths[:, 1])


@case(x=ROWS, label=integers((4, 1), (5, 1), low=0, high=6), path=integers((4, 3), (5, 3), low=-1, high=5))
def hierarchical_sigmoids(p, x, label, path):
    weight, bias = p.weight(5, 6), p.weight(5, 1)
    yield p.F.hsigmoid_loss(x, label, 6, weight, bias)
    yield p.F.hsigmoid_loss(x, label, 6, weight, None, path, p.cast(x[:, :3] > 0, "int64"))


@case(
    x=floats((2, 16, 4, 4), (1, 16, 3, 3), low=-1, high=1),
    boxes=[np.maximum(x, 0) for x in floats((2, 9, 4), (1, 4, 4), low=-0.1, high=0.95)],
    labels=integers((2, 9), (1, 4), low=0, high=3, dtype=np.int32),
)
def yolo_losses(p, x, boxes, labels):
    yield p.vision.ops.yolo_loss(x, boxes, labels, ignore_thresh=0.3, **ANCHORS)
    options = {"gt_score": boxes[:, :, 0], "use_label_smooth": False, "scale_x_y": 1.2}
    yield p.vision.ops.yolo_loss(x, boxes, labels, ignore_thresh=0.5, **ANCHORS, **options)
