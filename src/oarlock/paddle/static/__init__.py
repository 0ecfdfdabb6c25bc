"""Static mode: calls are recorded into a program, which is compiled when it first runs."""

from oarlock.paddle.core.missing_names import offer_on_first_use
from oarlock.paddle.core.tensor import Tensor as Variable
from oarlock.paddle.framework.parameter import create_parameter
from oarlock.paddle.static import nn
from oarlock.paddle.static.assignment import setitem
from oarlock.paddle.static.backward import append_backward, gradients
from oarlock.paddle.static.checkpoints import load, load_program_state, save, set_program_state
from oarlock.paddle.static.executor import Executor
from oarlock.paddle.static.files import load_inference_model, save_inference_model
from oarlock.paddle.static.hints import BuildStrategy, CompiledProgram, cpu_places, device_guard, name_scope
from oarlock.paddle.static.inputs import InputSpec, create_global_var, data
from oarlock.paddle.static.program import Program, default_main_program, default_startup_program, program_guard
from oarlock.paddle.static.scope import Scope, global_scope, scope_guard

__all__ = [
    "BuildStrategy",
    "CompiledProgram",
    "Executor",
    "InputSpec",
    "Program",
    "Scope",
    "Variable",
    "append_backward",
    "cpu_places",
    "create_global_var",
    "create_parameter",
    "data",
    "default_main_program",
    "default_startup_program",
    "device_guard",
    "global_scope",
    "gradients",
    "load",
    "load_inference_model",
    "load_program_state",
    "name_scope",
    "nn",
    "program_guard",
    "save",
    "save_inference_model",
    "scope_guard",
    "set_program_state",
    "setitem",
]

_ON_FIRST_USE = {"averages": ("ExponentialMovingAverage",), "metrics": ("accuracy", "auc"), "printing": ("Print",)}
__all__ += [name for names in _ON_FIRST_USE.values() for name in names]

offer_on_first_use(__name__, **_ON_FIRST_USE)
