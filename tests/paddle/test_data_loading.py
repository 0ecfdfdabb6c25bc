import multiprocessing
import os
from types import SimpleNamespace

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import OperandError
from oarlock.paddle import io
from tests.support.systems import needs_linux


class Computed(io.Dataset):
    def __init__(self, function, length=7):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


class Shards(io.IterableDataset):
    def __iter__(self):
        worker = io.get_worker_info()
        return iter(range(7) if worker is None else range(worker.id, 7, worker.num_workers))


def listed(loader):
    return [batch.tolist() for batch in loader]


@needs_linux
def test_workers_keep_the_order_and_have_random_numbers_of_their_own():
    dataset = Computed(lambda i: {"index": i, "pid": os.getpid(), "noise": np.random.rand(), "name": str(i)})
    batches = list(io.DataLoader(dataset, batch_size=2, num_workers=2))
    assert listed(batch["index"] for batch in batches) == [[0, 1], [2, 3], [4, 5], [6]]
    assert len({int(batch["pid"][0]) for batch in batches} - {os.getpid()}) == 2
    assert batches[0]["noise"].tolist() != batches[1]["noise"].tolist()
    assert batches[0]["name"] == ["0", "1"]


@needs_linux
def test_workers_load_ahead():
    reached = multiprocessing.Event()
    batches = iter(io.DataLoader(Computed(lambda i: i == 2 and (reached.set() or True)), num_workers=1))
    next(batches)
    assert reached.wait(60)


def test_a_shuffle_does_not_depend_on_the_workers():
    orders = []
    for workers in (0, 2):
        np.random.seed(1)
        orders.append(listed(io.DataLoader(Computed(int), batch_size=3, shuffle=True, num_workers=workers)))
    assert orders[0] == orders[1] != [[0, 1, 2], [3, 4, 5], [6]]


@needs_linux
def test_an_iterable_dataset_shards_itself_in_every_epoch():
    assert listed(io.DataLoader(Shards(), batch_size=3, drop_last=True)) == [[0, 1, 2], [3, 4, 5]]
    loader = io.DataLoader(Shards(), batch_size=2, num_workers=2, persistent_workers=True)
    next(iter(loader))
    assert listed(loader) == listed(loader) == [[0, 2], [1, 3], [4, 6], [5]]


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_where_paddle_has_no_workers_the_caller_loads(monkeypatch, system):
    monkeypatch.setattr("oarlock.paddle.io.loader.sys", SimpleNamespace(platform=system))
    with pytest.warns(UserWarning, match="no workers"):
        loader = io.DataLoader(Computed(lambda i: os.getpid()), num_workers=2)
    assert {batch.item() for batch in loader} == {os.getpid()}


def test_datasets_combine():
    pairs = io.TensorDataset([paddle.arange(4), paddle.arange(4) * 2])
    assert [listed(batch) for batch in io.DataLoader(io.Subset(pairs, [3, 1]), batch_size=2)] == [[[3, 1], [6, 2]]]
    joined = io.ConcatDataset([range(2), [], range(5, 7)])
    assert (list(joined), joined[-1]) == ([0, 1, 5, 6], 6)
    assert list(io.ChainDataset([Shards(), Shards()])) == [*range(7)] * 2
    assert io.ComposeDataset([[(1, 2)], [3]])[0] == (1, 2, 3)
    first, second = io.random_split(range(9), [3, 6])
    assert (len(first), sorted([*first, *second])) == (3, [*range(9)])
    assert sorted(io.SubsetRandomSampler([4, 9, 2])) == [2, 4, 9]


def test_other_forms_of_batch():
    assert list(io.DataLoader(Computed(int, 3), batch_size=None)) == [0, 1, 2]
    assert list(io.DataLoader(Computed(int), batch_sampler=[[1, 5], [2]], collate_fn=sum)) == [6, 2]
    feed = paddle.zeros([1])
    assert next(io.DataLoader(Computed(int), [feed], return_list=False)())[0][feed.name].tolist() == [0]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: io.DataLoader(Shards(), shuffle=True),
        lambda: io.DataLoader(Computed(int), batch_size=0),
        lambda: io.DataLoader(Computed(int), batch_sampler=[[0]], batch_size=2),
        lambda: list(io.DataLoader(Computed(np.zeros), batch_size=2)),
        lambda: io.random_split(range(9), [3, 3]),
        lambda: io.TensorDataset([paddle.ones([2]), paddle.ones([3])]),
        lambda: io.DistributedBatchSampler(range(9), 2, num_replicas=2, rank=2),
    ],
)
def test_mistakes_raise(mistake):
    with pytest.raises(OperandError):
        mistake()
