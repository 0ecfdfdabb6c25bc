"""Which nodes the CUDA back end takes, and the path from a segment to PTX. None of it needs a GPU."""

from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass

from oarlock.backends.cuda.assembly import assemble
from oarlock.backends.cuda.executable import CudaSegment
from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.cuda.kernels import ANCHORS, emit_kernels
from oarlock.backends.cuda.precisions import choose_halves, precision_of
from oarlock.backends.cuda.prepare import prepare
from oarlock.backends.cuda.program import COUNT_LIMIT, Code
from oarlock.backends.generated.fusion import fuse
from oarlock.backends.generated.refusals import kernel_refusal
from oarlock.backends.generated.storage import Storage
from oarlock.backends.interface import Progress
from oarlock.codegen.helpers import Helpers
from oarlock.codegen.ptx import kernel_text, start_compiling
from oarlock.ir import Graph, Node
from oarlock.ir.sizes import bounds

_MOST_HELPERS = 8


@dataclass
class CudaBackend:
    precision: str = "fp32"
    # Paddle's operators whose operands and results stay in float32 under any precision.
    float_ops: Collection[str] = ()
    device: int = 0
    name: str = "cuda"

    def refusal(self, node: Node) -> str | None:
        if any(bounds(value.type.count)[0] >= COUNT_LIMIT for value in (*node.inputs, node.output)):
            return f"a tensor has {COUNT_LIMIT:,} elements or more"
        return kernel_refusal(node)

    def compile(self, segment: Graph, progress: Progress) -> CudaSegment:
        prepare(segment)
        groups = fuse(segment, ANCHORS)
        precisions = [precision_of(group, self.precision, self.float_ops) for group in groups]
        storage = Storage(segment, groups, choose_halves(groups, precisions) if self.precision == "fp16" else ())
        choices: list[list[Kernel]] = []
        by_text: dict[str, Future[bytes]] = {}
        ptx: dict[Kernel, Future[bytes]] = {}
        with Helpers(_MOST_HELPERS) as helpers:
            for group, precision in zip(groups, precisions, strict=True):
                progress(f"compiling kernel {len(choices) + 1} of {len(groups)} to PTX")
                choices.append(list(emit_kernels(Job(storage, group, precision))))
                for kernel in choices[-1]:
                    kernel.store_scalars()
                    text = kernel_text(kernel.symbol, kernel.f, kernel.threads, kernel.least_blocks)
                    ptx[kernel] = by_text[text] = by_text.get(text) or start_compiling(text, helpers)

        def code_of(kernel: Kernel) -> Code:
            return Code(kernel.symbol, ptx[kernel].result().decode(), kernel.threads, kernel.shared_bytes)

        steps = [
            group.describe(self.name, kernels[0].name, kernels[0].flops)
            for group, kernels in zip(groups, choices, strict=True)
        ]
        return CudaSegment(assemble(segment, storage, choices, code_of), steps, self.device)
