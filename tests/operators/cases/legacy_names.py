"""Legacy operators by their own names and slots, since Paddle 3.3 writes few of them from its Python API."""

import numpy as np

from tests.operators.case import case, floats, integers

ROWS = floats((2, 6), (3, 6), low=-2, high=2)
BLOCKS = floats((2, 4, 3, 5), (1, 4, 4, 3), low=-2, high=2)
INDICES = integers((2, 3), (3, 3), low=0, high=2)
WITH_INDICES = {"Out": 1, "Indices": 1}
INT32, INT64, FLOAT32, FLOAT64 = 2, 3, 5, 6


@case(x=ROWS, only="legacy")
def named_functions(p, x):
    for names in (
        "acos acosh asin asinh atan atanh ceil cos cosh expm1 log10 log1p log2 round sign sin sinh tan trunc",
        "brelu celu elu hard_shrink logit logsigmoid selu softplus softshrink softsign stanh tanh_shrink",
        "log_softmax share_data thresholded_relu",
    ):
        yield from (p.legacy(name, {"X": x}) for name in names.split())
    yield from (p.legacy(f"{name}_v2", {"X": p.log(p.floor(x))}) for name in ("isnan", "isinf", "isfinite"))
    yield from (p.legacy("brelu", {"X": x}, t_min=-1.0, t_max=0.5), p.legacy("softshrink", {"X": x}, **{"lambda": 0.9}))
    yield p.legacy("pow", {"X": p.abs(x), "FactorTensor": p.full([1], 1.5)})
    yield p.legacy("scale", {"X": x, "BiasTensor": p.full([1], 1.5)}, scale=2.0)


@case(x=ROWS, i=integers((2, 6), (3, 6), low=0), only="legacy")
def named_pairs(p, x, i):
    yield from (p.legacy(f"elementwise_{name}", {"X": p.log(x), "Y": x}) for name in ("fmax", "fmin"))
    yield p.legacy("elementwise_heaviside", {"X": p.floor(x), "Y": x})
    yield from (p.legacy("atan2", {"X1": x, "X2": x + 1}), p.legacy("lerp", {"X": x, "Y": -x, "Weight": p.weight(6)}))
    yield from (p.legacy(f"bitwise_{name}", {"X": i, "Y": i + 3}) for name in ("and", "or", "xor"))
    yield from (p.legacy(f"bitwise_{name}_shift", {"x": i + 50, "y": i}, "out") for name in ("left", "right"))
    yield from (p.legacy("bitwise_not", {"X": i}), p.legacy("equal_all", {"X": i, "Y": i}))
    yield from (p.legacy(name, {"Input": x, "Other": x + 0.01}, rtol="0.01") for name in ("isclose", "allclose"))
    yield p.legacy("masked_fill", {"x": x, "mask": x > 0, "value": p.full([], 7.0)}, "out")


@case(x=BLOCKS, only="legacy")
def named_reductions(p, x):
    for name in ("reduce_amax", "reduce_amin", "reduce_prod", "frobenius_norm"):
        yield p.legacy(name, {"X": x}, dim=[2, 3], keep_dim=True)
    for name in ("reduce_any", "reduce_all"):
        yield from (p.legacy(name, {"X": x > -1}, dim=[-1]), p.legacy(name, {"X": x > -1}, reduce_all=True))
    yield from (p.legacy("arg_max", {"X": x}, axis=1), p.legacy("arg_max", {"X": x}, axis=0, flatten=True))
    yield p.legacy("arg_min", {"X": x}, axis=-1, keepdims=True, dtype=INT32)
    yield from (p.legacy("mean", {"X": x}), p.legacy("logsumexp", {"X": x}, axis=[1]))
    yield from (p.legacy("p_norm", {"X": x}, porder=3.0, axis=1), p.legacy("dist", {"X": x, "Y": -x}))
    yield from (p.legacy("cumsum", {"X": x}), p.legacy("cumsum", {"X": x}, axis=1, exclusive=True, reverse=True))
    yield from (p.legacy("cumprod", {"X": x}, dim=1), p.legacy("trace", {"Input": x}, axis1=2, axis2=3))


