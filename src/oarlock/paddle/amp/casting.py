"""Turns mixed precision on and off."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager

from oarlock.codegen.targets import host_targets
from oarlock.errors import OperandError, UnsupportedError
from oarlock.paddle.amp.policy import Policy, operators_named
from oarlock.paddle.core.dispatch import CASTING, RECORDER
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.places import Place, as_place


def is_bfloat16_supported(device: Place | str | None = None) -> bool:
    """Whether `auto_cast` would use it."""
    as_place(device)
    return any(target.has_bf16 for target in host_targets())


def is_float16_supported(device: Place | str | None = None) -> bool:
    """Whether `auto_cast` would use it."""
    as_place(device)
    return False


def takes_effect(function: str, dtype: DTypeLike) -> bool:
    if (name := as_dtype(dtype).name) not in ("float16", "bfloat16"):
        raise OperandError(f"{function}: the dtype must be float16 or bfloat16, not {dtype!r}")
    return name == "bfloat16" and is_bfloat16_supported()


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Collection[str] | None = None,
    custom_black_list: Collection[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """The lists name operators. As in Paddle, a name that no operator has is passed over."""
    if (level := level.upper()) not in ("O0", "OD", "O1", "O2"):
        raise OperandError(f"auto_cast: the level must be O0, OD, O1 or O2, not {level!r}")
    white, black = operators_named(custom_white_list or ()), operators_named(custom_black_list or ())
    if both := white & black:
        raise OperandError(f"auto_cast: {', '.join(sorted(both))} cannot be on both the white and the black list")
    policy = None
    if enable and level != "O0":
        if RECORDER.get() is not None:
            raise UnsupportedError("auto_cast cannot be enabled in a program; load the model with `precision` instead")
        if takes_effect("auto_cast", dtype):
            policy = Policy(level, white, black, use_promote)
        else:
            warnings.warn(f"auto_cast to {as_dtype(dtype).name} has no effect on this CPU", stacklevel=3)
    token = CASTING.set(policy)
    try:
        yield
    finally:
        CASTING.reset(token)


def autocast(
    device_type: str | None, dtype: DTypeLike = "float16", enabled: bool = True, cache_enabled: bool = True
) -> AbstractContextManager[None]:
    """PyTorch's spelling. As in Paddle, it applies to whatever device there is, and caches nothing."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: Place | str | None = None) -> bool:
    return CASTING.get() is not None


def get_autocast_dtype(device_type: Place | str | None = None) -> str:
    return "bfloat16" if is_autocast_enabled() else "float16"
