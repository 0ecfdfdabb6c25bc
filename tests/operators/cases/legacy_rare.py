"""Rare legacy operators, by their own names and slots."""

import numpy as np

from tests.operators.case import case, floats, integers

ROWS = floats((2, 6), (3, 6), low=-2, high=2)


@case(x=ROWS, label=integers((2, 1), (3, 1), low=0, high=3), only="legacy")
def old_losses(p, x, label):
    chances = p.nn.functional.softmax(x)
    yield p.legacy("cross_entropy", {"X": chances, "Label": label}, "Y", ignore_index=1)
    yield p.legacy("cross_entropy", {"X": chances, "Label": chances}, "Y", soft_label=True)
    slots = {"Y": 1, "MatchX": 1, "XShape": 1}
    yield from p.legacy_results("cross_entropy2", {"X": chances, "Label": label}, slots, ignore_index=1)[:2]
    yield p.legacy("hinge_loss", {"Logits": x[:, :1], "Labels": p.cast(label > 0, "float32")}, "Loss")
    yield from (p.legacy(name, {"X": x}) for name in ("l1_norm", "squared_l2_norm"))


@case(x=ROWS, only="legacy")
def pieces_of_rows(p, x):
    yield p.legacy("partial_concat", {"X": [x, -x]}, start_index=-4, length=3)
    yield p.legacy("partial_sum", {"X": [x, x * x]}, start_index=2)
    yield p.legacy("fill_any", {"X": x}, value=2.5)
    for width in (2, 6):
        yield p.legacy("add_position_encoding", {"X": p.reshape(x, [1, -1, width])}, alpha=0.5, beta=2.0)


@case(x=floats((2, 2, 5, 6), (1, 2, 5, 6), low=0.1, high=2), only="legacy")
def rare_pools_and_ranks(p, x):
    slots, volume = {"out": 1, "mask": 1}, p.unsqueeze(x, 1)
    yield p.legacy_results("fractional_max_pool2d", {"x": x}, slots, output_size=[2, 4], random_u=0.3)[0]
    yield p.legacy_results("fractional_max_pool3d", {"x": volume}, slots, output_size=[1, 2, 4], random_u=0.3)[0]
    yield p.legacy("lp_pool2d", {"x": x}, "out", kernel_size=[2, 2], norm_type=3.0, pooling_type="lp")
    yield p.legacy("svdvals", {"x": p.sum(x, axis=1)}, "s")  # Paddle's kernel joins several batch axes into one.
    yield p.legacy("matrix_rank_atol_rtol", {"x": x, "atol": p.full([], 1.0), "rtol": p.full([], 0.0)}, "out")


@case(x=ROWS, only="legacy")
def elementwise_with_activations(p, x):
    pairs = ["scale add", "add scale", "relu add", "add relu", "tanh add", "gelu add", "mul tanh", "mul sigmoid"]
    for pair in pairs:
        functors = [f"elementwise_{name}" if name in ("add", "mul") else name for name in pair.split()]
        slots, attrs = {"X": x, "Y": x[:, 1]}, {"functor_list": functors, "scale": 0.3, "axis": 0}
        yield p.legacy("fused_elemwise_activation", slots, "Out IntermediateOut", **attrs)


@case(x=floats((2, 4, 6), (3, 5, 6)), length=[np.array([4, 2]), np.array([1, 5, 3])], only="legacy")
def padded_sequences(p, x, length):
    slots = {"Emission": x, "Transition": p.weight(8, 6, low=-3, high=3), "Length": length}
    yield p.legacy("crf_decoding", slots, "ViterbiPath")
    yield p.legacy("crf_decoding", slots | {"Label": p.cast(x[:, :, 0] > 0, "int64")}, "ViterbiPath")
    yield p.legacy("row_conv", {"X": x, "Filter": p.weight(3, 6)})
    yield p.legacy("im2sequence", {"X": p.unsqueeze(x, 0)}, kernels=[2, 3], strides=[1, 2], paddings=[1, 0, 0, 1])
    slots = {"Input": x[:, 0], "HiddenPrev": x[:, 1, :2], "Weight": p.weight(2, 6), "Bias": p.weight(1, 6)}
    yield from p.legacy_results("gru_unit", slots, {"Hidden": 1, "Gate": 1, "ResetHiddenPrev": 1}, activation=3)
    labels = p.cast(x[:, :3, 0] > 0, "int32") + 1
    slots = {"input": p.reshape(x[:, :4], [0, 2, 4, 3]), "label": labels}
    slots |= {"input_lengths": labels[:, 0] * 0 + 2, "label_lengths": labels[:, 0] * 0 + 3}
    yield p.legacy("warprnnt", slots, "loss warprnntgrad")


@case(x=floats((1, 8, 6, 6), (1, 8, 7, 5)), only="legacy")
def position_sensitive_pools(p, x):
    slots = {"X": x, "ROIs": p.assign(np.float32([[0, 1, 3, 4], [1, 0, 4, 2]])), "RoisNum": p.ints(2)}
    yield p.legacy("psroi_pool", slots, output_channels=2, pooled_height=2, pooled_width=2, spatial_scale=1.0)
