"""Which CPU and GPU an engine runs on."""

from dataclasses import replace

from oarlock.codegen.targets import host_targets, select_target, with_avx_vnni
from oarlock.engine.options import Options


def fit_to_host(options: Options) -> Options:
    """Options from another machine keep their target if this CPU can run it, and otherwise get its best."""
    wanted = options.target
    if wanted is None or any(
        target.name == wanted.name and set(wanted.extensions) <= set(target.extensions)
        for target in map(with_avx_vnni, host_targets())
    ):
        return options
    return replace(options, target=select_target(None))


def device_of(options: Options) -> int | None:
    """The GPU's ordinal, or None for a back end that needs none."""
    if options.backend not in ("cuda", "tensorrt"):
        return None
    return options.tensorrt.device if options.tensorrt else options.device


def require_gpu(options: Options) -> None:
    """Compiling needs no GPU, so without this only the first run would fail. TensorRT's plans are built anywhere."""
    if options.backend == "cuda":
        from oarlock.backends.cuda.driver import open_gpu_for_kernels

        open_gpu_for_kernels(device_of(options) or 0)
