"""Which GPU an engine runs on."""

from oarlock.engine.options import Options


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
