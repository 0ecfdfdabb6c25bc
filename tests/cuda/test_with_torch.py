"""DLPack, streams and memory on a real GPU, with PyTorch as the other library."""

import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from tests.cuda.running import DIGITS, load, noise, only

# The cycles for which a stream is kept busy: some tens of milliseconds.
DELAY = 50_000_000


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture
def double(torch, tmp_path):
    engine = load(lambda x: x + x, tmp_path, x=[-1, 4])
    return lambda x: torch.from_dlpack(only(engine, x=x))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "int64", "bool"])
def test_tensors_go_both_ways_without_a_copy(torch, tmp_path, dtype):
    engine = load(lambda x: x.flip(0), tmp_path, x=([-1, 4], dtype))
    for rows in (3, 3, 3, 1, 0):
        x = torch.from_numpy((noise(rows + 1, 4) * 3).round().astype(dtype)).cuda()[1:]
        output = only(engine, x=x)
        shared = torch.from_dlpack(output)
        assert shared.dtype == x.dtype and torch.equal(shared, x.flip(0))
        assert not rows or shared.data_ptr() == output.block.address


def test_bad_feeds_are_explained(torch, double):
    x = torch.ones(4, 4, device="cuda")
    for feed, message in (
        (x.T, "must be contiguous"),
        (x.bfloat16(), "has dtype bfloat16, but must be float32"),
        (x.clone().requires_grad_(), "cannot be shared through DLPack"),
    ):
        with pytest.raises(oarlock.InputError, match=message):
            double(feed)
    with pytest.raises(oarlock.InputError, match=r"'image' is not an array: .*cpu\(\)"):
        only(oarlock.load(DIGITS, backend="reference"), image=torch.ones(1, 1, 8, 8, device="cuda"))


def test_pinned_tensors_are_the_hosts(torch):
    image = torch.from_numpy(noise(1, 1, 8, 8)).pin_memory()
    assert isinstance(only(oarlock.load(DIGITS, backend="cuda"), image=image), np.ndarray)


@pytest.mark.parametrize("is_default", [True, False])
def test_a_feed_is_read_after_the_work_on_its_stream(torch, double, is_default):
    with torch.cuda.stream(torch.cuda.default_stream() if is_default else torch.cuda.Stream()):
        x = torch.zeros(256, 4, device="cuda")
        for number in range(1, 5):
            torch.cuda._sleep(DELAY)
            x.fill_(number)
            assert (double(x) == 2 * number).all()


def test_a_dropped_output_is_not_reused_while_a_stream_reads_it(torch, double):
    feeds, side = [torch.full((256, 4), float(number), device="cuda") for number in range(40)], torch.cuda.Stream()
    copies = []
    for x in feeds:
        output = double(x)
        with torch.cuda.stream(side):
            torch.cuda._sleep(DELAY // 10)
            copies.append(output.clone())
    torch.cuda.synchronize()
    assert all(torch.equal(found, 2 * x) for found, x in zip(copies, feeds, strict=True))


def test_threads_with_streams_of_their_own(torch, double):
    def work(number):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.full((1 + number % 5 * 999, 4), float(number), device="cuda")
            return torch.equal(double(x), 2 * x)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(400)))


def test_memory_stays_flat_and_comes_back(torch):
    def free():
        gc.collect()
        return torch.cuda.mem_get_info()[0]

    def sweep(engine):
        for batch in [*range(1, 100), 20000] * 2:
            for _ in range(2):
                torch.from_dlpack(only(engine, image=images[:batch]))

    images = torch.rand(20000, 1, 8, 8, device="cuda")
    sweep(engine := oarlock.load(DIGITS, backend="cuda"))
    held = free()
    for _ in range(3):
        sweep(engine)
    assert free() > held - (32 << 20)
    held = free()
    del engine
    assert free() > held + (64 << 20)


def test_the_examples_of_the_manual_run_and_end_cleanly(torch):
    root = DIGITS.parents[2]
    code = "\n".join(re.findall(r"```python\n(.*?)```", (root / "docs" / "gpu.md").read_text(), re.DOTALL))
    script = f"{code}\nkept = torch.from_dlpack(scores)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert done.returncode == 0 and "(16, 10)" in done.stdout and "Exception" not in done.stderr, done.stderr
