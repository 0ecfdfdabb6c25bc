"""Convolution and pooling in three dimensions."""

from tests.paddle.sample import floats
from tests.paddle.samples.nn_layers import function, layer

VOLUMES, LAST = floats(2, 2, 4, 3, 4), floats(2, 3, 4, 3, 2)

SAMPLES = [
    layer("Upsample", VOLUMES, [3, 5, 2], None, "trilinear", True, data_format="NCDHW"),
    function(
        "interpolate_volumes",
        lambda F, x: [
            F.interpolate(x, scale_factor=[2, 1.5, 0.5], mode=mode, data_format="NDHWC")
            for mode in ("nearest", "trilinear")
        ],
        LAST,
    ),
    layer("Conv3D", VOLUMES, 2, 4, 2, 2, [1, 0, 0, 1, 1, 1], groups=2),
    layer("Conv3D", LAST, 2, 1, 2, padding="SAME", data_format="NDHWC"),
    layer("Conv3DTranspose", VOLUMES, 2, 2, (3, 2, 1), 2, [1, 0, 0], 1, groups=2),
    function(
        "conv3d",
        lambda F, x, w: [F.conv3d(x, w), F.conv3d_transpose(x, w, stride=2, output_size=[9, 5, 8])],
        VOLUMES,
        floats(2, 2, 2, 1, 2),
    ),
    layer("MaxPool3D", LAST, 2, ceil_mode=True, data_format="NDHWC"),
    layer("MaxPool3D", VOLUMES, 3, 2, 1, True),
    layer("AvgPool3D", VOLUMES, 3, 2, 1, exclusive=False, divisor_override=4),
    layer("AdaptiveAvgPool3D", VOLUMES, (3, None, 2)),
    layer("AdaptiveMaxPool3D", VOLUMES, 2, True),
]
