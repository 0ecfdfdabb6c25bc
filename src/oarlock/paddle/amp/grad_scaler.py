"""The scaler that a training loop for float16 goes through."""

import warnings
from collections.abc import Mapping
from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.optimizer import Optimizer


class GradScaler:
    """As in Paddle on a CPU, it is never enabled: it scales by 1, skips no step, and has no state to save.

    Only float16 needs scaling, since bfloat16 has the range of float32. The settings are kept for their getters.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable:
            warnings.warn("GradScaler has no effect on a CPU", stacklevel=2)
        self._init_loss_scaling, self._incr_ratio, self._decr_ratio = 1.0, incr_ratio, decr_ratio
        self._incr_every_n_steps, self._decr_every_n_nan_or_inf = incr_every_n_steps, decr_every_n_nan_or_inf

    def scale(self, var: Tensor) -> Any:
        return var

    def unscale_(self, optimizer: Optimizer) -> None: ...

    def step(self, optimizer: Optimizer) -> None:
        optimizer.step()

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        return optimizer.minimize(*args, **kwargs)

    def update(self) -> None: ...

    def is_enable(self) -> bool:
        return False

    def is_use_dynamic_loss_scaling(self) -> bool:
        return False

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None: ...

    def get_init_loss_scaling(self) -> float:
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        self._init_loss_scaling = new_init_loss_scaling

    def get_incr_ratio(self) -> float:
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        if new_incr_ratio <= 1:
            raise OperandError(f"GradScaler: incr_ratio must be over 1, not {new_incr_ratio}")
        self._incr_ratio = new_incr_ratio

    def get_decr_ratio(self) -> float:
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        if new_decr_ratio >= 1:
            raise OperandError(f"GradScaler: decr_ratio must be under 1, not {new_decr_ratio}")
        self._decr_ratio = new_decr_ratio

    def get_incr_every_n_steps(self) -> int:
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        self._incr_every_n_steps = new_incr_every_n_steps

    def get_decr_every_n_nan_or_inf(self) -> int:
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        self._decr_every_n_nan_or_inf = new_decr_every_n_nan_or_inf
