"""Layers for images and vectors, and the functions behind them."""

from tests.paddle.sample import Sample, floats, ints

ROWS, SIGNALS, IMAGES = floats(3, 4, low=-3, high=3), floats(2, 4, 7), floats(2, 4, 6, 6)
LAST, VOLUMES = floats(2, 5, 6, 4), floats(2, 4, 2, 3, 3)


def layer(name, x, *arguments, evaluating=False, checks=None, **options):
    def build(paddle):
        built = getattr(paddle.nn, name)(*arguments, **options)
        if evaluating:
            built.eval()
        return built

    label = "-".join(map(str, [name, *arguments, *(f"{key}={value}" for key, value in options.items())]))
    return Sample(label + "-eval" * evaluating, lambda built, x: built(x), (x,), build, **(checks or {}))


def function(name, call, *inputs, **checks):
    return Sample(name, lambda paddle, *tensors: call(paddle.nn.functional, *tensors), inputs, **checks)


def trained_twice(norm, x):
    return [norm(x), norm(x * 2), norm._mean, norm._variance]


ACTIVATIONS = """ReLU ReLU6 Sigmoid Tanh Swish Hardswish Hardsigmoid Softsign Tanhshrink LogSigmoid Mish Silu GELU
LeakyReLU ELU SELU Hardtanh Hardshrink Softshrink ThresholdedReLU Softmax LogSoftmax GLU PReLU Identity""".split()  # noqa: SIM905

