"""Legacy operators that move or pick elements."""

import numpy as np

from tests.operators.case import case, floats, integers


@case(x=floats((2, 4, 6), (3, 4, 6)), only="legacy")
def old_shape_operators(p, x):
    yield p.legacy("reshape", {"X": x}, shape=[0, -1, 3])
    yield p.legacy("transpose", {"X": x}, axis=[2, 0, 1])
    yield p.legacy("expand_as_v2", {"X": p.weight(4, 1)}, target_shape=[2, 4, 6]) + x[:1]
    bounds = {"starts": [1, 5], "ends": [4, 0], "strides": [2, -2]}
    yield p.legacy("strided_slice", {"Input": x}, axes=[1, 2], infer_flags=[1, 1], decrease_axis=[], **bounds)
    yield p.legacy("roll", {"X": x}, shifts=[1, -2], axis=[0, 2])


# One run only: from its second on, Paddle's index_put starts from its last result instead of from x.
@case(x=floats((3, 5)), index=integers((3, 2), low=0, high=3), only="legacy")
def old_index_operators(p, x, index):
    yield p.legacy("take_along_axis", {"Input": x, "Index": index}, "Result", Axis=1)
    rows = p.assign(np.array([2, 0, 2]))
    yield p.legacy("index_put", {"x": x, "indices": [rows], "value": p.weight(5)}, "out", accumulate=True)
