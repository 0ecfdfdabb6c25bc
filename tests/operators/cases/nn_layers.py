"""Volumes, pools beyond the everyday ones, and rarer layers."""

import numpy as np

from tests.operators.case import case, floats

IMAGES = floats((2, 4, 9, 12), (1, 4, 16, 7))
FIXED_IMAGES = floats((2, 4, 6, 8), (4, 4, 6, 8))
VOLUMES = floats((2, 4, 5, 6, 7), (1, 4, 8, 5, 4), low=-1, high=1)
LAST_VOLUMES = floats((2, 5, 6, 7, 4), (1, 8, 5, 4, 4), low=-1, high=1)


@case(x=VOLUMES, last=LAST_VOLUMES)
def conv3d(p, x, last):
    yield p.F.conv3d(x, p.weight(6, 2, 2, 3, 2), stride=[2, 1, 2], padding=[0, 2, 1, 0, 0, 1], dilation=2, groups=2)
    yield p.F.conv3d(last, p.weight(3, 4, 2, 2, 3), stride=2, padding="SAME", data_format="NDHWC")


@case(x=VOLUMES, last=LAST_VOLUMES)
def conv3d_transpose(p, x, last):
    conv = p.F.conv3d_transpose
    yield conv(x, p.weight(4, 3, 3, 2, 2), stride=[3, 1, 2], padding=[1, 2, 0, 0, 1, 0], dilation=[2, 1, 1], groups=2)
    yield conv(last, p.weight(4, 2, 1, 2, 2), stride=2, output_padding=[1, 0, 1], data_format="NDHWC")


@case(x=VOLUMES, last=LAST_VOLUMES)
def pool3d(p, x, last):
    yield p.F.max_pool3d(x, [3, 2, 2], 2, "SAME")
    yield p.F.avg_pool3d(last, 3, 2, 1, ceil_mode=True, exclusive=False, data_format="NDHWC")
    yield p.F.avg_pool3d(x, [3, 2, 3], [2, 1, 1], [1, 0, 1])
    yield p.F.adaptive_avg_pool3d(x, [3, 1, 2])


@case(x=[np.rint(x * 2) for x in VOLUMES])
def positions_of_tied_maxima(p, x):
    yield from p.F.max_pool3d(x, [3, 2, 2], 2, [1, 0, 1], return_mask=True)
    yield from p.F.adaptive_max_pool3d(x, [3, 2, 2], return_mask=True)
    yield from p.F.max_pool2d(x[:, :, 0], 3, 2, 1, return_mask=True)


@case(x=IMAGES, only="pir")
def positions_of_windows_beyond_the_image(p, x):
    return p.F.max_pool2d(x, 2, 3, 1, return_mask=True, ceil_mode=True)


@case(x=FIXED_IMAGES, volumes=floats((2, 2, 4, 5, 4), (1, 2, 4, 5, 4)))
def unpooling(p, x, volumes):
    yield p.F.max_unpool2d(*p.F.max_pool2d(x, 3, 2, 1, return_mask=True), 3, 2, 1, output_size=[6, 8])
    yield p.F.max_unpool3d(*p.F.max_pool3d(volumes, 2, return_mask=True), 2, output_size=[4, 5, 4])


@case(x=IMAGES, size=[np.int64([3, 5]), np.int64([7, 2])], only="pir")
def pools_with_computed_sizes(p, x, size):
    def pool(window, kind, strides=(1, 1), paddings=(0, 0), exclusive=True, adaptive=False):
        return p._C_ops.pool2d(
            x, window, strides, paddings, False, exclusive, "NCHW", kind, False, adaptive, "EXPLICIT"
        )

    extents = p.shape(x)[2:]
    yield from (pool(extents, "avg"), pool(extents // 2, "max", (2, 3), (1, 0)))
    yield from (pool(extents // 3 + 1, "avg", (2, 2), (1, 1), exclusive) for exclusive in (True, False))
    yield from (pool(window, "avg", adaptive=True) for window in (extents // 2, size))


@case(x=floats((2, 4, 9, 12), (1, 4, 16, 7), low=0.1), only="pir")
def lp_pool(p, x):
    return p.F.lp_pool2d(x, 3, [3, 2], 2, 1, ceil_mode=True), p.F.lp_pool2d(x, float("inf"), 2)


@case(x=IMAGES, volumes=VOLUMES, only="pir")
def fractional_pools(p, x, volumes):
    yield from p.F.fractional_max_pool2d(x, [4, 5], random_u=0.7, return_mask=True)
    yield from p.F.fractional_max_pool3d(volumes, [3, 2, 3], 2, random_u=0.2, return_mask=True)


@case(x=FIXED_IMAGES)
def regrouped_channels(p, x):
    for data_format in ("NCHW", "NHWC"):
        yield p.F.pixel_unshuffle(x, 2, data_format)
        yield p.F.channel_shuffle(x, 2, data_format)
        yield p.F.temporal_shift(x, 2, 0.3, data_format=data_format)
    yield from (p.F.maxout(x, 2), p.F.maxout(x, 4, axis=-1))


@case(x=floats((2, 12, 12), (2, 12, 12)))
def fold(p, x):
    yield p.F.fold(x, [4, 6], [2, 3])
    yield p.F.fold(x, [7, 8], [3, 2], strides=[2, 3], paddings=[1, 2, 1, 2], dilations=[2, 1])


@case(x=floats((2, 5), (3, 5), low=-30, high=30), y=floats((2, 4), (3, 4)))
def rare_layers(p, x, y):
    yield from (p.F.mish(x), p.F.rrelu(x, 0.1, 0.4, training=False))
    yield from (p.F.bilinear(x / 30, y, p.weight(3, 5, 4), bias) for bias in (None, p.weight(1, 3)))


@case(x=floats((3, 4, 2), (3, 4, 2)))
def spectral_norm(p, x):
    return [p.nn.SpectralNorm([3, 4, 2], dim, power_iters)(x) for dim, power_iters in ((0, 1), (1, 3))]


@case(x=FIXED_IMAGES, only="legacy")
def old_channel_operators(p, x):
    yield p.legacy("lrn", {"X": x}, "Out MidOut")
    yield p.legacy("lrn", {"X": x}, "Out MidOut", n=3, k=1.0, alpha=0.1, beta=0.5, data_format="NHWC")
    yield p.legacy("affine_channel", {"X": x, "Scale": p.weight(4), "Bias": p.weight(4)}, data_layout="NCHW")
    yield p.legacy("affine_channel", {"X": x, "Scale": p.weight(8), "Bias": p.weight(8)})


@case(x=FIXED_IMAGES, only="pir")
def channel_operators(p, x):
    return [p._C_ops.affine_channel(x, p.weight(8), p.weight(8), "NHWC")]
