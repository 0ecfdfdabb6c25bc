"""Sources of samples."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Generic, TypeVar

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, OutOfRangeError, UnsupportedError
from oarlock.paddle.core.tensor import Tensor

Sample = TypeVar("Sample")


class Dataset(Generic[Sample]):
    """A subclass gives `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> Sample:
        raise UnsupportedError(f"{type(self).__name__} does not define __getitem__")

    def __len__(self) -> int:
        raise UnsupportedError(f"{type(self).__name__} does not define __len__")


class IterableDataset(Dataset[Sample]):
    """A subclass gives `__iter__`. Each worker of a loader iterates a copy: see `get_worker_info`."""

    def __iter__(self) -> Iterator[Sample]:
        raise UnsupportedError(f"{type(self).__name__} does not define __iter__")

    def __len__(self) -> int:
        # list() asks for the length first, and carries on only after a TypeError.
        raise ArgumentTypeError(f"{type(self).__name__} is an IterableDataset, so it has no length")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    def __init__(self, tensors: Sequence[Tensor]) -> None:
        _require_one_length("TensorDataset", tensors)
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """A sample has the fields of all the datasets' samples at that index."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = list(datasets)
        _require_one_length("ComposeDataset", self.datasets)

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        samples = [dataset[idx] for dataset in self.datasets]
        return tuple(chain.from_iterable(item if isinstance(item, list | tuple) else [item] for item in samples))

    def __len__(self) -> int:
        return len(self.datasets[0])


class Subset(Dataset[Sample]):
    def __init__(self, dataset: Dataset[Sample], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> Sample:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[Sample]):
    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise OperandError("ConcatDataset needs at least one dataset")
        self.cumulative_sizes = list(accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Sample:
        if not -len(self) <= idx < len(self):
            raise OutOfRangeError.describe(idx, len(self))
        idx %= len(self)
        part = bisect_right(self.cumulative_sizes, idx)
        return self.datasets[part][idx - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Sample]):
    def __init__(self, datasets: Iterable[IterableDataset[Sample]]) -> None:
        self.datasets = list(datasets)
        if not all(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise ArgumentTypeError("ChainDataset joins IterableDatasets; ConcatDataset joins the other kind")

    def __iter__(self) -> Iterator[Sample]:
        return chain.from_iterable(self.datasets)


def random_split(dataset: Dataset[Sample], lengths: Sequence[float], generator: None = None) -> list[Subset[Sample]]:
    """`lengths` are counts, or fractions that add up to 1. NumPy's global generator decides."""
    if generator is not None:
        raise UnsupportedError("random_split: `generator` is not supported; seed NumPy with np.random.seed")
    total = len(dataset)
    counts = list(map(int, lengths))
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * fraction) for fraction in lengths]
        spare = total - sum(counts)
        counts = [count + (position < spare) for position, count in enumerate(counts)]
    if sum(counts) != total or min(lengths, default=0) < 0:
        raise OperandError(f"random_split: the lengths {list(lengths)} do not divide a dataset of {total} samples")
    order = np.random.permutation(total).tolist()
    return [Subset(dataset, order[start:end]) for start, end in pairwise([0, *accumulate(counts)])]


def _require_one_length(owner: str, parts: Sequence[Any]) -> None:
    lengths = list(map(len, parts))
    if len(set(lengths)) != 1:
        raise OperandError(f"{owner} needs parts of one length, but their lengths are {lengths}")
