"""A Paddle program in eager PyTorch: the `forward` that a user of PyTorch would have written for it.

The program is run once, and each call to PyTorch is noted as a line of Python. Sizes and constants are worked out
meanwhile, so what is left to time is straight-line code that never waits for the device.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from oarlock.ir import Graph, Node, Value
from oarlock.ir.regions import needed_nodes
from oarlock.operators.operator import Operand

Forward = Callable[[torch.Tensor], torch.Tensor]

# Each makes a new tensor, which an activation may overwrite if nothing else reads it.
FRESH = ("add", "batch_norm", "conv2d", "depthwise_conv2d", "conv2d_transpose", "matmul")


@dataclass(eq=False)
class Variable:
    """A tensor that depends on the input. All else is a NumPy array."""

    name: str
    tensor: torch.Tensor

    def __repr__(self) -> str:
        return self.name


def translate(program: Graph, example: torch.Tensor, dtype: torch.dtype, layout: torch.memory_format) -> Forward:
    """For inputs of the example's shape, on its device. The weights take `dtype`, and the filters `layout`."""
    return _Translation(program, example, dtype, layout).forward()


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise NotImplementedError(f"the PyTorch peer needs {what}")


def _ints(sizes: Any) -> list[int]:
    return [int(number) for size in sizes for number in np.ravel(size)]


