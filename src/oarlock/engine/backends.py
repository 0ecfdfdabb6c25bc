"""The back ends that a compilation draws on, in order of preference."""

from collections.abc import Collection

from oarlock.backends.interface import Backend
from oarlock.backends.reference import ReferenceBackend
from oarlock.engine.marking import EngineMarker, PlainMarker
from oarlock.engine.options import Options
from oarlock.engine.placement import device_of
from oarlock.errors import InputError, UnsupportedError
from oarlock.ir import Graph


def require_profiles(program: Graph, options: Options) -> None:
    """TensorRT builds for bounded sizes only. Without this, a whole model would quietly stay on the CPU."""
    if options.backend != "tensorrt":
        return
    for value in (value for value in program.inputs if value.name not in dict(options.shapes)):
        axes = [axis for axis, size in enumerate(value.shape) if not isinstance(size, int) or size < 0]
        if axes and program.is_used(value):
            raise InputError(
                f"TensorRT needs a profile for input {value.name!r}, whose axes {axes} have no fixed size: "
                "give its min, opt and max shapes"
            )


def markers_for(options: Options) -> list[PlainMarker]:
    """The user's limits bind only the back end that was asked for. Those behind it take what they can."""
    if options.target is None:
        return [PlainMarker(ReferenceBackend())]
    from oarlock.backends.cpu.backend import CpuBackend  # Only now is llvmlite needed.

    engines: list[Backend]
    device = device_of(options) or 0
    if options.backend == "tensorrt":
        from oarlock.backends.tensorrt.library import find_library

        find_library()  # Before onnx is imported, since the extra that this names brings both.
        from oarlock.backends.tensorrt.backend import TensorRTBackend

        tensorrt = TensorRTBackend(options.precision, options.float_ops, options.tensorrt)
        engines = [tensorrt, *_beside_tensorrt(device), CpuBackend(options.target)]
    elif options.backend == "cuda":
        engines = [_cuda_backend(device, options.precision, options.float_ops), CpuBackend(options.target)]
    elif options.backend == "onednn":
        from oarlock.backends.onednn.backend import OneDnnBackend

        cpu = CpuBackend(options.target)
        engines = [OneDnnBackend(options.precision, options.float_ops, cpu), cpu]
    else:
        engines = [CpuBackend(options.target, options.precision, options.float_ops)]
    first = EngineMarker(engines[0], options.disabled_ops, options.min_subgraph_size)
    return [first, *map(EngineMarker, engines[1:]), PlainMarker(ReferenceBackend())]


def _beside_tensorrt(device: int) -> list[Backend]:
    """What TensorRT refuses stays on its GPU, in float32, if there is one that can run Oarlock's kernels."""
    from oarlock.backends.cuda.driver import open_gpu_for_kernels

    try:
        open_gpu_for_kernels(device)
    except UnsupportedError:
        return []
    return [_cuda_backend(device, "fp32", ())]


def _cuda_backend(device: int, precision: str, float_ops: Collection[str]) -> Backend:
    from oarlock.backends.cuda.backend import CudaBackend

    return CudaBackend(precision, float_ops, device)
