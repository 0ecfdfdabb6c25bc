"""Datasets, samplers and the loader."""

from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.io.batches import default_collate_fn
from oarlock.paddle.io.datasets import (
    ChainDataset,
    ComposeDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from oarlock.paddle.io.loader import DataLoader
from oarlock.paddle.io.samplers import (
    BatchSampler,
    DistributedBatchSampler,
    RandomSampler,
    Sampler,
    SequenceSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from oarlock.paddle.io.worker_process import get_worker_info

export_definitions(globals())
