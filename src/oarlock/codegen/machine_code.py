"""Has LLVM turn a module into a position-independent ELF object."""

import llvmlite.binding as llvm

from oarlock.codegen.module import Module

_TRIPLE = "x86_64-unknown-linux-gnu"

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()


def compile_object(module: Module) -> bytes:
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(
        cpu=module.target.llvm_cpu, opt=2, reloc="pic", codemodel="small"
    )
    with machine, llvm.create_context() as context, llvm.parse_assembly(module.text(), context) as parsed:
        parsed.triple, parsed.data_layout = _TRIPLE, str(machine.target_data)
        parsed.verify()
        # Kernels are already vector code. All they need is their variables moved from the stack to registers.
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        return bytes(machine.emit_object(parsed))
