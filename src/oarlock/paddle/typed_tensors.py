"""PyTorch's constructors of one dtype. Ported code has them in annotations too, so they are classes."""

from typing import Any

from oarlock.errors import ArgumentTypeError
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.tensor.creation import empty


class _Constructor:
    _dtype: str

    def __new__(cls, *arguments: Any) -> Any:
        """Integers are sizes. Anything else is the data."""
        if all(isinstance(argument, int) for argument in arguments):
            return empty(list(arguments or [0]), cls._dtype)
        if len(arguments) > 1:
            raise ArgumentTypeError(f"{cls.__name__} takes either sizes, or its data in one argument")
        return to_tensor(arguments[0], cls._dtype)


def _constructor(name: str, dtype: str) -> type:
    return type(name, (_Constructor,), {"_dtype": dtype})


BFloat16Tensor = _constructor("BFloat16Tensor", "bfloat16")
BoolTensor = _constructor("BoolTensor", "bool")
ByteTensor = _constructor("ByteTensor", "uint8")
CharTensor = _constructor("CharTensor", "int8")
DoubleTensor = _constructor("DoubleTensor", "float64")
FloatTensor = _constructor("FloatTensor", "float32")
HalfTensor = _constructor("HalfTensor", "float16")
IntTensor = _constructor("IntTensor", "int32")
LongTensor = _constructor("LongTensor", "int64")
ShortTensor = _constructor("ShortTensor", "int16")
