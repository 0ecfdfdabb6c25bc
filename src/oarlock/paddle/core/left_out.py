"""Why Oarlock lacks a public name of Paddle's. The first pattern that fits what follows `paddle.` gives the reason."""

from fnmatch import fnmatchcase

_PATTERNS = {
    "tensors are dense": "sparse sparse.* nn.functional.sparse_attention incubate.asp",
    "it runs in one process, without parameter servers": """
        distributed.* incubate.distributed static.nn.sparse_embedding static.ctr_metric_bundle
    """,
    "typed constructors are in `paddle` itself, as paddle.FloatTensor is": "cuda.*Tensor device.*Tensor",
    "use paddle.seed, paddle.get_rng_state and paddle.set_rng_state": """
        Generator random compat.seed *et_cuda_rng_state *.?et_rng_state *.manual_seed*
    """,
    "tensors live on the CPU, and there is no other device to choose or manage": """
        cuda.* device.* *Place static.*_places static.Ipu* static.*ipu_shard* incubate.xpu inference.XpuConfig
        version.cuda_archs version.hip version.nccl version.tensorrt version.xpu*
    """,
    "Paddle runs it only on a GPU": """
        nn.attention nn.functional.flash* nn.functional.moe_* nn.functional.margin_cross_entropy
    """,
    "it is one of Paddle's fused kernels; use the plain layers, which the compiler fuses": "incubate.nn.*",
    "it belongs to Paddle's own compiler and kernels": """
        api_tracer cost_model check_shape incubate.cc incubate.autotune incubate.inference sysconfig
        utils.cpp_extension inference._get_phi_kernel_name
    """,
    "tensors cannot have this dtype": "float8_* uint16 uint32 uint64 pstring raw",
    "quantise the saved model with oarlock.quantize": "quantization nn.quant",
    "load the model with a `precision` instead": "inference.convert_to_mixed_precision",
    "it downloads nothing; read the files with a Dataset of your own": """
        audio.datasets dataset vision.datasets.Flowers vision.datasets.VOC2012
        text.Conll05st text.Imdb text.Imikolov text.Movielens text.UCIHousing text.WMT1?
    """,
    "read and write sound with a library such as soundfile": "audio.backends audio.info audio.load audio.save",
    "use paddle.vision.image_load": "vision.ops.decode_jpeg vision.ops.read_file",
    "tensors have no LoD; pad the sequences, and pass their lengths": "static.nn.sequence_* static.nn.row_conv",
    "a compiled program cannot call Python": "static.py_func static.nn.py_func static.nn.static_pylayer",
    "use paddle.static.save_inference_model and load_inference_model": """
        static.*serialize_* static.normalize_program static.save_to_file static.load_from_file
    """,
    "use paddle.nn.utils.weight_norm": "static.WeightNormParamAttr",
    "use paddle.vision.ops.DeformConv2D": "static.nn.deform_conv2d",
    "use paddle.grad, or jacobian, hessian and PyLayer of paddle.autograd": "incubate.autograd autograd.Function",
    "use paddle.static.gradients": "autograd.ir_backward.calc_gradient*",
    "use paddle.optimizer.LBFGS": "incubate.optimizer.functional",
    "use paddle.geometric.sample_neighbors and reindex_graph": "incubate.graph_* geometric.weighted_sample_neighbors",
    "use Paddle's own form of these, in `paddle` and `paddle.nn`": "compat.nn functional",
    "use paddle.utils.unique_name.guard": "utils.unique_name.switch",
    "Python's cProfile works on Oarlock's operators": "profiler.*",
    "test tensors with paddle.isfinite": "amp.debugging",
    "what a gradient saves cannot be intercepted": "autograd.saved_tensors_hooks",
    "it does not stand in for PyTorch": "enable_compat disable_compat",
    "use paddle.LazyGuard": "nn.initializer.lazy_init",
    "use cross_entropy or hsigmoid_loss of paddle.nn.functional": "static.nn.nce",
    "Paddle 3 has removed it too": "fluid",
}


def reason_for(name: str) -> str | None:
    for reason, patterns in _PATTERNS.items():
        if any(fnmatchcase(name, f"paddle.{pattern}") for pattern in patterns.split()):
            return reason
    return None
