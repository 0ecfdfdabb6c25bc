"""A kernel once it is emitted: its code, and how any group of its structure gets its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oarlock.backends.cpu.schedule.table import Launch
from oarlock.backends.device_neutral.kernel import Argument, Derived
from oarlock.backends.device_neutral.storage import Buffer, Storage
from oarlock.codegen.code import Code
from oarlock.codegen.module import Module
from oarlock.ir import Value


@dataclass(frozen=True)
class Template:
    code: Code
    # Its function is only the stem of a name, and its buffers are those of the values that it was emitted for.
    launch: Launch
    values: Sequence[Value]
    contents: Mapping[Buffer, Value | Derived]

    def apply(self, values: Sequence[Value], storage: Storage, module: Module) -> Launch:
        own = dict(zip(self.values, values, strict=True))

        def resolve(argument: Argument) -> Argument:
            if not isinstance(argument, Buffer):
                return argument
            if argument not in self.contents:
                # Scratch memory, which each launch has for itself.
                return replace(argument)
            content = self.contents[argument]
            if isinstance(content, Value):
                return storage.placement(own[content]).buffer
            return content.store(storage.weights, *(np.asarray(own[value].data) for value in content.constants))

        function = module.define_once(self.launch.function, self.code)
        return replace(self.launch, function=function, arguments=list(map(resolve, self.launch.arguments)))