SAMPLES = [
    *(layer(name, ROWS) for name in ACTIVATIONS),
    layer("GELU", ROWS, True),
    layer("CELU", ROWS, 0.5),
    layer("Softplus", ROWS, 2, 3),
    # Paddle cuts logarithms off at -64, and passes the gradient on as if it had not.
    layer("LogSoftmax", ROWS * 100, 0, checks={"gradient": False}),
    layer("PReLU", IMAGES, 4),
    layer("Maxout", IMAGES, 2),
    function("swiglu", lambda F, x: [F.swiglu(x), F.swiglu(x, x + 1)], ROWS, paddle_gradient=False),
    layer("Linear", SIGNALS, 7, 3),
    layer("Linear", ROWS, 4, 2, bias_attr=False),
    layer("Flatten", IMAGES),
    layer("Embedding", ints(2, 5, high=4), 4, 3, -1),
    layer("Dropout", ROWS, 0.3, evaluating=True),
    layer("Dropout", ROWS, 0.3, mode="downscale_in_infer", evaluating=True),
    layer("Dropout2D", IMAGES, evaluating=True),
    layer("Dropout3D", VOLUMES, evaluating=True),
    layer("Conv2D", IMAGES, 4, 6, 3, 2, 1),
    layer("Conv2D", IMAGES, 4, 4, 3, padding=[1, 0, 2, 1], groups=4),
    layer("Conv2D", IMAGES, 4, 2, (2, 3), padding=[[0, 0], [0, 0], [1, 2], [0, 1]], dilation=2, groups=2),
    layer("Conv2D", LAST, 4, 3, 2, 2, "same", data_format="NHWC"),
    *(layer("Conv2D", IMAGES, 4, 2, 3, padding=2, padding_mode=mode) for mode in ("reflect", "circular")),
    layer("Conv1D", SIGNALS, 4, 2, 3, 2, [1, 2]),
    layer("Conv1D", SIGNALS, 7, 2, 2, padding=1, padding_mode="replicate", data_format="NLC"),
    layer("Conv2DTranspose", IMAGES, 4, 2, 3, 2, 1, 1, groups=2),
    layer("Conv1DTranspose", SIGNALS, 4, 2, 3, 2, 1, 1, 2),
    function("conv1d", lambda F, x, w: [F.conv1d(x, w), F.conv1d_transpose(x, w, stride=2)], SIGNALS, floats(4, 4, 2)),
    function(
        "conv2d",
        lambda F, x, w: [F.conv2d(x, w), F.conv2d_transpose(x, w, stride=2, output_size=[13, 12])],
        IMAGES,
        floats(4, 4, 2, 2),
    ),
    layer("MaxPool2D", IMAGES, 3, 2, 1),
    layer("MaxPool2D", LAST, 2, ceil_mode=True, data_format="NHWC"),
    layer("AvgPool2D", IMAGES, 3, 2, "SAME"),
    layer("AvgPool2D", IMAGES, 3, 2, 1, exclusive=False, divisor_override=4),
    layer("MaxPool1D", SIGNALS, 2),
    layer("MaxPool1D", SIGNALS, 2, return_mask=True),
    layer("MaxPool2D", IMAGES, 3, 2, 1, True, True),
    layer("AdaptiveMaxPool2D", IMAGES, 4, True),
    layer("AvgPool1D", SIGNALS, 3, 2, 1),
    layer("AdaptiveAvgPool2D", IMAGES, 1),
    layer("AdaptiveAvgPool2D", IMAGES, (4, None)),
    layer("AdaptiveMaxPool2D", IMAGES, (2, 4)),
    layer("AdaptiveAvgPool1D", SIGNALS, 3),
    layer("AdaptiveMaxPool1D", SIGNALS, 3),
    layer("BatchNorm1D", ROWS, 4),
    layer("BatchNorm1D", SIGNALS, 7, data_format="NLC"),
    layer("BatchNorm2D", IMAGES, 4, evaluating=True),
    layer("BatchNorm2D", IMAGES, 4, use_global_stats=True),
    layer("BatchNorm3D", VOLUMES, 4),
    layer("BatchNorm", IMAGES, 4, "relu"),
    *(
        layer("BatchNorm", ROWS, 4, act, evaluating=True)
        for act in ("hard_swish", "hard_sigmoid", "hard_shrink", "tanh_shrink", "logsigmoid", "brelu")
    ),
    Sample(
        "running_statistics",
        trained_twice,
        (IMAGES,),
        lambda paddle: paddle.nn.BatchNorm2D(4, 0.7),
        gradient=False,
        static=False,
    ),
    layer("LayerNorm", SIGNALS, [4, 7]),
    layer("LayerNorm", ROWS, 4, bias_attr=False),
    layer("GroupNorm", IMAGES, 2, 4),
    layer("GroupNorm", LAST, 2, 4, data_format="NHWC"),
    layer("InstanceNorm1D", SIGNALS, 4),
    layer("InstanceNorm2D", IMAGES, 4),
    layer("InstanceNorm3D", VOLUMES, 4),
    function(
        "rms_norm",
        lambda F, x, w: F.rms_norm(x, [4], w)[0],
        ROWS,
        floats(4),
        expected=lambda x, w: x / ((x * x).mean(1, keepdims=True) + 1e-5) ** 0.5 * w,
    ),
    function("normalize", lambda F, x: [F.normalize(x), F.normalize(x, 1, 0), F.normalize(x, 3, -1)], ROWS),
    Sample("CosineSimilarity", lambda paddle, *xs: paddle.nn.CosineSimilarity()(*xs), (ROWS, floats(1, 4))),
    Sample("PairwiseDistance", lambda paddle, *xs: paddle.nn.PairwiseDistance()(*xs), (ROWS, floats(3, 4))),
    layer("Pad1D", SIGNALS, [1, 2], "reflect"),
    layer("Pad2D", IMAGES, 1, value=2.0),
    layer("Pad3D", VOLUMES, [1, 0, 2, 1, 0, 1], "replicate"),
    layer("ZeroPad2D", LAST, [1, 0, 2, 1], "NHWC"),
    layer("UpsamplingNearest2D", IMAGES, scale_factor=2),
    layer("UpsamplingBilinear2D", IMAGES, [4, 9]),
    layer("Upsample", LAST, None, [1.5, 2], "bilinear", data_format="NHWC"),
    layer("Upsample", IMAGES, [9, 4], mode="bicubic"),
    layer("Upsample", IMAGES, [5, 8], mode="bicubic", align_corners=True),
    layer("Upsample", IMAGES, [2, 4], mode="area"),
    layer("Upsample", SIGNALS, [10], mode="linear", data_format="NCW"),
    function("upsample", lambda F, x, size: F.upsample(x, size), IMAGES, ints(2, low=3, dtype="int32"), static=False),
    layer("PixelShuffle", IMAGES, 2),
    layer("PixelShuffle", floats(2, 3, 2, 8), 2, "NHWC"),
    layer("PixelUnshuffle", IMAGES, 2),
    layer("PixelUnshuffle", floats(2, 4, 6, 3), 2, "NHWC"),
    layer("ChannelShuffle", IMAGES, 2),
    layer("Unfold", IMAGES, [2, 3], [2, 1], [1, 0], 2),
    function("one_hot", lambda F, x: F.label_smooth(F.one_hot(x, 5)), ints(2, 3, high=5)),
    function("sequence_mask", lambda F, x: F.sequence_mask(x, 6), ints(4, high=6)),
]
