"""A set of generated functions that are compiled together."""

from oarlock.codegen.function import Function
from oarlock.codegen.targets import Target


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._declarations: dict[str, None] = {}
        self._definitions: dict[str, str] = {}
        self._names_by_body: dict[str, str] = {}

    def define(self, name: str, function: Function, *, exported: bool = False, optimized: bool = True) -> None:
        """Long straight-line code that runs once a call compiles far sooner when it is not `optimized`."""
        self._declarations |= function.emitter.declarations
        self._definitions[name] = (
            f"define {'dso_local' if exported else 'internal'} {function.result or 'void'} "
            f"@{name}({', '.join(map(str, function.parameters))}) #0{'' if optimized else ' noinline optnone'} {{\n"
            f"{function.emitter.text()}\n{'unreachable' if function.result else 'ret void'}\n}}"
        )

    def define_once(self, stem: str, function: Function) -> str:
        """Returns the function's name, which is that of an earlier one if their code is the same."""
        body = function.emitter.text()
        if body not in self._names_by_body:
            self._names_by_body[body] = f"{stem}_{self.target.name}_{len(self._names_by_body)}"
            self.define(self._names_by_body[body], function)
        return self._names_by_body[body]

    def text(self) -> str:
        width = 32 * self.target.lanes
        attributes = f'nounwind "no-builtins" "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
        return "\n".join([*self._declarations, *self._definitions.values(), f"attributes #0 = {{ {attributes} }}"])
