"""A program while a reader assembles it. Whatever is unsupported is gathered, to be reported all at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from oarlock.errors import ModelError, UnsupportedError
from oarlock.ir import Graph, Origin, Value
from oarlock.operators import Operator


class Draft:
    def __init__(self, path: str) -> None:
        self.path = path
        self.graph = Graph()
        self.parameters: dict[str, Value] = {}
        self._outputs: list[tuple[int, str, Value]] = []
        self._unsupported: Counter[str] = Counter()

    def refuse(self, what: str) -> None:
        self._unsupported[what] += 1

    def add(self, operator: Operator, arguments: Mapping[str, Any], results: Sequence[Value], origin: Origin) -> None:
        if unknown := arguments.keys() - operator.signature.parameters.keys():
            self.refuse(f"{origin.operator} with {', '.join(map(repr, sorted(unknown)))}")
            return
        try:
            operator.signature.bind(**arguments)
        except TypeError as error:
            raise ModelError(f"{self.path}: {origin} is incomplete: {error}") from None
        self.graph.nodes.append(operator.make_node(arguments, results, origin))

    def add_output(self, column: int, name: str, value: Value) -> None:
        self._outputs.append((column, name, value))

    def finish(self) -> None:
        if self._unsupported:
            listed = [f"{what} ({count}x)" for what, count in sorted(self._unsupported.items())]
            raise UnsupportedError(f"{self.path} uses operators that are not supported: {'; '.join(listed)}")
        if not self._outputs:
            raise ModelError(f"{self.path} has no outputs; it is cut short or was not saved for inference")
        for _, name, value in sorted(self._outputs, key=lambda output: output[0]):
            # Results are returned by name, so a variable that is fetched twice needs a second one.
            while name in self.graph.output_names:
                name += "_"
            self.graph.output_names.append(name)
            self.graph.outputs.append(value)
