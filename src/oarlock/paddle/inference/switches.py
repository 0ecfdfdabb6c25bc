"""The part of `Config` that does not bear on how Oarlock runs a model, and the requests that it refuses."""

from collections.abc import Callable
from typing import Any

from oarlock.errors import UnsupportedError
from oarlock.paddle.inference.enums import PrecisionType


def _no_effect(self: object, *arguments: Any, **options: Any) -> None:
    """It only steers Paddle's internals, and has no effect."""


def _sets(field: str, usual: bool = True) -> Callable[..., None]:
    def switch(self: object, x: bool = usual, *arguments: Any, **options: Any) -> None:
        """It has no effect, but its getter reports it."""
        setattr(self, field, bool(x))

    return switch


def _gets(field: str, default: bool) -> Callable[..., bool]:
    return lambda self: getattr(self, field, default)


def _always(answer: Any) -> Callable[..., Any]:
    return lambda self: answer


def refusal(message: str) -> Callable[..., Any]:
    def refuse(*arguments: Any, **options: Any) -> None:
        raise UnsupportedError(message)

    return refuse


ask_for_device = refusal("Oarlock runs models on the CPU and on TensorRT only; turn the accelerator option off")
ask_for_precision = refusal(
    "On the CPU, a Config has bfloat16 through enable_mkldnn_bfloat16, and int8 for a model that is quantised already "
    "(see `oarlock quantize`); turn the client's precision option off"
)


class PassBuilder:
    """Oarlock runs none of Paddle's passes, so the list stays empty."""

    append_pass = insert_pass = delete_pass = set_passes = append_analysis_pass = turn_on_debug = _no_effect
    debug_string = _always("")

    def all_passes(self) -> list[str]:
        return []

    analysis_passes = all_passes


class Switches:
    # oneDNN stands for the fastest CPU path, which is generated code.
    enable_mkldnn = enable_onednn = _sets("_onednn")
    disable_mkldnn = disable_onednn = _sets("_onednn", False)
    mkldnn_enabled = onednn_enabled = _gets("_onednn", True)
    switch_ir_optim, ir_optim = _sets("_ir_optim"), _gets("_ir_optim", True)
    enable_new_ir, new_ir_enabled = _sets("_new_ir"), _gets("_new_ir", False)
    disable_glog_info, glog_info_disabled = _sets("_quiet"), _gets("_quiet", False)
    switch_specify_input_names, specify_input_name = _sets("_input_names"), _gets("_input_names", False)

    enable_memory_optim = switch_use_feed_fetch_ops = enable_new_executor = enable_profile = _no_effect
    delete_pass = enable_custom_passes = set_optimization_level = switch_ir_debug = enable_cinn = _no_effect
    enable_save_optim_model = use_optimized_model = _no_effect
    set_mkldnn_cache_capacity = set_mkldnn_op = disable_mkldnn_fc_passes = _no_effect
    set_onednn_cache_capacity = set_onednn_op = disable_onednn_fc_passes = _no_effect
    enable_onnxruntime = disable_onnxruntime = enable_ort_optimization = _no_effect

    # These tune a device or a precision that has to be asked for first.
    enable_low_precision_io = exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = _no_effect
    exp_enable_use_cutlass = exp_sparse_conv_using_buffer = _no_effect
    enable_tensorrt_memory_optim = enable_tensorrt_inspector = enable_tensorrt_varseqlen = _no_effect
    enable_tensorrt_explicit_quantization = exp_disable_tensorrt_dynamic_shape_ops = _no_effect

    enable_tensorrt_dla = enable_custom_device = ask_for_device
    enable_xpu = set_xpu_config = set_xpu_device_id = xpu_config = ask_for_device
    enable_ipu = set_ipu_config = set_ipu_custom_info = load_ipu_config = ask_for_device
    enable_opencl = enable_dlnne = nnadapter = ask_for_device
    enable_quantizer = quantizer_config = ask_for_precision

    use_xpu = use_opencl = use_feed_fetch_ops_enabled = _always(False)
    onnxruntime_enabled = openvino_engine_enabled = lite_engine_enabled = _always(False)
    tensorrt_dla_enabled = _always(False)
    tensorrt_inspector_enabled = tensorrt_varseqlen_enabled = tensorrt_explicit_quantization_enabled = _always(False)
    xpu_device_id = _always(0)
    fraction_of_gpu_memory_for_pool = _always(0.0)

    def enable_openvino_engine(self, inference_precision: PrecisionType = PrecisionType.Float32) -> None:
        """Another engine for the CPU, so only the precision matters."""
        if inference_precision != PrecisionType.Float32:
            ask_for_precision()

    def enable_lite_engine(
        self, precision_mode: PrecisionType = PrecisionType.Float32, *arguments: Any, **options: Any
    ) -> None:
        self.enable_openvino_engine(precision_mode)

    def pass_builder(self) -> PassBuilder:
        return PassBuilder()
