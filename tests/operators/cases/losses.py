"""Losses and decoders, in Paddle's own files."""

import numpy as np

from tests.operators.case import case, floats, integers

SHAPES = (3, 4), (5, 4)
CHANCES = {"x": floats(*SHAPES, low=0.1, high=0.9), "y": floats(*SHAPES, low=0, high=1, seed=1)}
CLASSES = integers(3, 5, low=0, high=4)
ALIGNED = {
    "x": floats((5, 2, 4), (7, 3, 4)),
    "labels": integers((2, 2), (3, 3), low=1, high=4, dtype=np.int32),
    "frames": [np.int64([5, 1]), np.int64([7, 6, 2])],
    "counts": [np.int64([2, 2]), np.int64([3, 0, 1])],
}


@case(**CHANCES, classes=CLASSES, only="pir")
def losses(p, x, y, classes):
    yield from (p.F.binary_cross_entropy(x, y), p.F.binary_cross_entropy_with_logits(x, y, pos_weight=y + 1))
    yield from (p.F.smooth_l1_loss(x, y, delta=0.2), p.F.kl_div(x, y, "batchmean"), p.F.nll_loss(x, classes))


@case(**CHANCES, classes=CLASSES, only="legacy")
def legacy_losses(p, x, y, classes):
    labelled = {"X": x, "Label": y}
    yield p.legacy("bce_loss", labelled)
    yield p.legacy("sigmoid_cross_entropy_with_logits", labelled, normalize=True)
    yield p.legacy("sigmoid_cross_entropy_with_logits", labelled | {"pos_weight": x + y})
    yield p.legacy("huber_loss", {"X": x, "Y": y}, "Out Residual", delta=0.2)
    yield p.legacy("kldiv_loss", {"X": x, "Target": y}, "Loss", reduction="batchmean")
    yield p.legacy("log_loss", {"Predicted": x[:, :1], "Labels": y[:, :1]}, "Loss", epsilon=0.01)
    yield p.legacy("nll_loss", {"X": x, "Label": classes, "Weight": p.weight(4, low=0.5)}, "Out Total_weight")


@case(**ALIGNED)
def ctc(p, x, labels, frames, counts):
    yield p.F.ctc_loss(x, labels, frames, counts, reduction="none")


@case(x=floats((2, 5, 4), (3, 7, 4)), lengths=[np.int64([5, 1]), np.int64([3, 6, 2])])
def viterbi(p, x, lengths):
    yield from p.text.viterbi_decode(x, p.weight(4, 4), lengths)


@case(ids=integers((3, 2, 2), (5, 1, 2)), parents=integers((3, 2, 2), (5, 1, 2), low=0, high=2))
def beams(p, ids, parents):
    yield p.F.gather_tree(ids, parents)


@case(x=CHANCES["x"], only="legacy")
def legacy_reversed(p, x):
    yield p.legacy("reverse", {"X": x}, axis=[0, -1])


@case(x=CHANCES["x"], only="pir")
def reversed_by_its_binding(p, x):
    yield p._C_ops.reverse(x, [1])
