"""What the layers that are functions share: their parameters, and an activation by name."""

from collections.abc import Sequence

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Initializer
from oarlock.paddle.framework.parameter import ParamAttrLike, new_parameter, unique_name
from oarlock.paddle.nn.layer.norm import legacy_activation


class Parts:
    """Of one call of a layer. Checkpoints find its parameters by names such as `fc_0.w_0`, as Paddle's do."""

    def __init__(self, kind: str, name: str | None, dtype: DTypeLike, activation: str | None = None) -> None:
        self._activation = None if activation is None else legacy_activation(activation)
        if activation is not None and self._activation is None:
            raise UnsupportedError(f"{kind}: there is no activation {activation!r}")
        self._kind, self._owner, self._dtype = kind, name or unique_name(kind), as_dtype(dtype)

    def known_sizes(self, x: Tensor, axes: slice) -> list[int]:
        """Those that a parameter's shape is made of."""
        sizes = list(x.shape)[axes]
        if not sizes or UNKNOWN in sizes:
            raise OperandError(f"{self._kind}: the sizes of {list(x.shape)} that shape its parameters must be known")
        return sizes

    def channels(self, x: Tensor, data_format: str) -> int:
        return self.known_sizes(x, slice(-1, None) if data_format.endswith("C") else slice(1, 2))[0]

    def weight(self, shape: Sequence[int], attr: ParamAttrLike, initializer: Initializer | None = None) -> Tensor:
        return new_parameter(self._owner, shape, self._dtype, attr, False, initializer)

    def bias(self, shape: Sequence[int], attr: ParamAttrLike) -> Tensor | None:
        return None if attr is False else new_parameter(self._owner, shape, self._dtype, attr, True, None)

    def activated(self, x: Tensor) -> Tensor:
        return x if self._activation is None else self._activation(x)
