"""The general kernel: elementwise work, gathers and copies, over any chain of views."""

from collections.abc import Iterator

from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.generated.fused import Fused
from oarlock.backends.generated.kernel import Lanes
from oarlock.backends.generated.views import counter
from oarlock.ir.shapes import unflatten_index

_THREADS = 256


def emit_elementwise(job: Job) -> Iterator[Kernel]:
    result = job.group.root.output
    kernel = Kernel(job, f"{result.dtype}_elementwise", _THREADS)
    element, width = counter("element", result.type.count), job.widest(result.type.count, result)
    fused = Fused(kernel, unflatten_index(element.size, result.shape))
    for (vector,) in kernel.tasks(result.type.count // width):
        fused.write(Lanes({element: vector * width}, element, width))
    yield kernel
