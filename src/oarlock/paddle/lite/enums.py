"""Paddle-Lite's enumerations, with its numbers."""

from enum import IntEnum


class PowerMode(IntEnum):
    LITE_POWER_HIGH = 0
    LITE_POWER_LOW = 1
    LITE_POWER_FULL = 2
    LITE_POWER_NO_BIND = 3
    LITE_POWER_RAND_HIGH = 4
    LITE_POWER_RAND_LOW = 5


class PrecisionType(IntEnum):
    Unk = 0
    FP32 = 1
    INT8 = 2
    INT32 = 3
    Any = 4
    FP16 = 5
    BOOL = 6
    INT64 = 7
    INT16 = 8
    UINT8 = 9
    FP64 = 10


class TargetType(IntEnum):
    """Those whose tensors are in ordinary memory."""

    Host = 1
    X86 = 2
    ARM = 4
    Any = 6
