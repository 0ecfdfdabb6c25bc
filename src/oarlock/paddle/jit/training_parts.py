"""Where a function in training cannot be compiled as a whole, the large layers that it calls still can.

A recogniser's head may cut its labels to the longest, say, while its backbone does most of the work.
"""

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any

from oarlock.paddle.core.dispatch import CASTING
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.training import Training, is_training
from oarlock.paddle.nn.layer.layers import FORWARD_OF, Layer
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import leaves, with_leaves
from oarlock.recent import Recent

# A smaller layer does about as well on hot operators, which like layers share.
LEAST_SUBLAYERS = 16
_MOST_PARTS = 256


class Parts:
    def __init__(self) -> None:
        self._trainings: Recent[Hashable, Training] = Recent(_MOST_PARTS)

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        token = FORWARD_OF.set(self._forward_of)
        try:
            return function(*args, **kwargs)
        finally:
            FORWARD_OF.reset(token)

    def _forward_of(self, layer: Layer) -> Callable[..., Any]:
        """A `forward` that is no method is under `to_static` already, or the user's own business."""
        layers = layer.sublayers(include_self=True)
        if len(layers) > LEAST_SUBLAYERS and inspect.ismethod(layer.forward) and is_training(layers):
            return functools.partial(self._call, layer.forward, layers) if CASTING.get() is None else layer.forward
        return layer.forward

    def _call(self, forward: Callable[..., Any], layers: list[Layer], /, *args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(forward).bind(*args, **kwargs)
        inputs = leaves(arguments.arguments, Tensor)
        specs = [InputSpec(x.shape, x.dtype, None, x.stop_gradient) for x in inputs]
        arguments.arguments = with_leaves(arguments.arguments, Tensor, specs)
        training = self._trainings[forward] = self._trainings.get(forward) or Training(forward, warns=False)
        step = training.step_for(arguments, inputs, layers)
        return forward(*args, **kwargs) if step is None else step.run(inputs)
