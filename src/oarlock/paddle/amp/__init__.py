"""Automatic mixed precision, in bfloat16 on a CPU that has it. As in Paddle, float16 changes nothing on a CPU."""

from oarlock.paddle.amp.casting import (
    auto_cast,
    autocast,
    get_autocast_dtype,
    is_autocast_enabled,
    is_bfloat16_supported,
    is_float16_supported,
)
from oarlock.paddle.amp.decoration import decorate
from oarlock.paddle.amp.grad_scaler import GradScaler
from oarlock.paddle.core.exports import export_definitions

get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype

export_definitions(globals())
