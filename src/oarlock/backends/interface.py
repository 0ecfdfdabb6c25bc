"""What the engine asks of a back end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from oarlock.ir import Array, DType, Graph, Guard, Node, Size, Symbol, TensorType
from oarlock.ir.types import BOOL

# Told what a long compilation is doing now.
Progress = Callable[[str], None]

LOOP_BODY = "loop body"


@dataclass(frozen=True)
class Step:
    """One kernel of a run."""

    # Paddle's name for the operator that does the main work, and the variable that it wrote.
    op: str
    variable: str
    backend: str
    # Why the step is not on the back end that was asked for. Empty if it is.
    reason: str
    kernel: str
    result: TensorType
    # The other operators whose work the kernel absorbed.
    fused: tuple[str, ...] = ()
    flops: Size = 0
    # The bodies of its segment's branches and loops that it lies in, outermost first.
    within: tuple[str, ...] = ()


def body_name(op: str, number: int) -> str:
    """For a region of one of `primitives/control.py`."""
    return {"loop": LOOP_BODY, "branch": "if false" if number else "if true"}.get(op, f"case {number + 1}")


def steering_step(node: Node, backend: str, within: tuple[str, ...] = ()) -> Step:
    """For a branch or a loop. The steps of its regions follow it."""
    result = node.outputs[0].type if node.outputs else TensorType(BOOL, ())
    return Step(node.origin.operator, node.origin.variable, backend, "", node.op.name, result, within=within)


@dataclass(frozen=True)
class Call:
    """What holds for every segment during one run."""

    # Those that depend on data are added as the run reaches them.
    sizes: dict[Symbol, int]
    threads: int
    # If given, each segment appends the seconds that each of its steps took.
    seconds: list[float] | None = None
    # If given, generated code takes its results and its arena from this, and holds no memory between runs.
    allocate: Callable[[Sequence[int], DType], Array] | None = None


class UnmetGuardError(Exception):
    """A run has met sizes that its code was not made for."""

    def __init__(self, guard: Guard, sizes: Mapping[Symbol, int]) -> None:
        self.guard, self.sample = guard, {symbol.name: size for symbol, size in sizes.items()}

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.guard.origin, self.guard.explain(self.sample)]))


class Executable(Protocol):
    """A compiled segment. It pickles, for the cache, and any number of threads may run it at once."""

    steps: list[Step]

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        """The inputs have the segment's types. The caller owns the results."""


class Backend(Protocol):
    name: str

    def refusal(self, node: Node) -> str | None:
        """Why the back end cannot take the node, or None if it can."""

    def compile(self, segment: Graph, progress: Progress) -> Executable:
        """The back end may change the segment."""
