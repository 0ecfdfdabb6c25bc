"""The legacy names of the operators on volumes, of the pools with positions, and of rarer layers."""

from oarlock.formats.legacy.translation import Translation

_PLAIN = ("channel_shuffle", "gumbel_softmax", "lrn", "maxout", "pixel_unshuffle", "temporal_shift")
_POOL = "X:x ksize:kernel_size"
_UNPOOL = "X:x Indices:indices"

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name) for name in _PLAIN},
    **{name: Translation(name, "Input:x Filter:filter", ("Output",)) for name in ("conv3d", "conv3d_transpose")},
    **{name: Translation(name, _POOL, ("Out", "Mask")) for name in ("max_pool2d_with_index", "max_pool3d_with_index")},
    "affine_channel": Translation("affine_channel", "X:x Scale:scale Bias:bias"),
    "bilinear_tensor_product": Translation("bilinear", "X:x Y:y Weight:weight Bias:bias"),
    "fold": Translation("fold", results=("Y",)),
    "mish": Translation("mish", "X:x threshold:lambda_"),
    "pool3d": Translation("pool3d", _POOL),
    "rrelu": Translation("rrelu", defaults={"is_test": True}),
    "spectral_norm": Translation("spectral_norm", "Weight:weight U:u V:v"),
    "unpool": Translation("unpool", _UNPOOL + " paddings:padding", fixed={"unpooling_type": "max"}),
    "unpool3d": Translation("unpool3d", _UNPOOL, fixed={"unpooling_type": "max"}),
}
