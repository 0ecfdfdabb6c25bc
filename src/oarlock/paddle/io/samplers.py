"""Orders in which to take a dataset's samples. As in Paddle, NumPy's global generator makes the random ones."""

import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from oarlock.errors import OperandError, UnsupportedError

Item = TypeVar("Item")


def in_batches(items: Iterable[Item], size: int, drop_last: bool) -> Iterator[list[Item]]:
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, size)), [])
    return (batch for batch in batches if len(batch) == size or not drop_last)


def checked_count(owner: object, name: str, count: int, least: int = 1) -> int:
    if not isinstance(count, int | np.integer) or count < least:
        raise OperandError(f"{type(owner).__name__}: {name} must be a whole number of at least {least}, not {count!r}")
    return int(count)


class Sampler(Generic[Item]):
    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Item]:
        raise UnsupportedError(f"{type(self).__name__} does not define __iter__")


class SequenceSampler(Sampler[int]):
    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """If there is a `generator`, it gives the indices."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement, self.generator = replacement, generator
        self._num_samples = None if num_samples is None else checked_count(self, "num_samples", num_samples)
        if not replacement and generator is None and len(self) > len(data_source):
            raise OperandError(f"RandomSampler: {len(self)} of {len(data_source)} samples need replacement=True")

    @property
    def num_samples(self) -> int:
        return self._num_samples or len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return islice(self.generator, len(self))
        return map(int, np.random.choice(len(self.data_source), len(self), self.replacement))

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    def __init__(self, weights: ArrayLike, num_samples: int, replacement: bool = True) -> None:
        self.weights, self.replacement = np.asarray(weights, np.float64), replacement
        self.num_samples = checked_count(self, "num_samples", num_samples)
        if self.weights.ndim != 1 or not np.all(np.isfinite(self.weights) & (self.weights >= 0)):
            raise OperandError("WeightedRandomSampler: the weights must be a vector of finite numbers, none negative")
        if np.count_nonzero(self.weights) < (needed := 1 if replacement else num_samples):
            raise OperandError(f"WeightedRandomSampler: at least {needed} of the weights must be positive")

    def __iter__(self) -> Iterator[int]:
        chances = self.weights / self.weights.sum()
        return map(int, np.random.choice(len(chances), len(self), self.replacement, chances))

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    def __init__(self, indices: Sequence[int]) -> None:
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[position] for position in np.random.permutation(len(self)).tolist())

    def __len__(self) -> int:
        return len(self.indices)


class BatchSampler(Sampler[list[int]]):
    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        self.sampler: Any = sampler
        if dataset is not None and sampler is None:
            self.sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        elif dataset is not None or sampler is None or shuffle:
            raise OperandError("BatchSampler takes either a dataset, which it can shuffle, or a sampler")
        self.batch_size = checked_count(self, "batch_size", batch_size)
        self.shuffle, self.drop_last = shuffle, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return self._batch_count(len(self.sampler))

    def _batch_count(self, samples: int) -> int:
        return samples // self.batch_size if self.drop_last else -(-samples // self.batch_size)


class DistributedBatchSampler(BatchSampler):
    """One replica's share of each epoch. The first samples repeat, so that all shares have one size.

    `num_replicas` and `rank` default to PADDLE_TRAINERS_NUM and PADDLE_TRAINER_ID from the environment.
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        super().__init__(dataset, None, shuffle, batch_size, drop_last)
        replicas = int(os.environ.get("PADDLE_TRAINERS_NUM", "1")) if num_replicas is None else num_replicas
        self.nranks = checked_count(self, "num_replicas", replicas)
        self.local_rank = int(os.environ.get("PADDLE_TRAINER_ID", "0")) if rank is None else rank
        if not 0 <= self.local_rank < self.nranks:
            raise OperandError(f"DistributedBatchSampler: there is no rank {self.local_rank} among {self.nranks}")
        self.dataset, self.epoch = dataset, 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        """The epoch seeds the shuffle, so that the replicas agree on it."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        for shared in in_batches(order.tolist(), self.batch_size * self.nranks, self.drop_last):
            share = len(shared) // self.nranks
            yield shared[self.local_rank * share :][:share]

    def __len__(self) -> int:
        return self._batch_count(self.num_samples)
