"""The optimizers' steps through `paddle._C_ops`, and the gradients of graphs and of YOLO's loss."""

import numpy as np

from tests.paddle.sample import Sample, floats, ints

# Each letter stands for a tensor. `+` is positive, `=` uniform, `1` one number below 1, `2` a pair, and `-` is absent.
STEPS = {
    "sgd_": ("x1x-", [False]),
    "momentum_": ("xxx1-", [0.9, True, "l2_decay", 0.1, False, 1.0]),
    "adagrad_": ("xx+1-", [1e-3, False]),
    "adadelta_": ("xx++1-", [0.9, 1e-3, False]),
    "rmsprop_": ("x+xx1--", [1e-3, 0.8, 0.5, False, False]),
    "rmsprop_ centered": ("x+xx1x-", [1.0, 0.8, 0.5, True, False]),
    "asgd_": ("xx1xx1-", [False]),
    "rprop_": ("xxx+-22", [False]),
    "adam_": ("xx1x+-11--", [0.8, 0.9, 1e-3, False, 1000, False, False, False]),
    "adam_ with global powers": ("xx1x++11--", [0.8, 0.9, 1e-3, False, 1000, False, True, True]),
    "adamw_": ("xx1x++11--", [0.8, 0.9, 1e-3, 1.0, 0.2, True, False, 1000, False, False, True]),
    "adamax_": ("xx1x+1-", [0.8, 0.9, 1e-3, False]),
    "lamb_": ("xx1x+11--", [0.1, 0.8, 0.9, 1e-3, False, False]),
    "nadam_": ("xx1+++x+-", [0.8, 0.9, 1e-3, 0.004, False]),
    "radam_": ("xx1===x+-", [0.8, 0.9, 1e-3, False]),
    "merged_momentum_": ("xxx1-", [0.9, False, ["l2_decay"] * 2, [0.1, 0.3], False, 1.0]),
    "merged_adam_": ("xx1x+-11-", [0.8, 0.9, 1e-3, False, False, False]),
}


def operand(letter, seed):
    if letter == "2":
        return np.float32([0.3, 1.2])
    if letter == "=":
        return np.full((2, 3), seed / 10, np.float32)
    return floats(*([1] if letter == "1" else [2, 3]), low=-1 if letter == "x" else 0.2, high=0.8, seed=seed)


def stepped(name, letters, attrs):
    def call(p, *tensors):
        copies, given = [[x * 1, x / 2] if name.startswith("merged") else x * 1 for x in tensors], []
        for letter in letters:
            given.append(None if letter == "-" else copies[sum(x is not None for x in given)])
        getattr(p._C_ops, name.split()[0])(*given, *attrs)
        return copies

    inputs = tuple(operand(letter, seed) for seed, letter in enumerate(letters) if letter != "-")
    return Sample(name, call, inputs, gradient=False, static=False)


def edges(p):
    return p.to_tensor([0, 2, 2, 1, 3]), p.to_tensor([1, 1, 0, 1, 3])


def yolo(p, x, labels):
    boxes = p.to_tensor(floats(2, 3, 4, low=0.1, high=0.9)).astype(x.dtype)
    return p.vision.ops.yolo_loss(x, boxes, labels, [9, 14, 12, 8, 20, 20], [2, 1], 2, 0.4, 8, boxes[:, :, 0])


SAMPLES = [
    *(stepped(name, *step) for name, step in STEPS.items()),
    *(
        Sample(
            f"messages by {how}",
            lambda p, x, y, how=how: p.geometric.send_ue_recv(x, y, *edges(p), "div", how),
            (floats(4, 3), floats(5, 1, low=1, high=2)),
        )
        for how in ("sum", "mean", "max")
    ),
    Sample("yolo_loss", yolo, (floats(2, 14, 3, 3), ints(2, 3, high=2, dtype="int32"))),
    Sample("clip_by_norm", lambda p, x: p.nn.clip.clip_by_norm(x, 0.5), (floats(2, 3),), paddle_gradient=False),
]
