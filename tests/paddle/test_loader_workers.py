"""Whatever befalls a loader's worker or its parent, nothing hangs and no process stays behind."""

import multiprocessing
import os
import select
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from oarlock.errors import StateError
from oarlock.paddle import io
from tests.paddle.test_data_loading import Computed, listed
from tests.support.systems import needs_linux

pytestmark = needs_linux

# Its workers are stuck, and a child that it forked later holds all that they could learn of its end from.
PARENT = """
import os, signal, sys, time
from oarlock.paddle import io

class Stuck(io.Dataset):
    def __len__(self):
        return 9

    def __getitem__(self, index):
        time.sleep(600 * (index > 1))
        return index

batches = iter(io.DataLoader(Stuck(), num_workers=2))
next(batches)
if not os.fork():
    os.close(1)
    sys.stdin.read()
    os._exit(0)
"""


class Picky(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def fail(error):
    raise error


@pytest.fixture(autouse=True)
def no_worker_stays():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (lambda i: os._exit(3), "died with status 3"),
        (lambda i: sys.exit(0), "died with status 0"),
        (lambda i: os.kill(os.getpid(), signal.SIGKILL), "died of signal 9, perhaps for lack of memory"),
        (lambda i: threading.Lock(), "cannot be pickled"),
        (lambda i: fail(Picky("this", "that")), "Picky: this and that"),
    ],
)
def test_a_worker_s_trouble_is_an_error(sample, message):
    with pytest.raises(StateError, match=message):
        list(io.DataLoader(Computed(sample), num_workers=2, collate_fn=list))


def test_an_exception_keeps_its_type_its_turn_and_its_traceback():
    batches = iter(io.DataLoader(Computed(lambda i: 1 // (1 - i)), num_workers=2))
    assert next(batches).tolist() == [1]
    with pytest.raises(ZeroDivisionError) as caught:
        next(batches)
    assert "1 // (1 - i)" in str(caught.value.__cause__)
    with pytest.raises(KeyError):
        list(io.DataLoader(Computed(int), num_workers=1, worker_init_fn=lambda number: {}[number]))


def test_a_worker_that_dies_halfway_through_sending_a_batch():
    def sample(index):
        if index:
            time.sleep(0.01)
            os._exit(1)
        return np.zeros(50_000_000, np.uint8)

    with pytest.raises(StateError, match="died"):
        list(io.DataLoader(Computed(sample), batch_size=None, num_workers=1, timeout=20))


def test_a_stuck_worker_is_ended_after_the_timeout(monkeypatch):
    monkeypatch.setattr("oarlock.paddle.io.workers._PATIENCE_SECONDS", 0.1)
    with pytest.raises(StateError, match="timeout"):
        list(io.DataLoader(Computed(lambda i: threading.Event().wait()), num_workers=1, timeout=0.2))


def test_large_keys_and_large_batches_do_not_block_each_other():
    loader = io.DataLoader(Computed(int, 600_000), batch_size=200_000, num_workers=1)
    assert [int(batch[0]) for batch in loader] == [0, 200_000, 400_000]


def test_an_interrupt_is_for_the_parent_to_act_on():
    dataset = Computed(lambda i: os.kill(os.getpid(), signal.SIGINT) or i, 2)
    assert listed(io.DataLoader(dataset, num_workers=1)) == [[0], [1]]


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_no_worker_outlives_its_parent(ending):
    command, pipe = [sys.executable, "-W", "ignore", "-c", PARENT + ending], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as parent:
        assert parent.wait(60) == (-signal.SIGKILL if ending else 0)
        # The output ends when the last worker does.
        assert select.select([parent.stdout], [], [], 20)[0]
