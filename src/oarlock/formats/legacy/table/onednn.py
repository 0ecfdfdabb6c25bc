"""The legacy names of the operators in programs that Paddle has fused or quantised for oneDNN."""

from oarlock.formats.legacy.translation import Translation

_SCALED = "Input:x Scale:scale Shift:shift"
_SCALES = " Scale_in:scale_in Scale_weights:scale_weights Scale_out:scale_out"
_CONV = "Input:x Filter:filter Bias:bias"
_ACTIVATION = ("fuse_alpha", "fuse_beta")

# The bias's slot tells what `fuse_bias` does.
FUSED_CONV = Translation(
    "legacy_fused_conv2d",
    _CONV + _SCALES + " ResidualData:residual Scale_in_eltwise:scale_residual",
    ("Output",),
    ignored=("fuse_bias",),
    heeded=(*_ACTIVATION, "force_fp32_output", "Scale_in", "Scale_weights", "Scale_in_eltwise", "Scale_out"),
)
FC_ON_BYTES = Translation("legacy_fc_on_bytes", "Input:input W:w Bias:bias" + _SCALES, fixed={"padding_weights": False})
MUL_ON_BYTES = Translation("legacy_mul_on_bytes", "X:x Y:y")

TRANSLATIONS: dict[str, Translation] = {
    "conv2d_transpose_bias": Translation(
        "legacy_fused_conv2d_transpose", _CONV, ("Output",), ignored=("fuse_bias",), heeded=_ACTIVATION
    ),
    "dequantize": Translation("legacy_from_onednn", _SCALED, ("Output",)),
    "fused_conv2d": FUSED_CONV,
    # The format only advises oneDNN on its layout in memory.
    "quantize": Translation("legacy_to_onednn", _SCALED, ("Output",), ignored=("output_format",)),
}
