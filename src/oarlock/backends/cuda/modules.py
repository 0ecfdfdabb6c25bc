"""Kernels that are loaded on a GPU. All the segments that have the same code share one."""

import os
from collections.abc import Collection
from weakref import WeakValueDictionary

from oarlock.backends.cuda.driver import Gpu
from oarlock.backends.cuda.program import Code
from oarlock.codegen.helpers import Helpers
from oarlock.errors import StateError

_MOST_THREADS = 16


class Module:
    """It is unloaded when it goes."""

    def __init__(self, gpu: Gpu, code: Code) -> None:
        with gpu.current():
            try:
                handle = gpu.load_module(code.ptx)
            except StateError as error:
                raise type(error)(f"{gpu.name} cannot load the kernel {code.name}: {error}") from None
            gpu.release_with(self, gpu.unload_module, handle)
            self.function = gpu.find_function(handle, code.name, code.shared_bytes)


_loaded: WeakValueDictionary[tuple[Gpu, Code], Module] = WeakValueDictionary()


def load_modules(gpu: Gpu, codes: Collection[Code]) -> dict[Code, Module]:
    modules = {code: module for code in codes if (module := _loaded.get((gpu, code)))}
    if missing := [code for code in codes if code not in modules]:
        with Helpers(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
            for code, module in zip(missing, threads.map(lambda code: Module(gpu, code), missing), strict=True):
                modules[code] = _loaded[gpu, code] = module
    return modules
