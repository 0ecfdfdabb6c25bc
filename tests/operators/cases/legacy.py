"""Legacy operators in forms that today's Python API no longer writes."""

from tests.operators.case import case, floats, integers

IMAGES = floats((2, 4, 6, 5), (1, 4, 6, 9))


@case(x=IMAGES, only="legacy")
def broadcast_axis(p, x):
    for shape, axis in (((4,), 1), ((4, 6), 1), ((6, 1), 2), ((6, 1), -1), ((1,), 0)):
        yield p.legacy("elementwise_sub", {"X": x, "Y": p.weight(*shape)}, axis=axis)
    yield p.legacy("elementwise_div", {"X": p.weight(4), "Y": x}, axis=1)


@case(x=integers((2, 9), (1, 9)), y=integers((9,), (9,), low=1, high=4), only="legacy")
def integer_division(p, x, y):
    return [p.legacy("elementwise_div", {"X": x, "Y": divisor}) for divisor in (y, -y)]


@case(x=IMAGES, only="legacy")
def omitted_elementwise_attributes(p, x):
    for name in ("leaky_relu", "hard_sigmoid", "hard_swish", "relu6", "swish", "gelu", "softmax", "scale", "pow"):
        yield p.legacy(name, {"X": x})
    yield from (p.legacy("dropout", {"X": x}, "Out Mask", is_test=True), p.legacy("fill_any_like", {"X": x}))
    yield p.legacy("prelu", {"X": x, "Alpha": p.weight(1)})


@case(x=IMAGES, only="legacy")
def omitted_shape_attributes(p, x):
    yield from (p.legacy(f"reduce_{name}", {"X": x}) for name in ("sum", "mean", "max", "min"))
    yield from (p.legacy("concat", {"X": [x, x]}), p.legacy("stack", {"X": [x, x]}, "Y"))
    yield p.legacy("shuffle_channel", {"X": x})
    yield p.legacy("slice", {"Input": x}, axes=[1], starts=[1], ends=[3])
    yield p.legacy("pad", {"X": x}, paddings=[0, 0, 1, 0, 0, 2, 0, 0])
    yield p.legacy("gather", {"X": x, "Index": p.ints(0, 0)})


@case(x=IMAGES, only="legacy")
def omitted_layer_attributes(p, x):
    for name in ("conv2d", "conv2d_transpose"):
        yield p.legacy(name, {"Input": x, "Filter": p.weight(4, 4, 3, 2)}, "Output")
    yield p.legacy("pool2d", {"X": x}, pooling_type="avg", ksize=[2, 3])
    statistics = {slot: p.weight(4, low=0.1) for slot in ("Scale", "Bias", "Mean", "Variance")}
    running = {"MeanOut": statistics["Mean"], "VarianceOut": statistics["Variance"]}
    yield p.legacy("batch_norm", {"X": x, **statistics}, "Y SavedMean SavedVariance", running, is_test=True)
    yield p.legacy("layer_norm", {"X": x}, "Y Mean Variance")
    yield p.legacy("bilinear_interp_v2", {"X": x}, out_h=7, out_w=4)
    yield p.legacy("nearest_interp_v2", {"X": x}, out_h=7, out_w=4, interp_method="nearest")


@case(x=IMAGES, only="legacy")
def old_products(p, x):
    yield p.legacy("matmul", {"X": x, "Y": x}, transpose_Y=True, alpha=0.25)
    yield p.legacy("matmul", {"X": p.weight(3, 6), "Y": x})
    rows = p.sum(x, -1)
    yield p.legacy("mul", {"X": rows, "Y": p.weight(24, 3)})
    yield p.legacy("mul", {"X": rows, "Y": p.weight(2, 3, 5)}, x_num_col_dims=2, y_num_col_dims=2)


@case(x=IMAGES, only="legacy")
def old_image_forms(p, x):
    for kind in ("max", "avg"):
        yield p.legacy("pool2d", {"X": x}, pooling_type=kind, ksize=[2, 2], paddings=[1, 1], global_pooling=True)
    yield p.legacy("shuffle_channel", {"X": x}, group=2)
    yield p.legacy("prelu", {"X": p.sum(x, -1), "Alpha": p.weight(1, 4, 6)}, mode="element")
    yield p.legacy("reduce_sum", {"X": x}, dim=[1], reduce_all=True, keep_dim=True)


@case(x=IMAGES, only="legacy")
def attributes_without_effect(p, x):
    yield p.legacy("softmax", {"X": x}, axis=1, data_format="NCHW", use_cudnn=True)
    yield p.legacy("transpose2", {"X": x}, "Out XShape", axis=[0, 2, 3, 1], data_format="NCHW", use_mkldnn=False)
    yield p.legacy("gather", {"X": x, "Index": p.ints(0, 0)}, overwrite=True)
    yield p.legacy("reduce_mean", {"X": x}, dim=[1], in_dtype=-1, out_dtype=-1)
    yield p.legacy("hard_swish", {"X": x}, threshold=6.0, scale=6.0, offset=3.0)
    yield p.legacy("fill_constant", {}, shape=[2], dtype=5, value=1.0, str_value="2.5", force_cpu=True)
