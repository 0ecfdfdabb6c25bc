"""A segment as the compiler hands it to the GPU: kernels in PTX, and how to launch them at any sizes."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from oarlock.ir import Array, Size, Symbol, TensorType

# The card's count of multiprocessors. Any size below may use it, beside the segment's own symbols.
MULTIPROCESSORS = Symbol("gpu.multiprocessors", low=1)
# Kernels count in 32 bits. Every count of elements or blocks, and every number that they are given, stays below this.
COUNT_LIMIT = 2**31 - 2**16
ARENA_ALIGNMENT = 256


class Space(Enum):
    WEIGHTS = auto()
    ARENA = auto()
    # The 64-bit words of `generated/status.py`. Before a run, the step's word is -1.
    STATUS = auto()


class Address(NamedTuple):
    space: Space
    # The offset in the weights, or the number of a slot of the arena.
    where: int = 0


@dataclass(frozen=True)
class Reciprocal:
    """Stands for a divisor, so that a kernel can multiply instead. A divisor below 1 counts as 1."""

    divisor: Size

    @staticmethod
    def encode(divisor: int) -> int:
        """For 0 <= n < 2**31, `n // divisor` is `n * low >> high`, with the low and the high 32 bits of this."""
        divisor = max(divisor, 1)
        shift = 31 + (divisor - 1).bit_length()
        return shift << 32 | -(-(1 << shift) // divisor)


# An address and a reciprocal take 64 bits, and a size is a signed 32-bit integer.
Argument = Address | Reciprocal | Size


@dataclass(frozen=True)
class Code:
    """A module with one kernel. Layers that are alike share it."""

    name: str
    ptx: str
    threads: int
    # Dynamic shared memory, at most 99 KiB.
    shared_bytes: int


@dataclass(frozen=True)
class Launch:
    code: Code
    arguments: tuple[Argument, ...]
    # Nothing is launched if there are none.
    blocks: Size
    cost: Size


class Slot(NamedTuple):
    """A buffer of the arena. It starts, aligned, where the highest of the earlier slots in `above` ends."""

    elements: Size
    itemsize: int
    above: tuple[int, ...]


class Port(NamedTuple):
    """An input or an output, which lies in its slot in C order. An input's slot may be reused during the run."""

    slot: int
    type: TensorType


@dataclass(eq=False)
class Program:
    # For each step, launches that all do the same work. The one that costs least at the sizes at hand is taken.
    choices: list[list[Launch]]
    slots: list[Slot]
    inputs: list[Port]
    outputs: list[Port]
    weights: Array
