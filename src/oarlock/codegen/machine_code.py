"""Has LLVM turn modules into position-independent ELF objects, several at once."""

import ctypes
import hashlib
from concurrent.futures import Executor, Future

import llvmlite.binding as llvm
from llvmlite.binding import ffi

from oarlock.codegen.targets import Target
from oarlock.recent import Recent

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

# llvmlite holds one lock around every call. LLVM needs none between threads that each have their own context.
_parse_unlocked = ffi.lib.LLVMPY_ParseAssembly._cfn
_verify_unlocked = ffi.lib.LLVMPY_VerifyModule._cfn
_run_passes_unlocked = ffi.lib.LLVMPY_RunNewModulePassManager._cfn
_emit_unlocked = ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn

# By the digest of their text. Only finished work is kept, so a forked child never waits for its parent's threads.
_OBJECTS: Recent[tuple[Target, bool, bytes], bytes] = Recent(128)


def start_compiling(text: str, target: Target, helpers: Executor, optimized: bool = True) -> Future[bytes]:
    """A text that this process has compiled lately is not compiled again."""
    key = target, optimized, hashlib.sha256(text.encode()).digest()

    def remember(done: Future[bytes]) -> None:
        if not done.exception():
            _OBJECTS[key] = done.result()

    if (code := _OBJECTS.get(key)) is None:
        future = _start(text, target, helpers, optimized)
        future.add_done_callback(remember)
    else:
        future = Future()
        future.set_result(code)
    return future


def _start(text: str, target: Target, helpers: Executor, optimized: bool) -> Future[bytes]:
    """The short steps run here, since a helper would wait for the GIL after each."""
    machine = llvm.Target.from_triple(target.platform.triple).create_target_machine(
        cpu=target.instructions.llvm_cpu,
        features=target.llvm_features,
        opt=int(optimized),
        reloc="pic",
        codemodel="small",
    )
    # Kernels are already vector code. All they need is their variables moved from the stack to registers.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options())
    head = f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n'
    return helpers.submit(_emit, head + text, machine, llvm.create_context(), passes, builder)


def _emit(
    text: str,
    machine: llvm.TargetMachine,
    context: llvm.ContextRef,
    passes: llvm.ModulePassManager,
    builder: llvm.PassBuilder,
) -> bytes:
    with machine, context, passes, builder, ffi.OutputString() as error:
        if not (parsed := _parse_unlocked(context, text.encode(), error)):
            raise AssertionError(f"LLVM cannot read the generated code: {error}")
        with llvm.ModuleRef(parsed, context) as module, ffi.OutputString() as faults:
            if _verify_unlocked(module, faults):
                raise AssertionError(f"the generated code is not valid: {faults}")
            _run_passes_unlocked(passes, module, builder)
            if not (buffer := _emit_unlocked(machine, module, True, error)):
                raise AssertionError(f"LLVM cannot compile the generated code: {error}")
        code = ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)
    return code
