"""Convolution, pooling, resizing and padding."""

from tests.operators.case import case, floats

IMAGES = floats((2, 4, 9, 12), (1, 4, 16, 7))
CHANNELS_LAST = floats((2, 9, 12, 4), (1, 16, 7, 4))


@case(x=IMAGES)
def conv_padding(p, x):
    for padding in (0, [2, 1], [0, 1, 2, 3], "SAME", "VALID"):
        yield p.F.conv2d(x, p.weight(5, 4, 3, 2), stride=[2, 3], padding=padding)
    yield p.F.conv2d(x, p.weight(5, 4, 1, 1), p.weight(5), padding=2)


@case(x=IMAGES)
def conv_groups_and_dilation(p, x):
    yield p.F.conv2d(x, p.weight(6, 2, 3, 3), groups=2, padding=1)
    yield p.F.conv2d(x, p.weight(4, 1, 3, 3), groups=4, padding=2, dilation=2)
    yield p.F.conv2d(x, p.weight(8, 1, 2, 3), groups=4, stride=2, padding="SAME")
    yield p.F.conv2d(x, p.weight(3, 4, 3, 2), dilation=[2, 3], stride=2)
    yield p.F.conv2d(x, p.weight(3, 4, 3, 3), dilation=2, padding="SAME")


@case(x=IMAGES, filter=floats((3, 4, 2, 2), (3, 4, 2, 2)))
def conv_with_a_fed_filter(p, x, filter):
    return [p.F.conv2d(x, filter)]


@case(x=IMAGES)
def transposed_conv(p, x):
    conv = p.F.conv2d_transpose
    yield conv(x, p.weight(4, 3, 2, 2), p.weight(3), stride=2)
    yield conv(x, p.weight(4, 3, 3, 4), stride=[2, 3], padding=[1, 0, 2, 1])
    yield conv(x, p.weight(4, 3, 3, 3), stride=2, padding=1, output_padding=[1, 0])
    yield conv(x, p.weight(4, 3, 3, 2), groups=2, dilation=2)
    yield conv(x, p.weight(4, 1, 4, 4), groups=4, stride=2, padding=1)
    yield conv(x, p.weight(4, 2, 1, 1), stride=3)
    yield from (conv(x, p.weight(4, 2, 3, 3), stride=2, padding=padding) for padding in ("SAME", "VALID"))


@case(x=floats((2, 4, 5, 6), (1, 4, 5, 6)))
def transposed_conv_to_a_size(p, x):
    return [p.F.conv2d_transpose(x, p.weight(4, 3, 3, 3), stride=2, output_size=size) for size in ([12, 13], [11, 14])]


@case(x=IMAGES)
def max_pool(p, x):
    yield from (p.F.max_pool2d(x, [3, 2], 2, padding) for padding in (0, 1, [0, 1, 1, 0], "SAME", "VALID"))
    yield from (p.F.max_pool2d(x, 3, 2, padding, ceil_mode=True) for padding in (0, 1))


@case(x=IMAGES)
def average_pool(p, x):
    for exclusive in (True, False):
        yield from (p.F.avg_pool2d(x, 3, 2, padding, exclusive=exclusive) for padding in (1, [0, 2, 1, 0], "SAME"))
        yield from (p.F.avg_pool2d(x, 3, 2, padding, True, exclusive) for padding in (0, 1))


@case(x=floats((1, 2, 2, 1), (2, 2, 7, 5)))
def overhanging_pool_windows(p, x):
    yield p.F.max_pool2d(x, [3, 2], [3, 2])
    yield from (p.F.avg_pool2d(x, [3, 2], [3, 2], exclusive=exclusive) for exclusive in (True, False))


@case(x=floats((1, 2, 5, 3), (2, 2, 3, 5)))
def pool_windows_wholly_in_the_padding(p, x):
    yield p.F.max_pool2d(x, 2, 2, 1, ceil_mode=True)
    yield from (p.F.avg_pool2d(x, 2, 2, 1, True, exclusive) for exclusive in (True, False))


@case(x=IMAGES)
def adaptive_pool(p, x):
    return [p.F.adaptive_avg_pool2d(x, size) for size in (1, [3, 4], [1, 5], [11, 13])]


