"""The base of all layers."""

from __future__ import annotations

import inspect
import re
import warnings
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir import Array, DType
from oarlock.ir.types import is_float
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype, float_or
from oarlock.paddle.core.mutation import writable_array
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Initializer
from oarlock.paddle.framework.parameter import ParamAttrLike, new_parameter, unique_name
from oarlock.paddle.nn.layer.members import Members, dotted

if TYPE_CHECKING:
    from typing_extensions import Self
Hook = Callable[..., Any]

# Set by `to_static` while it runs a function eagerly, to compile the layers that this calls.
FORWARD_OF: ContextVar[Callable[[Layer], Callable[..., Any]] | None] = ContextVar("forward_of", default=None)

# Where a word starts inside a class name: Conv2DTranspose becomes conv2d_transpose.
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


def in_declarative_mode() -> bool:
    """Whether Python code is being turned into a program."""
    return RECORDER.get() is not None


class HookRemoveHelper:
    def __init__(self, hooks: dict[object, Hook], hook: Hook) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook

    def remove(self) -> None:
        self._hooks.pop(self._key, None)


class Layer(Members):
    def __init__(self, name_scope: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__()
        self.training = True
        self._full_name = unique_name(name_scope or _WORD_START.sub("_", type(self).__name__).lower())
        self._dtype = float_or(dtype).name
        self._forward_pre_hooks: dict[object, Hook] = {}
        self._forward_post_hooks: dict[object, Hook] = {}
        self._state_dict_hooks: dict[object, Hook] = {}

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward()")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if (recorder := RECORDER.get()) is not None:
            forward = recorder.converted(self.forward)
        else:
            forward = self.forward if (forward_of := FORWARD_OF.get()) is None else forward_of(self)
        if not (self._forward_pre_hooks or self._forward_post_hooks):
            return forward(*inputs, **kwargs)
        for hook in list(self._forward_pre_hooks.values()):
            if (changed := hook(self, inputs)) is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        outputs = forward(*inputs, **kwargs)
        for hook in list(self._forward_post_hooks.values()):
            if (changed := hook(self, inputs, outputs)) is not None:
                outputs = changed
        return outputs

    def register_forward_pre_hook(self, hook: Hook) -> HookRemoveHelper:
        """`hook(layer, inputs)` may return other inputs."""
        return HookRemoveHelper(self._forward_pre_hooks, hook)

    def register_forward_post_hook(self, hook: Hook) -> HookRemoveHelper:
        """`hook(layer, inputs, outputs)` may return other outputs."""
        return HookRemoveHelper(self._forward_post_hooks, hook)

    def register_state_dict_hook(self, hook: Hook) -> HookRemoveHelper:
        """`hook(state)` may change what this layer's `state_dict` gives, or return another."""
        return HookRemoveHelper(self._state_dict_hooks, hook)

    def full_name(self) -> str:
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: ParamAttrLike = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
        device: Place | str | None = None,
    ) -> Any:
        """A Parameter, or None if `attr` is False."""
        as_place(device)
        if attr is False:
            return None
        dtype = self._dtype if dtype is None else dtype
        return new_parameter(self._full_name, shape, dtype, attr, is_bias, default_initializer)

    def train(self, mode: bool = True) -> Self:
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def eval(self) -> Self:
        for layer in self.sublayers(include_self=True):
            layer.training = False
        return self

    def apply(self, fn: Callable[[Layer], Any]) -> Self:
        """Children come before their parent."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """A tensor that layers share appears under each of its names."""
        state = OrderedDict() if destination is None else destination
        layers = self.named_sublayers("", True, remove_duplicate=False) if include_sublayers else [("", self)]
        for path, layer in layers:
            saved = {name: buffer for name, buffer in layer._buffers.items() if name not in layer._unsaved_buffers}
            for name, tensor in (layer._parameters | saved).items():
                if tensor is not None:
                    state[structured_name_prefix + dotted(path, name)] = tensor if keep_vars else tensor.detach()
        for hook in self._state_dict_hooks.values() if use_hook else ():
            state = state if (changed := hook(state)) is None else changed
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Gives the missing and the unexpected keys. As in Paddle, an entry of another shape counts as missing."""
        tensors = Layer.state_dict(self, use_hook=False)
        own = {key if use_structured_name else tensor.name: tensor for key, tensor in tensors.items()}
        found: dict[str, Array] = {}
        for key, tensor in own.items():
            if key not in state_dict:
                # Clients filter this warning by its last words, and take any other for an error.
                warnings.warn(f"{key} is not loaded: it is not found in the provided dict", stacklevel=2)
            elif (given := as_tensor(state_dict[key])).shape != tensor.shape:
                warnings.warn(f"{key} is not loaded: its shape is {given.shape}, not {tensor.shape}", stacklevel=2)
            elif given._dtype != tensor._dtype:
                raise OperandError(f"set_state_dict: {key} is {given._dtype}, but the layer's is {tensor._dtype}")
            else:
                found[key] = given._array
        for key, array in found.items():
            np.copyto(writable_array(own[key]), array)
        return [key for key in own if key not in found], [key for key in state_dict if key not in found]

    set_dict = load_dict = set_state_dict

    def to(
        self, device: Place | str | None = None, dtype: DTypeLike | None = None, blocking: bool | None = None
    ) -> Self:
        """Converts the floating-point parameters and buffers in place. On the CPU every copy is blocking."""
        as_place(device)
        if dtype is None:
            return self
        for layer in self.sublayers(include_self=True):
            layer._convert_own_tensors(as_dtype(dtype))
        return self

    def _convert_own_tensors(self, wanted: DType) -> None:
        for tensor in (*self.parameters(include_sublayers=False), *self.buffers(include_sublayers=False)):
            if is_float(tensor._dtype) and tensor._dtype != wanted:
                stopped, tensor.stop_gradient = tensor.stop_gradient, True
                tensor._data, tensor._base = tensor._array.astype(wanted), None
                tensor.stop_gradient = stopped
                if tensor.grad is not None:
                    tensor.grad = Tensor._holding(tensor.grad._array.astype(wanted))
        self._dtype = wanted.name

    def astype(self, dtype: DTypeLike) -> Self:
        return self.to(dtype=dtype)

    def cpu(self) -> Self:
        return self

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        extra = self.extra_repr().splitlines()
        children = [f"({name}): {layer!r}".replace("\n", "\n  ") for name, layer in self._sub_layers.items()]
        if not children and len(extra) <= 1:
            return f"{type(self).__name__}({''.join(extra)})"
        return "\n  ".join([f"{type(self).__name__}(", *extra, *children]) + "\n)"


class FunctionLayer(Layer):
    """A layer that only calls a function with fixed options. They are its attributes, and may be changed."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__()
        self._function, self._option_names = function, tuple(options)
        vars(self).update(options)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._function(*inputs, **kwargs, **self._options())

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._options().items() if value is not None)


def options_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a constructor's `locals()` that its function takes."""
    return {name: value for name, value in arguments.items() if name not in ("self", "name", "__class__")}


def takes_options_of(function: Callable[..., Any], inputs: int = 1) -> Callable[..., None]:
    """The `__init__` of a FunctionLayer whose parameters are those that `function` has after its input tensors."""
    options = list(inspect.signature(function).parameters.values())[inputs:]
    signature = inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *options])

    def __init__(self: FunctionLayer, *arguments: Any, **keywords: Any) -> None:
        try:
            given = signature.bind(self, *arguments, **keywords)
        except TypeError as error:
            raise ArgumentTypeError(f"{type(self).__name__}: {error}") from None
        given.apply_defaults()
        FunctionLayer.__init__(self, function, **options_among(given.arguments))

    vars(__init__)["__signature__"] = signature
    return __init__
