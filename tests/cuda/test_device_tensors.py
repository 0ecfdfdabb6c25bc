"""Feeds and outputs that stay on the GPU, and tensors between stages."""

import copy
import ctypes
import subprocess
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import oarlock
from oarlock import paddle
from oarlock.backends.cuda import device_memory
from oarlock.backends.cuda.device_array import DeviceArray
from oarlock.backends.cuda.driver import DEFAULT_STREAM
from tests.cuda.running import DIGITS, load, noise, on_device, only, save


class Foreign:
    """Another library's tensor on the GPU. NumPy makes the capsule, so that nothing here is Oarlock's own."""

    def __init__(self, array, edit=lambda view: view, ordinal=0):
        self.memory, self._edit, self._ordinal, self.streams, self.deleted = on_device(array), edit, ordinal, [], 0

    def __dlpack_device__(self):
        return 2, self._ordinal

    def __dlpack__(self, *, stream=None):
        data, dtype = (self.memory.block.address, False), self.memory.dtype
        layout = {"version": 3, "data": data, "shape": self.memory.shape, "typestr": dtype.str}
        view = self._edit(np.asarray(SimpleNamespace(__array_interface__=layout)))
        weakref.finalize(view, lambda: setattr(self, "deleted", self.deleted + 1))
        self.streams.append(stream)
        return view.__dlpack__()


def double(folder):
    return load(lambda x: x * 2, folder, x=[-1, 4])


def words_of(capsule):
    """A `DLTensor` as DLPack's header lays it out: data, device, rank and dtype, and the shape."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    start = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    data, kind, ordinal, rank, code, bits, lanes, shape = np.frombuffer(
        ctypes.string_at(start, 32), "u8,i4,i4,i4,u1,u1,u2,u8"
    )[0].tolist()
    return data, (kind, ordinal), (code, bits, lanes), np.frombuffer(ctypes.string_at(shape, 8 * rank), "i8").tolist()


def test_a_feed_on_the_gpu_gives_outputs_there_and_is_given_back_once(driver, tmp_path):
    engine, x = double(tmp_path), noise(5, 4)
    for runs, (edit, part) in enumerate([(lambda view: view, x), (lambda view: view[2:], x[2:])] * 2):
        output = only(engine, x=(feed := Foreign(x, edit)))
        assert (feed.streams, feed.deleted) == ([DEFAULT_STREAM], 1), runs
        assert (type(output), output.shape, output.dtype) == (DeviceArray, part.shape, np.float32)
        np.testing.assert_array_equal(only(engine, x=output), part * 4)


def test_a_feed_is_read_after_the_work_of_its_producer(fake, tmp_path):
    feed = Foreign(noise(2, 4))
    fake.enqueue(DEFAULT_STREAM, lambda: fake.memory.view(feed.memory.block.address, 32).view("f4").fill(3))
    np.testing.assert_array_equal(only(double(tmp_path), x=feed), np.full((2, 4), 6))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Foreign(np.zeros((2, 4))), "'x' has dtype float64, but must be float32"),
        (lambda: on_device(np.zeros((2, 4), bool)), "'x' has dtype bool, but must be float32"),
        (lambda: Foreign(noise(2, 3)), r"'x' has shape \[2, 3\]"),
        (lambda: Foreign(noise(4, 2), np.transpose), "'x' is on the GPU, so it must be contiguous"),
        (lambda: Foreign(noise(2, 4), ordinal=1), "'x' is on GPU 1, but the engine runs on GPU 0"),
        (lambda: Foreign(noise(2, 4), lambda view: np.broadcast_to(view, (2, 4))), "'x' cannot be shared.*readonly"),
    ],
)
def test_a_bad_feed_is_explained(driver, tmp_path, make, message):
    with pytest.raises(oarlock.InputError, match=message):
        only(double(tmp_path), x=make())


def test_an_engine_on_the_cpu_downloads_an_output(driver):
    engine, image = oarlock.load(DIGITS, backend="reference"), noise(1, 1, 8, 8)
    np.testing.assert_array_equal(only(engine, image=on_device(image)), only(engine, image=image), strict=True)


@pytest.mark.parametrize(
    ("dtype", "described"),
    [
        ("float32", (2, 32, 1)),
        ("float16", (2, 16, 1)),
        ("int64", (0, 64, 1)),
        ("uint8", (1, 8, 1)),
        ("bool", (6, 8, 1)),
    ],
)
@pytest.mark.parametrize("shape", [(2, 3), (), (0, 3)])
def test_a_capsule_describes_the_tensor_and_keeps_it_alive(driver, dtype, described, shape):
    tensor = on_device(np.ones(shape, dtype))
    capsule, alive = tensor.__dlpack__(stream=1, max_version=(1, 0), dl_device=(2, 0), copy=False), weakref.ref(tensor)
    assert words_of(capsule) == (tensor.block.address, (2, 0), described, list(shape))
    del tensor
    assert alive()
    del capsule
    assert not alive()


def test_copies_are_made_on_request_only(driver):
    tensor = on_device(x := noise(2, 3))
    assert words_of(tensor.__dlpack__(copy=True))[0] != tensor.block.address
    twin = copy.copy(tensor)
    assert twin.block.address != tensor.block.address
    on_host = SimpleNamespace(__dlpack__=lambda **_: tensor.__dlpack__(dl_device=(1, 0)))
    for found in (twin, np.from_dlpack(on_host)):
        np.testing.assert_array_equal(found, x)
    for options in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 1)}):
        with pytest.raises(BufferError):
            tensor.__dlpack__(**options)
    with pytest.raises(ValueError, match="only as a copy"):
        np.asarray(tensor, copy=False)


def test_outputs_are_pooled_but_not_while_another_stream_may_read_them(fake, tmp_path):
    engine, seen, stream = double(tmp_path), [], fake._add(fake.streams, [])
    for number in range(60):
        output = only(engine, x=on_device(np.full((1, 4), number, np.float32)))
        address = words_of(output.__dlpack__(stream=stream))[0]
        fake.enqueue(stream, lambda address=address: seen.append(fake.memory.view(address, 4).view("f4")[0]))
    fake._drain(stream)
    assert seen == list(range(0, 120, 2))
    assert fake.allocations < 24 and fake.calls["cuCtxSynchronize"] < 5


def test_the_pool_is_bounded(fake, monkeypatch):
    monkeypatch.setattr(device_memory, "_MOST_POOLED_BYTES", 1 << 16)
    tensors = [on_device(noise(size)) for size in range(1000, 20000, 1000)]
    del tensors
    assert 0 < sum(fake.allocated.values()) <= 1 << 16


def test_tensors_and_capsules_may_outlive_the_interpreter(driver, request):
    fake = "import pytest; from tests.cuda.fake_driver import install; install(pytest.MonkeyPatch())"
    script = f"""{"" if request.config.getoption("--gpu") else fake}
