"""Losses, through their layers where they have one."""

import numpy as np

from tests.paddle.sample import Sample, floats, ints

SCORES, OTHERS = floats(5, 4, low=-3, high=3), floats(5, 4)
LABELS, WEIGHTS = np.int64([0, 3, 1, 1, 2]), np.float32([0.5, 1, 2, 3])
CHANCES, SIGNS = floats(5, 4, low=0.1, high=0.9), np.sign(floats(5, 4, seed=1))
SHARES = CHANCES / CHANCES.sum(1, keepdims=True)


def loss(label, name, inputs, target, **options):
    """The target and the arrays among the options are constants, as Paddle gives them no gradient."""

    def call(paddle, *tensors):
        given = {key: paddle.to_tensor(x) if isinstance(x, np.ndarray) else x for key, x in options.items()}
        if name[0].isupper():
            return getattr(paddle.nn, name)(**given)(*tensors, paddle.to_tensor(target, dtype(tensors[0])))
        return getattr(paddle.nn.functional, name)(*tensors, paddle.to_tensor(target, dtype(tensors[0])), **given)

    def dtype(like):
        return like.dtype if target.dtype.kind == "f" else None

    return Sample(f"{name}-{label}", call, inputs if isinstance(inputs, tuple) else (inputs,))


SAMPLES = [
    *(loss(how, "CrossEntropyLoss", SCORES, LABELS, reduction=how) for how in ("mean", "sum", "none")),
    loss("column", "CrossEntropyLoss", SCORES, LABELS[:, None], reduction="none"),
    loss("ignored", "CrossEntropyLoss", SCORES, LABELS, ignore_index=1),
    loss("ignored_by_default", "CrossEntropyLoss", SCORES, np.int64([0, -100, 1, 3, -100])),
    loss("weighted", "CrossEntropyLoss", SCORES, LABELS, weight=WEIGHTS, ignore_index=3),
    loss("soft", "CrossEntropyLoss", SCORES, SHARES, soft_label=True, weight=WEIGHTS),
    loss("smoothed", "CrossEntropyLoss", SCORES, LABELS, label_smoothing=0.1, reduction="none"),
    loss("probabilities", "CrossEntropyLoss", SHARES, LABELS, use_softmax=False),
    loss("pixels", "CrossEntropyLoss", floats(2, 4, 3, 2), ints(2, 3, 2, high=4), axis=1, weight=WEIGHTS),
    loss("plain", "softmax_with_cross_entropy", SCORES, LABELS[:, None]),
    loss("column", "NLLLoss", SCORES, LABELS[:, None]),
    loss("weighted", "NLLLoss", SCORES, LABELS, weight=WEIGHTS, ignore_index=1),
    loss("pixels", "NLLLoss", floats(2, 4, 3, 2), ints(2, 3, 2, high=4), reduction="none"),
    *(loss("plain", name, SCORES, OTHERS) for name in ("MSELoss", "L1Loss", "SmoothL1Loss", "square_error_cost")),
    loss("not_huber", "SmoothL1Loss", SCORES, OTHERS, delta=0.5, is_huber=False),
    loss("weighted", "BCELoss", CHANCES, SHARES, weight=WEIGHTS),
    loss("plain", "BCEWithLogitsLoss", SCORES * 20, CHANCES, reduction="none"),
    loss("weighted", "BCEWithLogitsLoss", SCORES, np.maximum(SIGNS, 0), weight=WEIGHTS),
    loss("plain", "sigmoid_focal_loss", SCORES, np.maximum(SIGNS, 0)),
    loss("plain", "log_loss", CHANCES[:, :1], SHARES[:, :1]),
    loss("batchmean", "KLDivLoss", SCORES, SHARES * (SIGNS > 0), reduction="batchmean"),
    loss("log_target", "KLDivLoss", SCORES, OTHERS, log_target=True),
    loss("plain", "MarginRankingLoss", (SCORES, OTHERS), SIGNS, margin=0.2),
    *(loss("plain", name, SCORES, SIGNS) for name in ("SoftMarginLoss", "HingeEmbeddingLoss")),
    loss("plain", "CosineEmbeddingLoss", (SCORES, OTHERS), np.int64([1, -1, -1, 1, -1]), margin=-0.5),
    loss("swap", "TripletMarginLoss", (SCORES, OTHERS), CHANCES, swap=True),
    Sample(
        "pos_weight",
        lambda paddle, x, y, w: paddle.nn.functional.binary_cross_entropy_with_logits(x, y, None, "none", w),
        (SCORES, CHANCES, WEIGHTS),
        expected=lambda x, y, w: w * y * np.logaddexp(0, -x) + (1 - y) * np.logaddexp(0, x),
    ),
]
