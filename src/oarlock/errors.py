"""The errors that Oarlock raises."""


class OarlockError(Exception):
    """The base of every error that Oarlock raises on purpose."""


class ModelError(OarlockError):
    """A model's files are missing, damaged, or do not belong together."""


class InputError(OarlockError):
    """The arrays fed to a model are not what it takes."""


class DataFileError(InputError, OSError):
    """A picture, or another file of a dataset, is damaged or of another kind."""


class ModelMemoryError(ModelError, MemoryError):
    """The process cannot have the memory that reading or compiling a model takes."""


class InputMemoryError(InputError, MemoryError):
    """The process cannot have the memory that a run on these inputs takes."""

    @classmethod
    def describe(cls, shapes: dict[str, tuple[int, ...]], cause: MemoryError) -> "InputMemoryError":
        given = "".join(f", input {name!r} has shape {list(shape)}" for name, shape in shapes.items())
        return cls(f"out of memory{given}; feed a smaller input or batch ({cause})")


class UnsupportedError(OarlockError, NotImplementedError):
    """The request is valid, but Oarlock cannot serve it."""


class OperandError(OarlockError, ValueError):
    """An operator was given operands or attributes that break its rules."""


class AxisError(OperandError, IndexError):
    """An axis is outside a tensor's rank. Paddle raises either kind of error, by the operator."""


class OperandTypeError(OperandError, TypeError):
    """An operator was given a dtype that it does not take."""


class ArgumentTypeError(OarlockError, TypeError, ValueError):
    """A function was given a type or a dtype that it does not take. Paddle raises either kind, by the mode."""


class StateError(OarlockError, RuntimeError):
    """The call is not possible now: in this mode, or after what has been done to its tensors."""


class MatrixError(InputError, ValueError):
    """A matrix lacks what a solver or a decomposition needs of its values: it is singular, say, or holds NaN."""


class OutOfRangeError(InputError, IndexError):
    """An index held in a tensor lies outside the axis that it selects from."""

    @classmethod
    def describe(cls, index: int, size: int) -> "OutOfRangeError":
        return cls(f"index {index} is out of range for an axis of size {size}")
