"""Reductions. The lanes lie along the last axis, whether it is kept or reduced."""

import functools
from collections.abc import Iterator

from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.cuda.kernels.teams import Team, team_sizes
from oarlock.backends.generated.combining import combiner
from oarlock.backends.generated.fused import Fused
from oarlock.backends.generated.kernel import Lanes
from oarlock.backends.generated.views import counter
from oarlock.codegen.lanes import lanes_of
from oarlock.codegen.registers import Reg
from oarlock.codegen.types import SCALARS
from oarlock.ir import Node
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import product


def emit_reduce(job: Job, node: Node) -> Iterator[Kernel]:
    reduction = _Reduction(job, node)
    return map(reduction.emit, team_sizes(reduction.terms, reduction.keeps_lanes))


class _Reduction:
    def __init__(self, job: Job, node: Node) -> None:
        self.job, self.kind, (self.x,) = job, node.attrs["kind"], node.inputs
        reduced = [size if axis in node.attrs["axes"] else 1 for axis, size in enumerate(self.x.shape)]
        results, terms = node.output.type.count, product(reduced)
        last = max((axis for axis, size in enumerate(self.x.shape) if size != 1), default=0)
        self.keeps_lanes = last not in node.attrs["axes"]
        self.width = job.widest(self.x.shape[last] if self.x.rank else 1, self.x)
        self.teams, self.terms = (results // self.width, terms) if self.keeps_lanes else (results, terms // self.width)
        self.result, self.term = counter("result", results), counter("term", terms)
        self.result_index = unflatten_index(self.result.size, node.output.shape)
        self.index = [a + b for a, b in zip(self.result_index, unflatten_index(self.term.size, reduced), strict=True)]

    def emit(self, members: int) -> Kernel:
        x, width = self.x, self.width
        team = Team(self.job, f"{x.dtype}_reduce_{self.kind}", self.teams, self.terms, members, self.keeps_lanes)
        kernel, (combine, neutral) = team.kernel, combiner(self.kind, x.dtype)
        lanes = width if self.keeps_lanes else 1
        at = Lanes({self.result: team.number * lanes}, self.result, lanes)

        def load(term: Reg) -> Reg:
            if self.keeps_lanes:
                return kernel.read(x, self.index, at.within({self.term: term}))
            return kernel.read(x, self.index, Lanes({**at.bindings, self.term: term * width}, self.term, width))

        total = team.fold(load, SCALARS[x.dtype.name].vector(width if width > 1 else 0), combine, neutral)
        total = team.pooled(total if self.keeps_lanes else functools.reduce(combine, lanes_of(total)), combine)
        with kernel.f.when(team.is_leader):
            Fused(kernel, self.result_index).write(at, total)
        return kernel
