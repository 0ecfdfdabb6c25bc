"""Elementwise work that overwrites several arrays in one pass, as an optimizer's step does."""

import ctypes
from collections.abc import Sequence

from oarlock.backends.cpu.runtime.native import address_of
from oarlock.backends.device_neutral.lanewise import emit_lanewise
from oarlock.codegen.function import Function
from oarlock.codegen.helpers import Helpers
from oarlock.codegen.linker import link
from oarlock.codegen.machine_code import start_compiling
from oarlock.codegen.memory import Pointer
from oarlock.codegen.module import Module
from oarlock.codegen.registers import Index, Reg
from oarlock.codegen.targets import Target
from oarlock.codegen.types import F32, I64, POINTER
from oarlock.ir import Array, Graph, Value

_NAME = "oarlock_update"


class NativeUpdate:
    """The graph's inputs are `arrays` dense float32 arrays of one size, and then numbers. Its outputs replace the first
    arrays."""

    def __init__(self, graph: Graph, arrays: int, target: Target) -> None:
        module = Module(target, in_one_piece=True)
        module.define(_NAME, _emit(module.function([I64, POINTER, *[POINTER] * arrays]), graph, target), exported=True)
        with Helpers(1) as helpers:
            image = link([start_compiling(module.take_piece(), target, helpers).result()])
        self._memory, base = target.platform.map_executable(image.code)
        signature = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * (1 + arrays))
        self._function = signature(base + image.exports[_NAME])

    def run(self, arrays: Sequence[Array], numbers: Sequence[float]) -> None:
        self._function(arrays[0].size, (ctypes.c_float * len(numbers))(*numbers), *map(address_of, arrays))


def _emit(f: Function, graph: Graph, target: Target) -> Function:
    count, numbers, *addresses = f.parameters
    arrays, width = [Pointer(address, F32) for address in addresses], target.lanes
    fixed = {value: Pointer(numbers, F32)[number] for number, value in enumerate(graph.inputs[len(arrays) :])}
    fixed |= {value: f.constant(value.data.item(), F32) for value in graph.constants() if value.data is not None}

    def update(start: Index, mask: Reg | None) -> None:
        known: dict[Value, Reg] = {
            x: (array + start).load(width, mask) for x, array in zip(graph.inputs, arrays, strict=False)
        }
        known |= fixed
        for node in graph.nodes:
            known[node.output] = emit_lanewise(node, [known[value] for value in node.inputs])
        for array, result in zip(arrays, graph.outputs, strict=False):
            (array + start).store(known[result], mask)

    with f.own_float_mode():
        rest = count % width
        for start in f.range(0, count - rest, width):
            update(start, None)
        update(count - rest, f.first_lanes(rest, width))
    return f
