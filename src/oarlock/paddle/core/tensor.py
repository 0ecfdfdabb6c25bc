"""The tensor. Its computing methods are the API's functions, which attach themselves with `@method`."""

from __future__ import annotations

import copy
import itertools
import math
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, StateError
from oarlock.ir import Array, DType, TensorType, Value
from oarlock.ir.types import FLOAT64, UNKNOWN, array_of, complex_dtype, is_complex, is_inexact
from oarlock.paddle.core.dtypes import DataType, as_data_type, as_dtype, float_or
from oarlock.paddle.core.places import CPU, Place, as_place
from oarlock.paddle.core.tape import History, Tracked
from oarlock.paddle.core.write_times import note_lent

Function = TypeVar("Function", bound=Callable[..., Any])

_NUMBERS = itertools.count()
# Those of `np.array2string` that `set_printoptions` has set.
PRINT_OPTIONS: dict[str, Any] = {}
# During a trace: the eager tensors whose values Python has read, and which it may have built into the program.
READ_BY_PYTHON: ContextVar[list[Tensor] | None] = ContextVar("read_by_python", default=None)


class Size(list[int]):
    """A tensor's shape."""

    def numel(self) -> int:
        return math.prod(self)


class Tensor:
    """An eager tensor holds an array. One of a static program holds only a value of that program."""

    # The defaults live on the class, so that making a result sets only what it must.
    _data: Array | None = None
    # Eager: the history, if a gradient can flow. Static: the program's value.
    _value: Value | None = None
    _wants_gradient = False
    _grad: Tensor | None = None
    # Whether, without a `_grad`, the gradient is zeros. They are made only if someone looks.
    _is_cleared = False
    _name = ""
    # For a view: the tensor that owns the memory. Both count the writes that changed the owner's history.
    _base: Tensor | None = None
    _rewrites = 0
    persistable = False

    # NumPy then leaves `array + tensor` to the tensor.
    __array_priority__ = 100

    def __init__(self, value: Any = (), place: Place | str | None = None) -> None:
        as_place(place)
        self._data = array_from(value, None)

    @classmethod
    def _holding(cls, data: Array) -> Tensor:
        """Takes the array as it is, without a copy."""
        tensor = object.__new__(cls)
        tensor._data = data
        return tensor

    @classmethod
    def _of(cls, value: Value) -> Tensor:
        """The tensor for an eager value."""
        assert value.data is not None
        tensor = cls._holding(value.data)
        if isinstance(value, Tracked):
            tensor._value = value
        return tensor

    @property
    def _array(self) -> Array:
        if self._data is None:
            raise StateError(
                f"{self.name!r} has no value while a program is being built, so Python cannot read it or branch on "
                "it; use paddle.static.nn.cond or paddle.static.nn.while_loop, or fetch it when the program runs. "
                "to_static takes if, while and for only in a function whose source file is there, and unchanged"
            )
        return self._data

    def _read(self) -> Array:
        array = self._array
        if (read := READ_BY_PYTHON.get()) is not None:
            read.append(self)
        return array

    @property
    def _dtype(self) -> DType:
        return self._type.dtype if self._data is None else self._data.dtype

    @property
    def _type(self) -> TensorType:
        if self._data is None:
            assert self._value is not None
            return self._value.type
        return TensorType(self._data.dtype, self._data.shape)

    @property
    def shape(self) -> Size:
        """In a static program, a size that only a run can tell is -1."""
        if self._data is not None:
            return Size(self._data.shape)
        return Size(size if isinstance(size, int) else UNKNOWN for size in self._type.shape)

    @property
    def dtype(self) -> DataType:
        return as_data_type(self._dtype)

    @property
    def ndim(self) -> int:
        return self._type.rank if self._data is None else self._data.ndim

    @property
    def size(self) -> int:
        return UNKNOWN if UNKNOWN in self.shape else self.shape.numel()

    @property
    def place(self) -> Place:
        return CPU

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def name(self) -> str:
        self._name = self._name or f"generated_tensor_{next(_NUMBERS)}"
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def stop_gradient(self) -> bool:
        return not (self._wants_gradient or isinstance(self._value, Tracked))

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        if stop == self.stop_gradient:
            return
        self._wants_gradient, self._base = not stop, None
        if self._data is not None:
            self._value = None
            if not stop and is_inexact(self._data.dtype):
                self._value = Tracked(leaf := History(self._type), self._data)
                leaf.keeper = weakref.ref(self)

    @property
    def is_leaf(self) -> bool:
        return self._value is None or self._value.node is None

    @property
    def grad(self) -> Tensor | None:
        if self._grad is None and self._is_cleared:
            self._grad = Tensor._holding(np.zeros_like(self._array, order="C"))
        return self._grad

    @grad.setter
    def grad(self, gradient: Tensor | None) -> None:
        if gradient is not None and gradient._type != self._type:
            raise OperandError(f"a gradient of type {gradient._type} does not fit a tensor of type {self._type}")
        self._grad, self._is_cleared = gradient, False

    def dim(self) -> int:
        return self.ndim

    ndimension = dim

    def element_size(self) -> int:
        return self._dtype.itemsize

    def numpy(self, force: bool = True) -> Array:
        """A copy. As in Paddle, bfloat16 comes as its bits, in uint16. `force` asks for a copy from a GPU."""
        array = np.array(self._read(), order="C")
        return array.view(np.uint16) if array.dtype.name == "bfloat16" else array

    def tolist(self) -> Any:
        return self._read().tolist()

    def item(self, *index: int) -> Any:
        if not index and self._array.size != 1:
            raise OperandError(f"only a tensor of one element is a number, but this one has shape {self.shape}")
        return self._read().item(*index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor becomes an array by a copy; np.from_dlpack shares its memory")
        return self.numpy() if dtype is None else self._read().astype(dtype, order="C")

    def __dlpack__(self, **options: Any) -> Any:
        note_lent(self._array)
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if is_inexact(self._dtype) or self._array.size != 1:
            raise TypeError(f"only an integer tensor of one element is an index, not {self._type}")
        return int(self)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor of rank 0 has no len()")
        if self.shape[0] == UNKNOWN:
            raise StateError(f"the length of {self.name!r} is unknown until the run; use paddle.shape(x)[0]")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[position] for position in range(len(self)))

    def __hash__(self) -> int:
        return id(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        head = f"Tensor(shape={self.shape}, dtype={self._dtype.name}, place={CPU}, stop_gradient={self.stop_gradient}"
        if self._data is None:
            return f"{head}, name={self.name!r})"
        return f"{head},\n       {np.array2string(self._data, separator=', ', prefix=' ' * 7, **PRINT_OPTIONS)})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy is a leaf with its own memory."""
        state = {name: value for name, value in vars(self).items() if name not in ("_value", "_base", "_rewrites")}
        return state | {"_data": np.array(self._array), "_wants_gradient": not self.stop_gradient}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _wants_gradient=False)
        self.stop_gradient = not state["_wants_gradient"]

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        twin = memo[id(self)] = copy.copy(self)
        twin.grad = None
        twin._name = f"{self.name}_deepcopy_{next(_NUMBERS)}"
        return twin

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, key: Any) -> Tensor: ...
        def __setitem__(self, key: Any, value: Any) -> None: ...
        def __neg__(self) -> Tensor: ...
        def __invert__(self) -> Tensor: ...
        def __add__(self, other: Tensor | complex) -> Tensor: ...
        def __eq__(self, other: object) -> Tensor: ...  # type: ignore[override]
        def __ne__(self, other: object) -> Tensor: ...  # type: ignore[override]

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __mod__ = __pow__ = __rpow__ = __matmul__ = __and__ = __or__ = __xor__ = __add__
        __lt__ = __le__ = __gt__ = __ge__ = __add__


def array_from(data: Any, dtype: DType | None) -> Array:
    if isinstance(data, Tensor):
        array = data._read()
    else:
        try:
            array = array_of(data)
        except ValueError as error:
            raise OperandError(f"the data is not rectangular: {error}") from None
        if array.dtype.kind in "OSU":
            raise ArgumentTypeError(f"a tensor holds numbers, not {array.dtype} (from {type(data).__name__})")
        if not isinstance(data, np.ndarray | np.generic) and array.dtype == FLOAT64:
            dtype = dtype or float_or(None)
        elif not isinstance(data, np.ndarray | np.generic) and is_complex(array.dtype):
            dtype = dtype or complex_dtype(float_or(None))
        elif array.dtype == np.uint16:
            array = array.view(as_dtype("bfloat16"))
    if dtype is not None and dtype.kind not in "cb" and is_complex(array.dtype):
        array = array.real
    with np.errstate(all="ignore"):
        return array.astype(dtype or as_dtype(array.dtype), order="C")


def method(function: Function) -> Function:
    """Makes a function whose first parameter is a tensor into a method too."""
    setattr(Tensor, function.__name__, function)
    return function
