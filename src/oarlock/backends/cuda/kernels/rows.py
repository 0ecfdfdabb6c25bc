"""Softmax and layer norm: a team makes a few passes over each row."""

import functools
import math
from collections.abc import Callable, Iterator

from oarlock import primitives as p
from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.cuda.kernels.teams import Combine, Team, team_sizes
from oarlock.backends.generated.fused import Fused
from oarlock.backends.generated.kernel import Lanes
from oarlock.backends.generated.views import counter
from oarlock.codegen.lanes import lanes_of
from oarlock.codegen.registers import Reg, lanewise, larger
from oarlock.codegen.types import F32
from oarlock.codegen.vector_math import exp
from oarlock.ir import Node
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import product

_Map = Callable[[Reg], Reg]


def emit_rows(job: Job, node: Node) -> Iterator[Kernel]:
    (x,) = node.inputs
    width = job.widest(x.shape[-1], x)
    for members in team_sizes(x.shape[-1] // width, side_by_side=False):
        row = _Row(job, node, width, members)
        row.write(_softmax(row) if node.op is p.softmax else _layer_norm(row, node.attrs["epsilon"]))
        yield row.kernel


class _Row:
    def __init__(self, job: Job, node: Node, width: int, members: int) -> None:
        (self._x,), self._width = node.inputs, width
        *leading, self.length = self._x.shape
        self._team = Team(job, f"float32_{node.op.name}", product(leading), self.length // width, members)
        self.kernel = self._team.kernel
        self._row, self._column = counter("row", product(leading)), counter("column", self.length)
        self._index = (*unflatten_index(self._row.size, leading), self._column.size)

    def fold(self, term: _Map, combine: Combine = Reg.__add__, neutral: float = -0.0) -> Reg:
        type = F32.vector(self._width if self._width > 1 else 0)
        own = self._team.fold(lambda vector: term(self._load(vector)), type, combine, neutral)
        return self._team.pooled(functools.reduce(combine, lanes_of(own)), combine)

    def write(self, result: _Map) -> None:
        fused = Fused(self.kernel, self._index)
        for vector, _ in self._team.share():
            fused.write(self._lanes(vector), result(self._load(vector)))

    def _load(self, vector: Reg) -> Reg:
        return self.kernel.read(self._x, self._index, self._lanes(vector))

    def _lanes(self, vector: Reg) -> Lanes:
        return Lanes({self._row: self._team.number, self._column: vector * self._width}, self._column, self._width)


def _softmax(row: _Row) -> _Map:
    peak = row.fold(lambda x: x, larger, -math.inf)
    factor = 1 / row.fold(lambda x: exp(x - peak))
    return lambda x: exp(x - peak) * factor


def _layer_norm(row: _Row, epsilon: float) -> _Map:
    share = 1 / row.kernel.f.constant(row.kernel.index(row.length)).to(F32)
    mean = row.fold(lambda x: x) * share
    factor = 1 / lanewise("sqrt", row.fold(lambda x: (x - mean) * (x - mean)) * share + epsilon)
    return lambda x: (x - mean) * factor
