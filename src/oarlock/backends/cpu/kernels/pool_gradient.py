"""The gradient of pooling. A task clears some channels of one image, and adds each window's share to them."""

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.vectors import vector_width, vectors
from oarlock.backends.device_neutral.kernel import Lanes
from oarlock.backends.device_neutral.views import counters
from oarlock.codegen.registers import Reg, larger, select, smaller
from oarlock.codegen.types import F32
from oarlock.codegen.vector_math import divide_index
from oarlock.ir import Node
from oarlock.ir.sizes import ceil_divide

_CHANNELS_PER_TASK = 64


def emit_pool_gradient(kernel: Kernel, node: Node) -> None:
    f, attrs, (g, *maxima), result = kernel.f, node.attrs, node.inputs, node.output
    image, row, column, channel = symbols = counters("in", result.shape)
    outputs = counters("out", g.shape[1:3])
    index, own = [symbol.size for symbol in symbols], [symbol.size for symbol in (image, *outputs, channel)]
    memory, offset = kernel.memory(result), kernel.offset(result, index)
    width = vector_width(kernel, result.shape[3])
    kernel.name = "float32_pool_gradient{}x{}".format(*attrs["window"])
    kernel.cycles = (g.type.count * attrs["window"][0] * attrs["window"][1] * 4) // kernel.target.lanes

    def reach(axis: int, output: Reg) -> tuple[Reg, Reg]:
        """The first row or column of the window that lies in the image, and where those end."""
        start, dilation = (
            output * attrs["strides"][axis] - kernel.index(attrs["padding"][axis]),
            attrs["dilations"][axis],
        )
        end = smaller(start + attrs["window"][axis] * dilation, kernel.index(result.shape[1 + axis]))
        return start + larger(-divide_index(start, dilation), 0) * dilation, end

    def spread(at: Lanes, rows: tuple[Reg, Reg], columns: tuple[Reg, Reg]) -> None:
        unclaimed = f.variable(kernel.read(g, own, at).splat(width))
        highest = kernel.read(maxima[1], own, at) if maxima else None
        for y in f.range(*rows, attrs["dilations"][0]):
            for x in f.range(*columns, attrs["dilations"][1]):
                tap, share = at.within({row: y, column: x}), unclaimed.value
                if highest is not None:
                    wins = kernel.read(maxima[0], index, tap).equals(highest)
                    share, unclaimed.value = select(wins, share, 0), select(wins, 0, share)
                kernel.store(memory, offset, tap, kernel.load(memory, offset, tap) + share)

    for number, part in kernel.tasks(result.shape[0], ceil_divide(result.shape[3], _CHANNELS_PER_TASK)):
        start, stop = kernel.chunk(part, _CHANNELS_PER_TASK, result.shape[3])
        for y in f.range(0, kernel.index(result.shape[1])):
            for x in f.range(0, kernel.index(result.shape[2])):
                for at in vectors(kernel, {image: number, row: y, column: x}, channel, start, stop, width):
                    kernel.store(memory, offset, at, f.constant(0, F32))
        for y in f.range(0, kernel.index(g.shape[1])):
            for x in f.range(0, kernel.index(g.shape[2])):
                for at in vectors(kernel, {image: number, outputs[0]: y, outputs[1]: x}, channel, start, stop, width):
                    spread(at, reach(0, y), reach(1, x))
