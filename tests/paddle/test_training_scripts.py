"""What training scripts, such as PaddleOCR's, use besides layers and optimizers."""

import hashlib
import signal
import subprocess
import sys

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import ModelError, UnsupportedError
from oarlock.paddle import nn
from tests.support.systems import needs_linux

# A limit on the size of files stops each save halfway, with a signal, and then with an error if the process lives.
SAVE_AGAIN = """
import resource, signal, sys
from oarlock import paddle

net = paddle.nn.Linear(300, 300)
save_weights = lambda: paddle.save(net.state_dict(), "latest.pdparams")
export = lambda: paddle.jit.save(net, "inference", [paddle.static.InputSpec([None, 300])])
net.bias.set_value(paddle.ones([300]))
save_weights(), export()
net.bias.set_value(paddle.zeros([300]))
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for handler, error in ((signal.SIG_IGN, OSError), (signal.default_int_handler, KeyboardInterrupt)):
    signal.signal(signal.SIGXFSZ, handler)
    for save in (save_weights, export):
        try:
            save()
        except error:
            print(error.__name__, flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
save_weights()
"""


@needs_linux
def test_a_full_disk_an_interrupt_and_a_kill_leave_the_last_files_whole(tmp_path):
    done = subprocess.run([sys.executable, "-c", SAVE_AGAIN], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["OSError"] * 2 + ["KeyboardInterrupt"] * 2, done.stderr
    assert done.returncode == -signal.SIGXFSZ
    assert paddle.load(tmp_path / "latest.pdparams")["bias"].tolist() == [1] * 300
    assert paddle.jit.load(tmp_path / "inference")(paddle.zeros([1, 300])).tolist() == [[1] * 300]
    # Only the kill gives no chance to tidy up.
    assert len(list(tmp_path.glob(".*.partial"))) == 1


def test_data_parallel_trains_and_saves_as_the_layer_inside():
    inner, other = nn.Linear(3, 2), nn.Linear(3, 2)
    wrapped = paddle.DataParallel(inner, find_unused_parameters=True)
    assert list(wrapped.state_dict()) == ["weight", "bias"]
    assert wrapped.set_state_dict(other.state_dict()) == ([], [])
    with wrapped.no_sync():
        wrapped(paddle.ones([1, 3])).sum().backward()
    assert inner.weight.tolist() == other.weight.tolist()
    assert [x.grad.tolist() for x in wrapped.parameters()] == [[[1, 1]] * 3, [1, 1]]


def test_a_process_knows_its_place_and_does_not_train_alone_among_others(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "3")
    place = paddle.distributed.ParallelEnv()
    assert (place.rank, place.local_rank, place.world_size, place.nranks, place.dev_id) == (3, 3, 4, 4, 0)
    with pytest.raises(UnsupportedError, match="needs communication"):
        paddle.DataParallel(nn.ReLU())


def test_synchronised_norms_take_over_the_tensors_of_the_plain_ones():
    net = nn.Sequential(nn.Sequential(nn.BatchNorm2D(2, momentum=0.5, bias_attr=False)), nn.BatchNorm(2, "relu"))
    x = paddle.randn([4, 2, 3, 3])
    before, expected = net.state_dict(), net(x).numpy()
    net = nn.SyncBatchNorm.convert_sync_batchnorm(net)
    assert (type(net[0][0]), net[0][0]._momentum, type(net[1])) == (nn.SyncBatchNorm, 0.5, nn.BatchNorm)
    assert {key: id(x) for key, x in net.state_dict().items()} == {key: id(x) for key, x in before.items()}
    np.testing.assert_allclose(net(x).numpy(), expected, atol=1e-6)


def test_weights_are_found_where_paddle_would_download_them(tmp_path):
    find, address = paddle.utils.download.get_path_from_url, "https://models.invalid/small.pdparams"
    with pytest.raises(UnsupportedError, match=f"downloads nothing; save {address} as .*small.pdparams"):
        find(address, tmp_path)
    paddle.save([1], path := tmp_path / "small.pdparams")
    assert find(address, tmp_path, hashlib.md5(path.read_bytes()).hexdigest()) == str(path)
    with pytest.raises(ModelError, match="MD5"):
        find(address, tmp_path, "0" * 32)


def test_the_profiler_can_be_imported_but_not_used():
    with pytest.raises(UnsupportedError, match="cProfile"):
        paddle.profiler.Profiler()
