"""How `Compiled` compiles and checks graphs for the GPU: on a real one, or on the emulator."""

import dataclasses
import inspect
from functools import partial

import numpy as np

from oarlock.codegen.targets import select_target
from oarlock.engine.compiler import compile_graph
from oarlock.engine.options import Options
from oarlock.ir.sizes import evaluate
from tests.cuda.assembling import ARCHITECTURES, assemble
from tests.cuda.emulated import run_program
from tests.support.graphs import call_with, with_executables

# As a share of the largest result. TF32 and half precision both keep 11 bits.
_LEAST_TOLERANCE = {"fp32": 0, "tf32": 2e-3, "fp16": 2e-3}
# What the emulator tries of a sweep.
_MOST_SIZES, _MOST_FLOPS = 4, 2e7


def portable_tests(*modules):
    """The tests that leave the choice of a target to fixtures, by name."""
    tests = [
        (name, test)
        for module in modules
        for name, test in vars(module).items()
        if name.startswith("test_") and {"target", "targets"} & set(inspect.signature(test).parameters)
    ]
    assert len(dict(tests)) == len(tests), "two tests have one name"
    return dict(tests)


@dataclasses.dataclass(frozen=True)
class RealGpu:
    precision: str
    backend = "cuda"
    # The halves in one access. Tests put sizes on both sides of it.
    lanes = 8

    @property
    def least_tolerance(self):
        return _LEAST_TOLERANCE[self.precision]

    def compile(self, graph, precision):
        return compile_graph(graph, Options(self.backend, precision or self.precision, select_target(None)))

    @property
    def longest_axis(self):
        """Along a longer one, a launch that is meant for short ones takes too long, and its sums lose digits."""
        return 100_000

    def variants(self, plan, all_sizes):
        """Between them, they make every launch of every choice."""
        axes = [size for type in plan.inputs.values() for size in type.shape]
        if any(evaluate(size, call_with(sizes).sizes) > self.longest_axis for sizes in all_sizes for size in axes):
            return {"the cheapest launches": plan}
        choices = [launches for stage in plan.stages for launches in stage.executable.program.choices]
        numbers = range(max(map(len, choices), default=1))
        return {f"launch {number}": with_executables(plan, partial(_forced, number=number)) for number in numbers}

    def affordable(self, plan, all_sizes):
        return all_sizes


@dataclasses.dataclass(frozen=True)
class EmulatedGpu(RealGpu):
    exhaustive: bool

    @property
    def longest_axis(self):
        return super().longest_axis if self.exhaustive else 2000

    def compile(self, graph, precision):
        return with_executables(super().compile(graph, precision), _emulated)

    def affordable(self, plan, all_sizes):
        """Sizes from all over the sweep, without the costly ones. The cheapest always stays."""
        if self.exhaustive:
            return all_sizes

        def flops(sizes):
            return sum(evaluate(step.flops, call_with(sizes).sizes) for step in plan.steps)

        cheap = [sizes for sizes in all_sizes if flops(sizes) <= _MOST_FLOPS] or [min(all_sizes, key=flops)]
        positions = np.linspace(len(cheap) - 1, 0, min(len(cheap), _MOST_SIZES)).astype(int)
        return [cheap[position] for position in positions]


class EmulatedSegment:
    def __init__(self, program, steps):
        self.program, self.steps = program, steps

    def run(self, inputs, call):
        return run_program(self.program, inputs, call.sizes, steps=self.steps)


def _emulated(executable):
    if executable.steps and executable.steps[0].backend != RealGpu.backend:
        return executable
    for launches in executable.program.choices:
        for launch in launches:
            for architecture in ARCHITECTURES:
                assemble(launch.code.ptx, architecture)
    return EmulatedSegment(executable.program, executable.steps)


def _forced(segment, number):
    choices = [[launches[number % len(launches)]] for launches in segment.program.choices]
    return type(segment)(dataclasses.replace(segment.program, choices=choices), segment.steps)
