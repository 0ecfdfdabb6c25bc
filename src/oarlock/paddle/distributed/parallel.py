"""The wrapper that training scripts put around a model, whether or not they run alone."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from oarlock.paddle.core.refusals import needs_peers
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.distributed import get_world_size
from oarlock.paddle.nn.layer.layers import Layer


class DataParallel(Layer):
    """It passes calls on, and its checkpoints are the inner layer's. The options only tune communication."""

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: None = None,
    ) -> None:
        if get_world_size(group) > 1 or strategy is not None:
            needs_peers("DataParallel")()
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self.find_unused_parameters = layers, find_unused_parameters

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self._layers(*inputs, **options)

    def no_sync(self) -> AbstractContextManager[None]:
        return nullcontext()

    def state_dict(self, *arguments: Any, **options: Any) -> dict[str, Tensor]:
        return self._layers.state_dict(*arguments, **options)

    def set_state_dict(self, *arguments: Any, **options: Any) -> tuple[list[str], list[str]]:
        return self._layers.set_state_dict(*arguments, **options)

    set_dict = load_dict = set_state_dict
