"""Shows a tensor of a program each time it runs."""

import itertools

from oarlock.errors import UnsupportedError
from oarlock.ir import Array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.program import default_main_program
from oarlock.paddle.static.recorder import active_recorder


def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """It prints after the run, and only the forward value. A saved model prints nothing."""
    recorder, runs = active_recorder("Print"), itertools.count()
    if recorder is not default_main_program()._recorder or recorder.is_in_body:
        raise UnsupportedError("Print does not work in a branch, in a loop or under to_static")
    if print_phase.lower() not in ("both", "forward"):
        raise UnsupportedError(
            f"Print: print_phase={print_phase!r} is not supported; print what static.gradients gives"
        )
    heading = [f"Variable: {input.name}"] if print_tensor_name else []

    def show(fetched: list[Array]) -> None:
        if 0 < first_n <= next(runs):
            return
        (array,) = fetched
        elements = array.flat[: None if summarize < 0 else summarize]
        facts = (
            ("message", message, bool(message)),
            ("lod", "{}", print_tensor_lod),
            ("shape", list(array.shape), print_tensor_shape),
            ("layout", "NCHW", print_tensor_layout),
            ("dtype", array.dtype, print_tensor_type),
            ("data", f"[{' '.join(map(str, elements))}]", True),
        )
        print(*heading, *(f"  - {title}: {fact}" for title, fact, is_shown in facts if is_shown), sep="\n")

    recorder.watchers.append(([recorder.value_of(input)], show))
    return input
