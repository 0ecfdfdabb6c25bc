"""Has LLVM turn a GPU function into PTX, which NVIDIA's driver assembles for the card at hand."""

import llvmlite.binding as llvm

from oarlock.codegen.gpu import GpuFunction

_TRIPLE = "nvptx64-nvidia-cuda"
# The oldest with TF32 and background copies. Later cards run its PTX too.
_ARCHITECTURE, _PTX_VERSION = "sm_80", "+ptx70"

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()


def kernel_text(name: str, function: GpuFunction, threads: int, least_blocks: int = 1) -> str:
    """A module of LLVM IR. The kernel gets few enough registers for `least_blocks` to share a multiprocessor."""
    head = f"define ptx_kernel void @{name}({', '.join(map(str, function.parameters))})"
    attributes = f'convergent nounwind "no-builtins" "nvvm.reqntid"="{threads}" "nvvm.minctasm"="{least_blocks}"'
    shared = "@shared = external addrspace(3) global [0 x i8], align 128"
    body = f"{head} {attributes} {{\n{function.emitter.text()}\nret void\n}}"
    return "\n".join([shared, *function.emitter.declarations, body])


def to_ptx(text: str) -> str:
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=_ARCHITECTURE, features=_PTX_VERSION, opt=2)
    with machine, llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
        module.verify()
        # The assembler optimises PTX once more, so little is needed here.
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        with passes, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()) as builder:
            passes.run(module, builder)
        assembly: str = machine.emit_assembly(module)
    return assembly