from tests.cuda.running import noise, on_device
kept = [on_device(noise(3)), on_device(noise(3)).__dlpack__()]
kept.append(kept)
try:
    [on_device(noise(3)).__dlpack__(), 1 / 0]
except ZeroDivisionError:
    print("caught")"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=DIGITS.parents[2])
    assert (done.returncode, done.stdout, done.stderr) == (0, "caught\n", "")


def branching(x):
    y = x.exp()
    return paddle.static.nn.cond(y.sum() > 12, lambda: y * 2, lambda: y - 1) + y


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda x: (x.exp().tanh() + x, x.exp().tanh()), {"disabled_ops": ["tanh"]}),
        (lambda x: x.tanh(), {"disabled_ops": ["tanh"]}),
        (lambda x: paddle.masked_select(x.exp(), x > 0.5) * 2, {}),
        (lambda x: (x, x + 1, x + 1, paddle.ones([2])), {}),
        (branching, {}),
    ],
)
def test_stages_on_the_host_get_their_tensors(driver, tmp_path, function, options):
    path = save(function, tmp_path, x=[-1, 4])
    engine, reference = oarlock.load(path, backend="cuda", **options), oarlock.load(path, backend="reference")
    for x in (noise(1, 4), noise(3, 4), noise(0, 4)):
        for feed in (on_device(x), x):
            outputs = list(engine.run({"x": feed}).values())
            assert {type(output) for output in outputs} == {type(feed)}
            assert len({id(tensor) for tensor in (feed, *outputs)}) == 1 + len(outputs)
            for actual, expected in zip(outputs, reference.run({"x": x}).values(), strict=True):
                np.testing.assert_allclose(np.asarray(actual), expected, 1e-5, strict=True)


def test_a_tensor_between_two_segments_stays_on_the_gpu(fake, tmp_path):
    engine = load(lambda x: x.exp() * x.exp().sum(0).tanh(), tmp_path, {"disabled_ops": ["tanh"]}, x=[64, 4])
    assert [stage.is_on_gpu for stage in engine._plan.stages] == [True, False, True]
    only(engine, x=noise(64, 4))
    fake.calls.clear()
    only(engine, x=noise(64, 4))
    assert fake.calls["cuMemcpyDtoHAsync"] == 2  # The sums, and the result.


def test_fed_values_that_decide_shapes_may_be_on_the_gpu(driver, tmp_path):
    options = {"shapes": {"n": oarlock.Profile.of_values([1], [2], [3])}}
    engine = load(lambda x, n: paddle.tile(x.exp(), n), tmp_path, options, x=[4], n=([1], "int64"))
    output = only(engine, x=noise(4), n=on_device(np.array([3])))
    np.testing.assert_allclose(output, np.tile(np.exp(noise(4)), 3), 1e-5)
    with pytest.raises(oarlock.InputError, match=r"holds \[4\], outside its profile"):
        only(engine, x=noise(4), n=on_device(np.array([4])))