@case(x=floats((2, 4, 9, 12), (1, 4, 9, 12)))
def adaptive_pool_of_a_fixed_size(p, x):
    return [p.F.adaptive_avg_pool2d(x, size) for size in ([3, 4], [None, 5], [9, 12])]


@case(x=IMAGES)
def nearest_resize(p, x):
    yield from (p.F.interpolate(x, scale_factor=factor) for factor in (2, 3, 0.5, 1.5, [0.7, 2.3]))
    yield from (p.F.interpolate(x, size) for size in ([5, 20], [1, 1]))


@case(x=IMAGES)
def bilinear_resize(p, x):
    for options in ({}, {"align_mode": 1}, {"align_corners": True}):
        yield from (p.F.interpolate(x, None, factor, "bilinear", **options) for factor in (2, [0.7, 1.5]))
        yield from (p.F.interpolate(x, size, None, "bilinear", **options) for size in ([5, 20], [1, 1]))


@case(x=floats((1, 1, 10, 20), (1, 1, 30, 50), (1, 1, 3, 9)), only="pir")
def resize_where_the_scaled_size_is_nearly_whole(p, x):
    """With a legacy file's float32 scale, Paddle 2.6 takes 10 times 0.7 as 7, but Paddle 3.3 as 6."""
    return [p.F.interpolate(x, scale_factor=factor) for factor in (0.7, 0.9, 1.1, 1 / 3, 0.35)]


@case(x=floats((1, 1, 3, 2), (1, 1, 2, 3)))
def resize_to_one_pixel_or_the_same_size(p, x):
    for mode in ("nearest", "bilinear"):
        yield from (p.F.interpolate(x, None, factor, mode) for factor in (0.5, 1.2, [1.2, 2]))


@case(x=IMAGES, like=floats((1, 1, 13, 5), (1, 1, 4, 21)))
def resize_by_tensors(p, x, like):
    size = p.cast(p.shape(like), "int32")
    for mode in ("nearest", "bilinear"):
        yield from (p.F.interpolate(x, asked, mode=mode) for asked in (size[2:], [size[2], 6]))
        yield p.F.interpolate(x, scale_factor=p.full([1], 1.5), mode=mode)


@case(x=CHANNELS_LAST)
def channels_last(p, x):
    layout = {"data_format": "NHWC"}
    yield p.F.conv2d(x, p.weight(5, 4, 3, 2), p.weight(5), padding=[0, 1, 2, 1], **layout)
    yield p.F.conv2d(x, p.weight(4, 1, 3, 3), groups=4, stride=2, padding="SAME", **layout)
    yield p.F.conv2d_transpose(x, p.weight(4, 3, 3, 2), stride=2, **layout)
    yield from (p.F.max_pool2d(x, 3, 2, 1, **layout), p.F.avg_pool2d(x, 3, 2, 1, **layout))
    yield from (p.F.adaptive_avg_pool2d(x, size, **layout) for size in (1, [2, 3]))
    yield from (p.F.interpolate(x, None, [2, 1.5], mode, **layout) for mode in ("nearest", "bilinear"))
    yield from (p.F.prelu(x, p.weight(4), **layout), p.F.pad(x, [1, 2, 3, 0], "reflect", **layout))


@case(x=IMAGES)
def padding(p, x):
    yield from (p.F.pad(x, [1, 2, 3, 0], mode, 1.5) for mode in ("constant", "reflect", "replicate", "circular"))
    yield from (p.F.pad(x, [0, 1, 2, 0, 0, 0, 1, 3], value=-2.0), p.F.pad(x, [20, 0, 0, 17], "circular"))
    yield from (p.F.pad(x, p.ints(1, 0, 2, 1)), p.F.pad(x, [-1, 2, 1, -2]))
    yield p.F.pad(x, [1, 1, 0, 0], value=float("-inf"))


@case(x=floats((1, 2, 5, 6), (2, 2, 8, 3)), only="pir")
def sizes_computed_from_the_input(p, x):
    size = p.shape(x)
    yield p.F.conv2d_transpose(x, p.weight(2, 3, 3, 3), stride=2, padding=1, output_size=[size[2] * 2, size[3] * 2])
    yield p.F.pad(x, p.cast(size, "int32"))
