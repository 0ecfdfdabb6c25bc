"""A function that every thread of a grid runs on an NVIDIA GPU, and the instructions that only a GPU has."""

from collections.abc import Iterator, Sequence

from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, intrinsic, select
from oarlock.codegen.types import F32, I32, I64, POINTER, Type

WARP = 32
# What one thread can move with one instruction.
CHUNK_BYTES = 16

_U32 = Type("unsigned", 32)
_PRODUCTS = {16: "m16n8k16.row.col.f32.f16.f16.f32", 32: "m16n8k8.row.col.f32.tf32.tf32.f32"}


class GpuFunction(Function):
    """The grid and its blocks have one axis each. A place in shared memory is a byte offset."""

    # Arithmetic in 64 bits takes two to four instructions.
    index_type = I32

    def __init__(self) -> None:
        super().__init__([])
        self.thread, self.block = self._special("tid"), self._special("ctaid")

    def add_parameter(self, type: Type) -> Reg:
        self.parameters.append(Reg(self.emitter, type, f"%p{len(self.parameters)}"))
        return self.parameters[-1]

    def range(self, start: Index, stop: Index, step: Index = 1, *, tight: bool = True) -> Iterator[Reg]:
        return super().range(start, stop, step, tight=tight)

    def shared(self, place: Index, element: Type, alignment: int = 0) -> Pointer:
        start = Reg(self.emitter, POINTER, "addrspacecast (ptr addrspace(3) @shared to ptr)")
        address = start.derive(f"getelementptr i8, {start}, {self.constant(place)}")
        return Pointer(address, element, alignment=alignment)

    def barrier(self) -> None:
        """Waits for all threads of the block, and for what they have stored."""
        self._assembly("bar.sync 0;")

    def swap_across(self, value: Reg, distance: int) -> Reg:
        """The scalar of the thread whose number differs in this one bit. The whole warp must take part."""
        type = value.type
        if type.bits == 64:
            whole = value.bits_as(I64)
            low, high = (self.swap_across(part.to(I32), distance).to(I64) for part in (whole, whole >> 32))
            return (high << 32 | low & 0xFFFFFFFF).bits_as(type)
        word = value.bits_as(I32) if type.is_float else value.to(I32)
        (other,) = self._assembly(f"shfl.sync.bfly.b32 $0, $1, {distance}, 31, -1;", [I32], [word])
        return other.bits_as(type) if type.is_float else other.to(type)

    def scale_down(self, number: Reg, reciprocal: Reg) -> Reg:
        """`number * low >> high`, for a number that is not negative and the two halves of a 64-bit word."""
        wide = number.to(_U32).to(I64) * (reciprocal & 0xFFFFFFFF)
        return wide.derive(f"lshr {wide}, {(reciprocal >> 32).operand}").to(I32)

    def start_copy(self, place: Reg, source: Pointer, valid: Reg) -> None:
        """One chunk to shared memory, in the background. Where it is not `valid`, zeros, and nothing is read."""
        size = select(valid, self.constant(CHUNK_BYTES), 0)
        address = source.address.derive(f"addrspacecast {source.address} to ptr addrspace(1)").name
        whole = Reg(self.emitter, I64, self.emitter.pure(f"ptrtoint ptr addrspace(1) {address} to i64"))
        self._assembly("cp.async.cg.shared.global [$0], [$1], 16, $2;", [], [self._shared_address(place), whole, size])

    def end_copy_group(self) -> None:
        self._assembly("cp.async.commit_group;")

    def await_copies(self, groups_left: int) -> None:
        """Waits for this thread's copies, but for those of the latest groups."""
        self._assembly(f"cp.async.wait_group {groups_left};")

    def load_fragments(self, row: Reg) -> list[Reg]:
        """Each thread of the warp names one chunk. Word i of thread t is word t % 4 of chunk 8 * i + t // 4."""
        instruction = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {$0, $1, $2, $3}, [$4];"
        return self._assembly(instruction, [I32] * 4, [self._shared_address(row)])

    def multiply_tiles(self, bits: int, a: Sequence[Reg], b: Sequence[Reg], sums: Sequence[Reg]) -> list[Reg]:
        """On tensor cores: 16 rows of two chunks by 8 such rows, in half precision or TF32, added to float32 sums."""
        operands = "{$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13}"
        return self._assembly(f"mma.sync.aligned.{_PRODUCTS[bits]} {operands};", [F32] * 4, [*a, *b, *sums], False)

    def round_to_tf32(self, word: Reg) -> Reg:
        """Tensor cores would drop the low bits instead, and so shrink every product."""
        return intrinsic("nvvm.f2tf32.rna", I32, [word.bits_as(F32)])

    def _special(self, name: str) -> Reg:
        self.emitter.declare(f"i32 @llvm.nvvm.read.ptx.sreg.{name}.x()")
        return self.call_for(I32, self.symbol(f"llvm.nvvm.read.ptx.sreg.{name}.x"))

    def _shared_address(self, place: Reg) -> Reg:
        return Reg(self.emitter, I32, "ptrtoint (ptr addrspace(3) @shared to i32)") + place

    def _assembly(
        self, text: str, results: Sequence[Type] = (), operands: Sequence[Reg] = (), touches_memory: bool = True
    ) -> list[Reg]:
        letters = {I32: "r", I64: "l", F32: "f"}
        constraints = [f"={letters[type]}" for type in results] + [letters[operand.type] for operand in operands]
        constraints += ["~{memory}"] * touches_memory
        returned = f"{{{', '.join(map(str, results))}}}" if len(results) > 1 else str(results[0]) if results else "void"
        call = f'call {returned} asm sideeffect "{text}", "{",".join(constraints)}"({self._arguments(operands)})'
        call += " convergent"
        if not results:
            self.emitter.statement(call)
            return []
        name = self.emitter.impure(call)
        names = [self.emitter.pure(f"extractvalue {returned} {name}, {i}") for i, _ in enumerate(results[1:], 1)]
        first = self.emitter.pure(f"extractvalue {returned} {name}, 0") if names else name
        return [Reg(self.emitter, type, found) for type, found in zip(results, [first, *names], strict=True)]
