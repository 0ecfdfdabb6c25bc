"""Has LLVM turn a GPU function into PTX, which NVIDIA's driver assembles for the card at hand."""

from concurrent.futures import Executor, Future

import llvmlite.binding as llvm

from oarlock.codegen.gpu import GpuFunction
from oarlock.codegen.machine_code import start_emitting

_TRIPLE = "nvptx64-nvidia-cuda"
# The oldest with TF32 and background copies. Later cards run its PTX too.
_ARCHITECTURE, _PTX_VERSION = "sm_80", "+ptx70"


def kernel_text(name: str, function: GpuFunction, threads: int, least_blocks: int = 1) -> str:
    """A module of LLVM IR. The kernel gets few enough registers for `least_blocks` to share a multiprocessor."""
    head = f"define ptx_kernel void @{name}({', '.join(map(str, function.parameters))})"
    attributes = f'convergent nounwind "no-builtins" "nvvm.reqntid"="{threads}" "nvvm.minctasm"="{least_blocks}"'
    # As on the CPU, denormal numbers count as zero.
    attributes += ' "denormal-fp-math-f32"="preserve-sign,preserve-sign"'
    shared = "@shared = external addrspace(3) global [0 x i8], align 128"
    body = f"{head} {attributes} {{\n{function.emitter.text()}\nret void\n}}"
    return "\n".join([shared, *function.emitter.declarations, body])


def start_compiling(text: str, helpers: Executor) -> Future[bytes]:
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=_ARCHITECTURE, features=_PTX_VERSION, opt=2)
    return start_emitting(text, machine, helpers, as_object=False)
