"""What a transform is, and how transforms are chained."""

from collections.abc import Callable, Sequence
from typing import Any

from oarlock.errors import OperandError, UnsupportedError


class Compose:
    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.transforms)})"


class BaseTransform:
    """`keys` says what each item of a tuple is; a subclass defines `_apply_<key>`. Further items pass through."""

    def __init__(self, keys: Sequence[str] | None = None) -> None:
        if not isinstance(keys, Sequence | None):
            raise OperandError(f"{type(self).__name__}: keys must be a sequence, not {keys!r}")
        self.keys = ("image",) if keys is None else keys
        self.params: Any = None
        for key in self.keys:
            if not hasattr(self, f"_apply_{key}"):
                raise UnsupportedError(f"{type(self).__name__} cannot transform {key!r}")

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        changed = [getattr(self, f"_apply_{key}")(item) for key, item in zip(self.keys, items, strict=False)]
        results = (*changed, *items[len(changed) :])
        return results[0] if len(results) == 1 else results

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        """Whatever the items of one call must share, such as a random draw."""
