"""Work in one of oneDNN's segments that the next back ends do."""

from collections.abc import Sequence
from dataclasses import dataclass

from oarlock.backends.interface import Backend, Call, Executable
from oarlock.backends.reference import ReferenceBackend
from oarlock.ir import Array, Graph
from oarlock.ir.cached import cached_property


@dataclass(eq=False)
class StandIn:
    """It is compiled when it is first needed, which for most is never."""

    graph: Graph
    backend: Backend

    @cached_property
    def executable(self) -> Executable:
        graph = self.graph
        backend = ReferenceBackend() if any(map(self.backend.refusal, graph.nodes)) else self.backend
        return backend.compile(graph.extract(graph.nodes, graph.inputs, graph.outputs), lambda activity: None)

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        """An input may be held in bfloat16 although the graph says float32."""
        arrays = [x.astype(value.dtype, copy=False) for x, value in zip(inputs, self.graph.inputs, strict=True)]
        return self.executable.run(arrays, Call(call.sizes, call.threads))
