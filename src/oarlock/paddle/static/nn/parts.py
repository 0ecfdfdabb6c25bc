"""What the layers that are functions share: their parameters, and an activation by name."""

from collections.abc import Sequence

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Initializer
from oarlock.paddle.framework.parameter import ParamAttr, ParamAttrLike, new_parameter, unique_name
from oarlock.paddle.nn.layer.norm import legacy_activation
from oarlock.paddle.static.program import default_main_program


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
        return self._parameter(shape, attr, False, initializer)

    def bias(self, shape: Sequence[int], attr: ParamAttrLike) -> Tensor | None:
        return None if attr is False else self._parameter(shape, attr, True, None)

    def activated(self, x: Tensor) -> Tensor:
        return x if self._activation is None else self._activation(x)

    def _parameter(
        self, shape: Sequence[int], attr: ParamAttrLike, is_bias: bool, initializer: Initializer | None
    ) -> Tensor:
        """Layers of one program share a parameter by giving it one name."""
        name, program = attr.name if isinstance(attr, ParamAttr) else attr, default_main_program()
        is_named_in_program = isinstance(name, str) and RECORDER.get() is program._recorder
        if not is_named_in_program or (shared := program.state_dict().get(str(name))) is None:
            return new_parameter(self._owner, shape, self._dtype, attr, is_bias, initializer)
        if list(shared.shape) != list(shape) or shared._dtype != self._dtype:
            raise OperandError(f"{self._kind}: {name!r} is already {shared._type}, not {self._dtype}{list(shape)}")
        return shared
