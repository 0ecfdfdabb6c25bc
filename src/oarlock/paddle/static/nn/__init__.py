"""Control flow, and layers as functions."""

from oarlock.paddle.core.missing_names import offer_on_first_use
from oarlock.paddle.static.nn.control_flow import case, cond, switch_case, while_loop

_LAYERS = {
    "layers": ("bilinear_tensor_product", "embedding", "fc", "prelu"),
    "convolutions": ("conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"),
    "norms": ("batch_norm", "group_norm", "instance_norm", "layer_norm", "spectral_norm"),
}

__all__ = ["case", "cond", "switch_case", "while_loop"]
__all__ += [name for names in _LAYERS.values() for name in names]

offer_on_first_use(__name__, **_LAYERS)