@case(x=ROWS, i=integers((5,), (7,), low=0, high=4), only="legacy")
def named_searches(p, x, i):
    yield from p.legacy_results("argsort", {"X": x}, WITH_INDICES, descending=True)
    yield from p.legacy_results("top_k", {"X": x}, WITH_INDICES, k=2)
    yield from p.legacy_results("top_k_v2", {"X": x, "K": p.ints(2)}, WITH_INDICES, axis=0, largest=False)
    yield from p.legacy_results("kthvalue", {"X": x}, WITH_INDICES, k=2)
    for name in ("cummax", "cummin"):
        yield from p.legacy_results(name, {"x": x}, {"out": 1, "indices": 1})
    asked, runs = {"return_inverse": True, "return_counts": True, "dtype": INT64}, {"Index": 1, "Counts": 1}
    yield from p.legacy_results("unique", {"X": i}, WITH_INDICES | runs, is_sorted=True, return_index=True, **asked)
    yield from p.legacy_results("unique_consecutive", {"X": i}, {"Out": 1} | runs, **asked)
    yield p.legacy("searchsorted", {"SortedSequence": p.assign(np.float32([-1, 0, 1])), "Values": x})
    yield from (p.legacy("bincount", {"X": i}), p.legacy("histogram", {"X": x}, bins=3))
    yield p.legacy("where_index", {"Condition": x > 0})
    yield p.legacy("masked_select", {"X": x, "Mask": x > 0}, "Y")


@case(x=BLOCKS, only="legacy")
def named_shapes(p, x):
    yield from (p.legacy("flatten2", {"X": x}, "Out XShape", axis=axis) for axis in (0, 1, 3))
    yield from (p.legacy(name, {"X": x}, axis=[1, 3]) for name in ("flip", "reverse"))
    yield p.legacy("expand", {"X": x}, expand_times=[1, 2, 1, 3])
    yield p.legacy("expand", {"X": x, "ExpandTimes": p.ints(2, 1, 1, 2)})
    yield from p.legacy_results("unbind", {"X": x}, {"Out": 4}, axis=1)
    yield from p.legacy_results("unstack", {"X": x}, {"Y": 4}, axis=1, num=4)
    yield from p.legacy_results("broadcast_tensors", {"X": [p.weight(4, 1, 1), x]}, {"Out": 2})
    yield p.legacy("repeat_interleave", {"X": x}, Repeats=2, dim=2)
    yield p.legacy("repeat_interleave", {"X": x, "RepeatsTensor": p.ints(2, 0, 1, 3)}, dim=1)
    yield p.legacy("pixel_shuffle", {"X": x}, upscale_factor=2)
    yield p.legacy("unfold", {"X": x}, "Y", kernel_sizes=[2, 2], strides=[1, 2], paddings=[0] * 4, dilations=[1, 1])
    yield from (p.legacy("tril_triu", {"X": x}, lower=lower, diagonal=1) for lower in (False, True))
    yield p.legacy("diagonal", {"Input": x}, axis1=2, axis2=3)
    yield p.legacy("crop_tensor", {"X": x}, shape=[1, 2, 2, 2], offsets=[0, 1, 1, 0])
    yield p.legacy("crop_tensor", {"X": x, "Shape": p.shape(x) - p.ints(0, 1, 1, 2), "Offsets": p.ints(0, 1, 0, 1)})


@case(x=ROWS, i=INDICES, only="legacy")
def named_picks(p, x, i):
    column, table = i[:, :1], p.weight(3, 4)
    yield from (p.legacy(name, {"X": x, "Index": i[:, :2]}) for name in ("gather_nd", "index_sample"))
    yield p.legacy("index_select", {"X": x, "Index": p.ints(4, 0)}, dim=1)
    yield p.legacy("lookup_table", {"Ids": column, "W": table}, padding_idx=1, is_sparse=True)
    yield p.legacy("one_hot_v2", {"X": i}, depth=3)
    yield p.legacy("one_hot_v2", {"X": i, "depth_tensor": p.ints(4)})
    yield p.legacy("multiplex", {"X": [x, -x], "Ids": p.cast(column, "int32")})
    yield p.legacy("scatter", {"X": x, "Ids": i[:, 0], "Updates": -x}, overwrite=False)
    yield p.legacy("scatter_nd_add", {"X": x, "Index": column, "Updates": x})
    yield p.legacy("index_add", {"X": x, "Index": i[:, 0], "AddValue": x})
    yield p.legacy("put_along_axis", {"Input": x, "Index": i, "Value": x[:, :3]}, "Result", Axis=1, Reduce="add")


@case(x=ROWS, only="legacy")
def slices_with_steps(p, x):
    bounds = {"axes": [0, 1], "starts": [1, 4], "ends": [2, 0]}
    yield p.legacy("strided_slice", {"Input": x}, strides=[1, -2], infer_flags=[1, 1], decrease_axis=[0], **bounds)
    yield p.legacy("set_value", {"Input": x + 1}, steps=[1, -2], values=[7.0, 8.0], shape=[2], **bounds)
    yield p.legacy("set_value", {"Input": x + 2}, axes=[1], starts=[1], ends=[9], steps=[2], values=[7.0], shape=[1])
    place = {"StartsTensorList": [p.ints(2)], "EndsTensorList": [p.ints(3)]}
    yield p.legacy("set_value", {"Input": -x, "ValueTensor": x[:, 0], **place}, axes=[1], steps=[1], decrease_axes=[1])


