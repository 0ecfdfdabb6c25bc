"""Runs programs."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, UnsupportedError
from oarlock.ir.regions import asserts
from oarlock.paddle.core.mutation import writable_array
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.program import Program, default_main_program
from oarlock.paddle.static.runner import ProgramRunner
from oarlock.paddle.static.scope import Scope, global_scope
from oarlock.paddle.tensor.storage import DenseTensor


class Executor:
    def __init__(self, place: Place | str | None = None) -> None:
        self.place = as_place(place)

    def run(
        self,
        program: Program | None = None,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Tensor | str | Sequence[Any] | None = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Computes what the fetches and the program's updates of parameters need, and no more.

        The first run of each fetch list compiles it. The two names are labels, and the two switches only tune
        Paddle's own executor.
        """
        program = default_main_program() if program is None else program
        if not isinstance(program, Program):
            raise ArgumentTypeError(f"Executor.run takes a Program, not {type(program).__name__}")
        if not isinstance(feed, Mapping | None):
            raise ArgumentTypeError(f"Executor.run: feed is a dict of arrays by name, not {type(feed).__name__}")
        if scope not in (None, global_scope()):
            raise UnsupportedError("Executor.run takes no scope but the global one: parameters hold their own values")
        while program._initial_values:
            parameter, initial = program._initial_values.pop(0)
            writable_array(parameter)[...] = initial
        recorder = program._recorder
        outputs = [recorder.value_of(tensor) for tensor in _fetched(program, fetch_list)]
        count, followers = len(outputs), recorder.watchers + ([] if program._for_test else recorder.followers)
        outputs += [value for values, _ in followers for value in values]
        if not outputs and (program._for_test or not recorder.updates) and not any(map(asserts, recorder.graph.nodes)):
            return []
        key = (*outputs, *filter(asserts, recorder.graph.nodes), *recorder.updates.items())
        if (runner := program._runners.get(key)) is None:
            runner = program._runners[key] = ProgramRunner(recorder, outputs, program._for_test)
        feeds = {name: _as_array(given) for name, given in (feed or {}).items()}
        arrays = iter(runner.run(feeds))
        results = list(map(Tensor._holding, itertools.islice(arrays, count)))
        for values, follow in followers:
            follow(list(itertools.islice(arrays, len(values))))
        if not return_numpy:
            return results
        return [x.numpy() if x._dtype.name == "bfloat16" else x._array for x in results]

    def close(self) -> None:
        """An executor holds nothing: compiled code belongs to its program."""


def _fetched(program: Program, fetches: Any) -> list[Tensor]:
    if isinstance(fetches, Tensor | str):
        return [program.var(fetches) if isinstance(fetches, str) else fetches]
    if not isinstance(fetches, list | tuple | None):
        raise ArgumentTypeError(f"Executor.run fetches tensors or their names, not {type(fetches).__name__}")
    if fetches is not None and any(item is None for item in fetches):
        raise ArgumentTypeError("Executor.run cannot fetch None; a gradient is None where stop_gradient is set")
    return [tensor for item in fetches or () for tensor in _fetched(program, item)]


def _as_array(feed: Any) -> Any:
    if isinstance(feed, DenseTensor):
        feed = feed._tensor
    if isinstance(feed, np.ndarray) and feed.dtype == np.uint16:
        feed = Tensor(feed)  # The bits of bfloat16.
    return feed._array if isinstance(feed, Tensor) else feed
