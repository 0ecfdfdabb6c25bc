"""Makes each run of a program a step of training."""

from collections.abc import Callable, Iterable, Sequence

from oarlock.ir import Array
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.backward import append_backward
from oarlock.paddle.static.recorder import active_recorder

Pairs = list[tuple[Tensor, Tensor]]


def append_step(
    loss: Tensor,
    parameters: Sequence[Tensor] | None,
    no_grad_set: Iterable[Tensor | str] | None,
    apply_gradients: Callable[[Pairs], None],
) -> Pairs:
    """Each run computes the gradients, and hands them to `apply_gradients` in eager mode. Gives the static pairs."""
    recorder = active_recorder("minimize")
    pairs = append_backward(loss, parameters, no_grad_set)

    def step(arrays: list[Array]) -> None:
        token = RECORDER.set(None)
        try:
            apply_gradients([(pair[0], Tensor._holding(array)) for pair, array in zip(pairs, arrays, strict=True)])
        finally:
            RECORDER.reset(token)

    recorder.followers.append(([recorder.value_of(gradient) for _, gradient in pairs], step))
    return pairs
