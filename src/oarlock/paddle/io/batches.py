"""Makes batches from samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, StateError
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.io.samplers import in_batches


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stacks each field of the samples along a new first axis. Strings stay a list."""
    first = batch[0]
    if isinstance(first, np.ndarray | Tensor):
        arrays = [sample._array if isinstance(sample, Tensor) else np.asarray(sample) for sample in batch]
        if len(shapes := {array.shape for array in arrays}) > 1:
            raise OperandError(f"the samples of a batch must have one shape, not {sorted(shapes)}; pass a collate_fn")
        return Tensor._holding(np.stack(arrays)) if isinstance(first, Tensor) else np.stack(arrays)
    if isinstance(first, Number | np.bool_):
        return np.array(batch)
    if isinstance(first, str | bytes):
        return list(batch)
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise ArgumentTypeError(f"a {type(first).__name__} in a sample cannot be batched; pass a collate_fn")
    if len(counts := set(map(len, batch))) > 1:
        raise StateError(f"the samples of a batch must have one number of fields, not {sorted(counts)}")
    return list(map(default_collate_fn, zip(*batch, strict=True)))


def with_tensors(batch: Any) -> Any:
    """Arrays become tensors and, as in Paddle, tuples become lists."""
    if isinstance(batch, np.ndarray):
        return to_tensor(batch)
    if isinstance(batch, Mapping):
        return {key: with_tensors(field) for key, field in batch.items()}
    return list(map(with_tensors, batch)) if isinstance(batch, list | tuple) else batch


@dataclass
class Fetcher:
    """Without a `batch_size`, each sample is passed on by itself."""

    dataset: Any
    collate: Callable[[Any], Any] | None
    batch_size: int | None
    drop_last: bool

    def fetch(self, key: Any) -> Any:
        """`key` is a batch of indices, or else one index."""
        return self._collated(self.dataset[key] if self.batch_size is None else [self.dataset[i] for i in key])

    def stream(self) -> Iterator[Any]:
        """One epoch of an iterable dataset."""
        samples = self.dataset
        batches = samples if self.batch_size is None else in_batches(samples, self.batch_size, self.drop_last)
        return (self._collated(batch) for batch in batches)

    def _collated(self, samples: Any) -> Any:
        if self.collate is not None:
            return self.collate(samples)
        return samples if self.batch_size is None else default_collate_fn(samples)