@case(x=ROWS, only="legacy")
def named_sources(p, x):
    rows, zero, half = p.shape(x)[:1], p.full([1], 0.0), p.full([1], 0.5)
    counted = p.legacy("range", {"Start": p.ints(0), "End": rows, "Step": p.ints(1)})
    yield from (counted, p.legacy("range", {"Start": zero, "End": p.cast(rows, "float32"), "Step": half}))
    yield p.legacy("linspace", {"Start": zero, "Stop": half, "Num": rows}, dtype=FLOAT32)
    yield from p.legacy_results("meshgrid", {"X": [x[0], x[:, 0]]}, {"Out": 2})
    yield from (p.legacy("eye", {}, num_rows=2), p.legacy("eye", {}, num_rows=2, num_columns=3, dtype=INT32))
    yield p.legacy("fill_constant_batch_size_like", {"Input": x}, shape=[3, 1], output_dim_idx=1, value=2.0)
    yield from (p.legacy("diag_v2", {"X": x[0]}, offset=1), p.legacy("diag_embed", {"Input": x}))
    yield from (p.legacy("sequence_mask", {"X": counted}, "Y", maxlen=n, out_dtype=FLOAT32) for n in (-1, 4))
    yield from (p.legacy("is_empty", {"X": x}), p.shape(p.legacy("empty", {"ShapeTensor": rows})))


@case(x=ROWS, only="legacy")
def chance_with_one_outcome(p, x):
    shape = {"ShapeTensor": p.shape(x)}
    yield p.floor(p.legacy("uniform_random", shape, min=2.25, max=2.75))
    yield p.legacy("gaussian_random", shape, mean=2.0, std=0.0)
    yield p.legacy("randint", shape, low=3, high=4)
    yield p.legacy_results("argsort", {"X": p.legacy("randperm", {}, n=4)}, WITH_INDICES)[0]
    yield p.legacy("bernoulli", {"X": p.cast(x > 0, "float32")})
    yield p.legacy("multinomial", {"X": p.assign(np.float32([0, 0, 1]))}, num_samples=2, replacement=True)


@case(x=BLOCKS, rows=ROWS, labels=INDICES, only="legacy")
def named_layers(p, x, rows, labels):
    affine, matrix = {"Scale": p.weight(4), "Bias": p.weight(4)}, p.weight(6, 3)
    yield p.legacy("group_norm", {"X": x, **affine}, "Y Mean Variance", groups=2)
    yield p.legacy("instance_norm", {"X": x, **affine}, "Y SavedMean SavedVariance")
    yield p.legacy("norm", {"X": x}, "Out Norm", axis=1)
    yield p.legacy("fc", {"Input": rows, "W": matrix, "Bias": p.weight(3)}, activation_type="relu")
    yield p.legacy("fc", {"Input": rows, "W": p.weight(10, 7)}, padding_weights=True)
    yield p.legacy("addmm", {"Input": rows[:, :3], "X": rows, "Y": matrix}, Beta=0.5, Alpha=2.0)
    yield from (p.legacy(name, {"X": rows, "Y": rows + 1}) for name in ("dot", "kron"))
    yield from (p.legacy("mv", {"X": rows, "Vec": p.weight(6)}), p.legacy("label_smooth", {"X": rows}, epsilon=0.1))
    yield p.legacy("cross", {"X": rows[:, :3], "Y": rows[:, 3:]}, dim=1)
    caches = {"Out": 1, "InnerCache": 2, "XShape": 2}
    yield p.legacy_results("einsum", {"Operands": [rows, matrix]}, caches, equation="ij,jk->ki")[0]
    scored = {"Logits": rows, "Label": labels[:, :1]}
    yield from p.legacy_results("softmax_with_cross_entropy", scored, {"Softmax": 1, "Loss": 1})


@case(x=BLOCKS, only="legacy")
def first_form_of_resizing(p, x):
    for method in ("nearest", "bilinear"):
        name, options = f"{method}_interp", {"interp_method": method, "align_corners": False, "align_mode": 0}
        yield p.legacy(name, {"X": x}, out_h=5, out_w=7, interp_method=method)
        yield p.legacy(name, {"X": x}, scale=2.0, data_layout="NHWC", **options)
        yield p.legacy(name, {"X": x, "OutSize": p.shape(x)[2:] + 2}, out_h=1, out_w=1, **options)
