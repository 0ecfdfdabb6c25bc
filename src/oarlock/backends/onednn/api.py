"""The part of oneDNN 3's C API that Oarlock uses: its numbers, structures and signatures."""

from ctypes import POINTER, Structure, c_char_p, c_float, c_int, c_int64, c_size_t, c_uint, c_void_p
from enum import IntEnum
from typing import Any

MAJOR_VERSION = 3
MOST_AXES = 12
Dims = c_int64 * MOST_AXES

DATA_TYPES = {"bfloat16": 2, "float32": 3, "int32": 4, "int8": 5, "uint8": 6}

OUT_OF_MEMORY, UNIMPLEMENTED = 1, 3
ENGINE_CPU = STREAM_IN_ORDER = FORMAT_ANY = SCRATCHPAD_USER = 1
FPMATH_STRICT = 0
FORWARD_INFERENCE = 96
RUNTIME_OPENMP = 2
QUERY_IMPLEMENTATION, QUERY_ARGUMENT = 8, 255

# An instruction set has all the bits of those that it includes.
ISA_AVX2_VNNI, ISA_AVX512_VNNI, ISA_AVX512_BF16 = 0xF, 0x67, 0xE7

SOURCE, DESTINATION, WEIGHTS, BIAS, SCRATCHPAD = 1, 17, 33, 41, 80
FIRST_PIECE, MOST_PIECES = 1024, 1024
WEIGHT_SCALES = 4096 | WEIGHTS


def post_op_argument(position: int) -> int:
    """The second operand of a binary post-op."""
    return 32768 * (position + 1) | 2


class Algorithm(IntEnum):
    DIRECT_CONVOLUTION = 1
    RELU = 32
    TANH = 33
    LINEAR = 38
    LOGISTIC = 41
    SWISH = 44
    CLIP = 46
    GELU = 49
    ROUND = 50
    HARDSWISH = 52
    MAX_POOLING = 511
    MEAN_POOLING_WITH_PADDING = 767
    ADD = 131056
    MULTIPLY = 131057
    SUBTRACT = 131061


class Version(Structure):
    _fields_ = (("major", c_int), ("minor", c_int), ("patch", c_int), ("hash", c_char_p), ("cpu_runtime", c_uint))


class Argument(Structure):
    _fields_ = (("number", c_int), ("memory", c_void_p))


_P = c_void_p
# These return a status. Those that create something write it through their first argument.
PROCEDURES: dict[str, list[Any]] = {
    "engine_create": [_P, c_int, c_size_t],
    "stream_create": [_P, _P, c_uint],
    "stream_wait": [_P],
    "memory_desc_create_with_strides": [_P, c_int, _P, c_int, _P],
    "memory_desc_create_with_tag": [_P, c_int, _P, c_int, c_int],
    "memory_desc_clone": [_P, _P],
    "memory_create": [_P, _P, _P, _P],
    "memory_set_data_handle": [_P, _P],
    "post_ops_create": [_P],
    "post_ops_append_eltwise": [_P, c_int, c_float, c_float],
    "post_ops_append_binary": [_P, c_int, _P],
    "primitive_attr_create": [_P],
    "primitive_attr_set_scratchpad_mode": [_P, c_int],
    "primitive_attr_set_fpmath_mode": [_P, c_int],
    "primitive_attr_set_scales_mask": [_P, c_int, c_int],
    "primitive_attr_set_post_ops": [_P, _P],
    "convolution_forward_primitive_desc_create": [_P, _P, c_int, c_int, *[_P] * 9],
    "pooling_forward_primitive_desc_create": [_P, _P, c_int, c_int, *[_P] * 8],
    "matmul_primitive_desc_create": [_P] * 7,
    "concat_primitive_desc_create": [_P, _P, _P, c_int, c_int, _P, _P],
    "reorder_primitive_desc_create": [_P] * 6,
    "primitive_desc_query": [_P, c_int, c_int, _P],
    "primitive_create": [_P, _P],
    "primitive_execute": [_P, _P, c_int, _P],
    **{
        f"{kind}_destroy": [_P]
        for kind in ("engine", "stream", "memory_desc", "memory", "post_ops", "primitive_attr", "primitive_desc")
    },
    "primitive_destroy": [_P],
}
# These return their result.
FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "version": (POINTER(Version), []),
    "status2str": (c_char_p, [c_int]),
    "get_effective_cpu_isa": (c_int, []),
    "memory_desc_equal": (c_int, [_P, _P]),
    "memory_desc_get_size": (c_size_t, [_P]),
    "primitive_desc_query_md": (_P, [_P, c_int, c_int]),
}