class _Translation:
    """Its `op_` methods have the operators' signatures."""

    def __init__(self, program: Graph, example: torch.Tensor, dtype: torch.dtype, layout: torch.memory_format) -> None:
        self.program, self.device, self.dtype, self.layout = program, example.device, dtype, layout
        self.globals: dict[str, Any] = {"torch": torch, "F": functional}
        self.lines: list[str] = []
        self.values: dict[Value, Any] = {program.inputs[0]: Variable("x", example)}
        self.numbers = itertools.count()
        self.absorbed: set[Node] = set()

    def forward(self) -> Forward:
        nodes = needed_nodes(self.program)
        # Constants first: a bias may be reshaped only after the layer that takes it.
        constant = set(self.program.constants())
        for node in nodes:
            if constant.issuperset(node.inputs):
                constant.update(node.outputs)
        nodes.sort(key=lambda node: node.outputs[0] not in constant)
        (output,) = self.program.outputs
        last_reader = {value: node for node in nodes for value in node.inputs}
        for node in nodes:
            self.values[node.outputs[0]] = self._run(node)
            self._release([value for value in node.inputs if last_reader[value] is node and value is not output])
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return {self.values[output]}"])
        exec(f"def forward(x):\n{body}", self.globals)
        return self.globals["forward"]

    def _run(self, node: Node) -> Any:
        def resolve(argument: Any) -> Any:
            if isinstance(argument, Operand):
                return self._value(node.inputs[argument.position])
            return list(map(resolve, argument)) if isinstance(argument, list) else argument

        if node in self.absorbed:
            return resolve(node.attrs["x"])
        _require(hasattr(self, f"op_{node.op.name}"), f"a translation of {node.op.name}")
        self.node = node
        return getattr(self, f"op_{node.op.name}")(**{name: resolve(found) for name, found in node.attrs.items()})

    def _value(self, value: Value) -> Any:
        return self.values.get(value, value.data)

    def _release(self, values: list[Value]) -> None:
        """As in a module, a tensor's memory is free for the next layer once its last reader has run."""
        gone = [self.values.pop(value, None) for value in values]
        for variable in dict.fromkeys(found for found in gone if isinstance(found, Variable)):
            if all(variable is not live for live in self.values.values()):
                self.lines.append(f"del {variable}")

    def _emit(self, expression: str) -> Variable:
        live = {found.name: found.tensor for found in self.values.values() if isinstance(found, Variable)}
        result = Variable(f"t{next(self.numbers)}", eval(expression, self.globals, live))
        self.lines.append(f"{result} = {expression}")
        return result

    def _weight(self, array: np.ndarray, dtype: torch.dtype | None = None) -> str:
        tensor = torch.from_numpy(np.array(array, order="C")).to(self.device, dtype or self.dtype)
        name = f"w{next(self.numbers)}"
        self.globals[name] = tensor.to(memory_format=self.layout) if tensor.ndim == 4 else tensor
        return name

    def _bias(self, channels: int, is_last_axis: bool) -> str:
        """Takes over the `add` that follows the current layer, if that is its bias."""
        result = self.node.outputs[0]
        if not self.program.has_one_use(result):
            return "None"
        (add,) = result.users
        if add.op.name != "add" or add.inputs[add.attrs["x"].position] is not result:
            return "None"
        bias = self._value(add.inputs[add.attrs["y"].position])
        if not isinstance(bias, np.ndarray) or bias.size != channels:
            return "None"
        axis = add.attrs.get("axis", -1)
        first = result.rank - bias.ndim if axis == -1 else axis
        if first + np.argmax(bias.shape) != (result.rank - 1 if is_last_axis else 1):
            return "None"
        self.absorbed.add(add)
        return self._weight(bias.ravel())

    def _activate(self, function: str, x: Variable) -> Variable:
        (operand,) = self.node.inputs
        in_place = self.program.has_one_use(operand) and operand.node is not None and operand.node.op.name in FRESH
        return self._emit(f"F.{function}({x}, inplace={in_place})")

    def _binary(self, sign: str, x: Any, y: Any, axis: int) -> Variable:
        def spell(operand: Any) -> str:
            if isinstance(operand, Variable):
                return operand.name
            _require(operand.size == 1 or axis == -1, "operands that broadcast as in NumPy")
            # A number is quicker than a tensor of one element.
            return repr(operand.item()) if operand.size == 1 else self._weight(operand)

        x, y = (x, y) if isinstance(x, Variable) else (y, x)
        _require(axis == -1 or not isinstance(y, Variable), "operands that broadcast as in NumPy")
        return self._emit(f"{spell(x)} {sign} {spell(y)}")

    def op_add(self, x, y, axis=-1):
        return self._binary("+", x, y, axis)

    def op_multiply(self, x, y, axis=-1):
        return self._binary("*", x, y, axis)

    def op_scale(self, x, scale, bias, bias_after_scale):
        _require(bias == 0, "a scale without a bias")
        return self._emit(f"{x} * {np.ravel(scale).item()}")

    def op_conv2d(self, x, filter, strides, paddings, dilations, groups, padding_algorithm, data_format):
        _require((padding_algorithm, data_format, len(paddings)) == ("EXPLICIT", "NCHW", 2), "even padding and NCHW")
        weights = f"{self._weight(filter)}, {self._bias(len(filter), False)}"
        return self._emit(
            f"F.conv2d({x}, {weights}, {tuple(strides)}, {tuple(paddings)}, {tuple(dilations)}, {groups})"
        )

    op_depthwise_conv2d = op_conv2d

    def op_conv2d_transpose(self, x, filter, strides, paddings, dilations, groups, **form):
        plain = {"padding_algorithm": "EXPLICIT", "data_format": "NCHW", "output_padding": [], "output_size": []}
        _require(form == plain and len(paddings) == 2, "a plain transposed convolution")
        weights = f"{self._weight(filter)}, {self._bias(filter.shape[1] * groups, False)}"
        window = f"{tuple(strides)}, {tuple(paddings)}, 0, {groups}, {tuple(dilations)}"
        return self._emit(f"F.conv_transpose2d({x}, {weights}, {window})")

    def op_matmul(self, x, y, transpose_x, transpose_y):
        if isinstance(y, Variable):
            return self._emit(f"{x}{'.mT' * transpose_x} @ {y}{'.mT' * transpose_y}")
        _require(y.ndim == 2 and not transpose_x, "a weight that is a matrix")
        weight = y if transpose_y else y.T
        return self._emit(f"F.linear({x}, {self._weight(weight)}, {self._bias(len(weight), True)})")

    def op_batch_norm(self, x, mean, variance, scale, bias, epsilon, data_format, is_test, **training):
        _require(is_test and data_format == "NCHW", "a batch norm for inference in NCHW")
        # As under autocast. The detector has variances beyond the range of half precision.
        weights = ", ".join(self._weight(vector, torch.float32) for vector in (mean, variance, scale, bias))
        return self._emit(f"F.batch_norm({x}, {weights}, eps={epsilon})")

    def op_layer_norm(self, x, scale, bias, epsilon, begin_norm_axis):
        _require(begin_norm_axis == x.tensor.ndim - 1, "a layer norm over the last axis")
        return self._emit(f"F.layer_norm({x}, {scale.shape}, {self._weight(scale)}, {self._weight(bias)}, {epsilon})")

    def op_pool2d(self, x, kernel_size, pooling_type, strides, paddings, ceil_mode, exclusive, adaptive, **form):
        plain = {"padding_algorithm": "EXPLICIT", "data_format": "NCHW", "global_pooling": False}
        _require(form == plain and len(paddings) == 2, "even padding and NCHW")
        size = tuple(_ints(kernel_size))
        if adaptive:
            return self._emit(f"F.adaptive_{pooling_type}_pool2d({x}, {size})")
        counting = f", count_include_pad={not exclusive}" if pooling_type == "avg" else ""
        window = f"{size}, {tuple(strides)}, {tuple(paddings)}, ceil_mode={ceil_mode}{counting}"
        return self._emit(f"F.{pooling_type}_pool2d({x}, {window})")

    def op_nearest_interp(self, x, scale, align_corners, data_format, out_d, out_h, out_w, interp_method, align_mode):
        _require(len(scale) == 2 and not align_corners and data_format == "NCHW", "plain upsampling by a factor")
        return self._emit(f"F.interpolate({x}, scale_factor={tuple(scale)})")

    def op_embedding(self, x, weight, padding_idx, sparse):
        _require(padding_idx == -1, "an embedding without padding")
        return self._emit(f"F.embedding({x}, {self._weight(weight)})")

    def op_relu(self, x):
        return self._activate("relu", x)

    def op_hardswish(self, x):
        return self._activate("hardswish", x)

    def op_swish(self, x):
        return self._activate("silu", x)

    def op_hardsigmoid(self, x, slope, offset):
        _require(offset == 0.5, "a hard sigmoid with an offset of 0.5")
        if math.isclose(slope, 1 / 6, rel_tol=1e-6):
            return self._activate("hardsigmoid", x)
        return self._emit(f"F.hardsigmoid({x} * {6 * slope}, inplace=True)")

    def op_sigmoid(self, x):
        return self._emit(f"{x}.sigmoid()")

    def op_gelu(self, x, approximate):
        return self._emit(f"F.gelu({x}, approximate={'tanh' if approximate else 'none'!r})")

    def op_softmax(self, x, axis):
        return self._emit(f"{x}.softmax({axis})")

    def op_dropout(self, x, is_test, mode, **training):
        _require(is_test and mode == "upscale_in_train", "a dropout that does nothing")
        return x

    def op_assign(self, x):
        return x

    def op_concat(self, x, axis):
        return self._emit(f"torch.cat({x}, {axis})")

    def op_transpose(self, x, perm):
        return self._emit(f"{x}.permute{tuple(perm)}")

    def op_flatten(self, x, start_axis, stop_axis):
        return self._emit(f"{x}.flatten({start_axis}, {stop_axis})")

    def op_squeeze(self, x, axis):
        return self._emit(f"{x}.squeeze({tuple(_ints(axis))})")

    def op_reshape(self, x, shape):
        old = (x.tensor if isinstance(x, Variable) else x).shape
        sizes = [size or old[axis] for axis, size in enumerate(_ints(shape))]
        return self._emit(f"{x}.reshape({sizes})") if isinstance(x, Variable) else x.reshape(sizes)

    def op_slice(self, x, starts, ends, axes, infer_flags, decrease_axis):
        _require(list(axes) == [0], "a slice along the first axis")
        (start,), (end,) = _ints(starts), _ints(ends)
        if not isinstance(x, Variable):
            return x[start:end]
        return self._emit(f"{x}[{start}]" if decrease_axis else f"{x}[{start}:{end}]")

    def op_shape(self, x):
        return np.array(x.tensor.shape)

    def op_full(self, shape, value, dtype):
        return np.full(shape, value, dtype)

    def op_full_int_array(self, value, dtype):
        return np.array(value, dtype)
