"""The switches of mixed precision."""

from oarlock.paddle.core.refusals import needs_gpu

_keep_layer_norm_scale_bias_to_fp32 = needs_gpu("_keep_layer_norm_scale_bias_to_fp32")
