"""The legacy names of everyday layers and of matrix products."""

from oarlock.formats.legacy.table.onednn import FC_ON_BYTES, FUSED_CONV, MUL_ON_BYTES
from oarlock.formats.legacy.translation import Arguments, Translation


def _for_inference(arguments: Arguments) -> None:
    """Paddle Inference switches every legacy operator to its test mode."""
    arguments["is_test"] = True


_PAIR = "X:x Y:y"
_CONV = "Input:x Filter:filter"
_NORM = "X:x Scale:scale Bias:bias"
_BATCH_NORM = _NORM + " Mean:mean Variance:variance MomentumTensor:momentum data_layout:data_format"

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name, _CONV, ("Output",), on_bytes=FUSED_CONV) for name in ("conv2d", "depthwise_conv2d")},
    **{name: Translation(name, _CONV, ("Output",)) for name in ("conv2d_transpose", "depthwise_conv2d_transpose")},
    **{
        name: Translation("batch_norm", _BATCH_NORM, ("Y",), adjust=_for_inference)
        for name in ("batch_norm", "sync_batch_norm")
    },
    **{name: Translation(name, _NORM, ("Y",)) for name in ("layer_norm", "instance_norm")},
    **{name: Translation(name, _PAIR) for name in ("bmm", "dot", "kron")},
    "addmm": Translation("addmm", _PAIR + " Input:input Beta:beta Alpha:alpha"),
    "cross": Translation("cross", _PAIR + " dim:axis"),
    "dropout": Translation(
        "dropout",
        "X:x Seed:seed_tensor dropout_prob:probability dropout_implementation:mode",
        defaults={"seed_tensor": None, "probability": 0.5},
        adjust=_for_inference,
    ),
    "einsum": Translation("einsum", "Operands*:x"),
    "fc": Translation("fc", "Input:input W:w Bias:bias", on_bytes=FC_ON_BYTES),
    "group_norm": Translation("group_norm", _NORM + " data_layout:data_format", ("Y",)),
    "label_smooth": Translation("label_smooth", "X:label PriorDist:prior_dist"),
    "log_softmax": Translation("log_softmax"),
    "matmul": Translation(
        "legacy_matmul", _PAIR + " transpose_X:transpose_x transpose_Y:transpose_y", fixed={"head_number": 1}
    ),
    "matmul_v2": Translation("matmul", _PAIR + " trans_x:transpose_x trans_y:transpose_y"),
    "mul": Translation("matmul_with_flatten", _PAIR, on_bytes=MUL_ON_BYTES),
    "mv": Translation("mv", "X:x Vec:vec"),
    "norm": Translation("norm"),
    "pool2d": Translation("pool2d", "X:x ksize:kernel_size"),
    "softmax": Translation("softmax", ignored=("data_format",)),
    "softmax_with_cross_entropy": Translation(
        "cross_entropy_with_softmax", "Logits:input Label:label", ("Softmax", "Loss")
    ),
}
