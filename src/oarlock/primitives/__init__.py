"""The few orthogonal ops that everything lowers to. They know nothing of Paddle."""

from oarlock.primitives.broadcasting import align, broadcast_to, reshaped
from oarlock.primitives.composites import CHANNELS_FIRST, CHANNELS_LAST, along_axis, clamp, converted, full, mean, narrow, permuted, repeat_elements, swap_axes
from oarlock.primitives.elementwise import Elementwise, absolute, add, as_value, bitwise_and, bitwise_not, bitwise_or, cast, divide, equal, erf, exp, floor, floor_divide, gelu, less, less_equal, log, maximum, minimum, multiply, negate, power, remainder, sigmoid, sqrt, subtract, tanh, where
from oarlock.primitives.movement import VIEWS, broadcast, concat, gather, inverse_permutation, pad, reshape, strided_slice, transpose
from oarlock.primitives.primitive import Primitive
from oarlock.primitives.products import matmul
from oarlock.primitives.reductions import layer_norm, reduce, softmax
from oarlock.primitives.sources import constant, iota, known_elements, size_tensor, sizes
from oarlock.primitives.transposed_conv import conv_transpose
from oarlock.primitives.windows import conv, pool

__all__ = ['CHANNELS_FIRST', 'CHANNELS_LAST', 'Elementwise', 'Primitive', 'VIEWS', 'absolute', 'add', 'align', 'along_axis', 'as_value', 'bitwise_and', 'bitwise_not', 'bitwise_or', 'broadcast', 'broadcast_to', 'cast', 'clamp', 'concat', 'constant', 'conv', 'conv_transpose', 'converted', 'divide', 'equal', 'erf', 'exp', 'floor', 'floor_divide', 'full', 'gather', 'gelu', 'inverse_permutation', 'iota', 'known_elements', 'layer_norm', 'less', 'less_equal', 'log', 'matmul', 'maximum', 'mean', 'minimum', 'multiply', 'narrow', 'negate', 'pad', 'permuted', 'pool', 'power', 'reduce', 'remainder', 'repeat_elements', 'reshape', 'reshaped', 'sigmoid', 'size_tensor', 'sizes', 'softmax', 'sqrt', 'strided_slice', 'subtract', 'swap_axes', 'tanh', 'transpose', 'where']
