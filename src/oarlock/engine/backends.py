"""The back ends that a compilation draws on, in order of preference."""

from oarlock.backends.interface import Backend
from oarlock.backends.reference import ReferenceBackend
from oarlock.engine.marking import EngineMarker, PlainMarker
from oarlock.engine.options import Options


def markers_for(options: Options) -> list[PlainMarker]:
    """The user's limits bind only the back end that was asked for. Those behind it take what they can."""
    if options.target is None:
        return [PlainMarker(ReferenceBackend())]
    from oarlock.backends.cpu.backend import CpuBackend  # Only now is llvmlite needed.

    engines: list[Backend]
    if options.backend == "tensorrt":
        from oarlock.backends.tensorrt import TensorRTBackend

        engines = [TensorRTBackend(options.precision, options.float_ops), CpuBackend(options.target)]
    else:
        engines = [CpuBackend(options.target, options.precision, options.float_ops)]
    first = EngineMarker(engines[0], options.disabled_ops, options.min_subgraph_size)
    return [first, *map(EngineMarker, engines[1:]), PlainMarker(ReferenceBackend())]
