"""Running compiled programs from the host's arrays."""

import inspect
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import driver as bindings

import oarlock
from oarlock import paddle
from oarlock.backends.cuda import session, stream
from oarlock.backends.cuda.driver import open_gpu
from oarlock.backends.cuda.modules import load_modules
from oarlock.backends.cuda.program import Code
from oarlock.errors import OutOfRangeError, StateError, UnsupportedError
from tests.cuda import fake_driver
from tests.cuda.running import DIGITS, assert_agrees, load, noise, only, save


def affine(folder):
    return load(lambda x: x * 2 + 1, folder, x=[-1, 4])


def assert_affine(engine, rows, seed=0):
    x = noise(rows, 4, seed=seed)
    np.testing.assert_allclose(only(engine, x=x), x * 2 + 1, 1e-6, strict=True)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("tf32", 1e-2), ("fp16", 1e-2)])
def test_a_model_runs_at_new_and_repeated_sizes(driver, precision, tolerance):
    engine = oarlock.load(DIGITS, backend="cuda", precision=precision)
    assert {step.backend for step in engine.explain()} == {"cuda"}
    for seed, batch in enumerate((1, 1, 1, 5, 1, 1, 5)):
        assert_agrees(engine, DIGITS, tolerance, image=noise(batch, 1, 8, 8, seed=seed).transpose(0, 1, 3, 2))


def test_repeated_sizes_replay_a_graph_and_do_nothing_else(fake, tmp_path):
    engine = affine(tmp_path)
    assert_affine(engine, 3)
    assert fake.calls["cuLaunchKernelEx"] == 1 and not fake.graphs
    assert_affine(engine, 3, seed=1)
    fake.calls.clear()
    assert_affine(engine, 3, seed=2)
    assert list(fake.calls.elements()) == [
        "cuMemcpyHtoDAsync",
        "cuGraphLaunch",
        "cuMemcpyDtoHAsync",
        "cuStreamSynchronize",
    ]


def test_graphs_are_few_and_go_when_the_arena_moves(fake, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_MOST_REMEMBERED_SIZES", 3)
    engine = affine(tmp_path)
    for rows in (9, 9, 2, 2, 3, 3, 4, 4, 5, 5):
        assert_affine(engine, rows)
    assert len(fake.graphs) == 3
    assert_affine(engine, 500)
    assert not fake.graphs and len(fake.allocated) == 2


def test_a_spoilt_capture_costs_only_the_graph(fake, tmp_path):
    engine, fake.spoils_captures = affine(tmp_path), True
    for seed in range(3):
        assert_affine(engine, 3, seed)
    fake.spoils_captures = False
    assert_affine(engine, 3)
    assert len(fake.graphs) == 1


def test_engines_share_modules_and_give_everything_back(fake, tmp_path):
    first, second = affine(tmp_path), affine(tmp_path)
    for engine in (first, second, first, second):
        assert_affine(engine, 3)
    assert fake.calls["cuModuleLoadDataEx"] == 1
    del first, engine
    assert_affine(second, 3)
    del second
    assert not fake.leftovers() and not fake.stack()


@pytest.mark.parametrize("most_pinned", [1 << 12, 1 << 26])
def test_large_arrays_travel_in_pieces(driver, tmp_path, monkeypatch, most_pinned):
    monkeypatch.setattr(stream, "_PIECE_BYTES", 1 << 10)
    monkeypatch.setattr(stream, "_MOST_PINNED_BYTES", most_pinned)
    engine = load(lambda x, y: (x + y, x - y, x[0]), tmp_path, x=[-1, 4], y=[-1, 4])
    for seed, rows in enumerate((64, 65, 1000, 1000, 128, 1000)):
        x, y = noise(rows, 4, seed=seed), noise(4, rows, seed=9).T
        for actual, expected in zip(engine.run({"x": x, "y": y}).values(), (x + y, x - y, x[0]), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)


def test_empty_tensors_and_scalars(driver, tmp_path):
    path = save(lambda x, s: (x.exp()[2:] * s, x.sum(), s + 1), tmp_path, x=[-1, 4], s=[])
    engine = oarlock.load(path, backend="cuda")
    for rows in (1, 1, 1, 5, 0, 0, 0):
        assert_agrees(engine, path, x=noise(rows, 4), s=np.float32(3))


def test_an_index_out_of_range_raises_as_on_the_cpu(driver, tmp_path):
    path = save(paddle.nn.Embedding(5, 4), tmp_path, ids=([3], "int64"))
    engine = oarlock.load(path, backend="cuda")
    with pytest.raises(OutOfRangeError, match="index 7 is out of range for an axis of size 5") as expected:
        only(oarlock.load(path), ids=[0, 7, 2])
    for _ in range(3):
        with pytest.raises(OutOfRangeError) as actual:
            only(engine, ids=[0, 7, 2])
        assert str(actual.value) == str(expected.value)
        assert_agrees(engine, path, ids=np.array([0, 4, 2]))


def test_threads_get_their_own_answers(driver, tmp_path):
    engines = [affine(tmp_path), affine(tmp_path)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: assert_affine(engines[seed % 2], 1 + seed % 7 * 40, seed), range(80)))


def test_a_segment_pickles_after_it_has_run(driver, tmp_path):
    assert_affine(engine := affine(tmp_path), 3)
    for stage in (plan := pickle.loads(pickle.dumps(engine._plan))).stages:
        assert stage.executable._session is None
    assert_affine(oarlock.Engine(plan, None, 1), 3)


def test_a_warm_start_needs_no_compiler(driver, request):
    oarlock.load(DIGITS, backend="cuda")
    fake = "import pytest; from tests.cuda.fake_driver import install; install(pytest.MonkeyPatch())"
    script = f"""{"" if request.config.getoption("--gpu") else fake}
import sys, numpy, oarlock
oarlock.load({str(DIGITS)!r}, backend="cuda").run({{"image": numpy.zeros((1, 1, 8, 8))}})
print([name for name in ("llvmlite", "google.protobuf") if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=DIGITS.parents[2]) == "[]\n"


def test_each_step_is_timed(driver):
    engine = oarlock.load(DIGITS, backend="cuda")
    timings = engine._time_steps({"image": noise(1, 1, 8, 8)})
    assert [timing.step for timing in timings] == list(engine.explain())
    assert all(timing.seconds > 0 for timing in timings)


def test_sizes_that_are_too_large_are_refused(driver, tmp_path):
    engine = load(lambda x, y: x * y, tmp_path, x=[-1, 1], y=[1, -1])
    with pytest.raises(UnsupportedError, match="too large for the GPU's kernels: it needs 2500000000 elements"):
        only(engine, x=noise(50000, 1), y=noise(1, 50000))
    np.testing.assert_array_equal(only(engine, x=noise(3, 1), y=noise(1, 2)), noise(3, 1) * noise(1, 2))


def test_a_full_gpu_leaves_the_engine_usable(fake, tmp_path):
    assert_affine(engine := affine(tmp_path), 3)
    fake.is_full = True
    with pytest.raises(StateError, match=r"a fake GPU has no room for another \d.\d MiB"):
        assert_affine(engine, 30000)
    fake.is_full = False
    assert_affine(engine, 3)


def test_a_kernel_that_does_not_load_is_named_with_the_reason(driver):
    with pytest.raises(StateError, match=r"cannot load the kernel broken: .*CUDA_ERROR_\w+: \w"):
        load_modules(open_gpu(), [Code("broken", ".version 8.0\n.target sm_80\nnonsense", 32, 0)])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"capability": (7, 5)}, "compute capability 7.5, .* needs 8.0"), ({"device_count": 0}, "there is no GPU 0")],
)
def test_the_load_says_why_there_is_no_gpu_to_use(fake, change, message):
    vars(fake).update(change)
    with pytest.raises(UnsupportedError, match=message):
        oarlock.load(DIGITS, backend="cuda")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_a_clear_error(driver, tmp_path):
    assert_affine(engine := affine(tmp_path), 3)

    def child():
        for attempt in (lambda: assert_affine(engine, 3), lambda: oarlock.load(DIGITS, backend="cuda")):
            with pytest.raises(StateError, match="does not survive a fork"):
                attempt()

    (process := multiprocessing.get_context("fork").Process(target=child)).start()
    process.join()
    assert process.exitcode == 0
    assert_affine(engine, 3)


def test_the_fake_takes_what_the_real_bindings_take():
    for name, method in vars(fake_driver.Driver).items():
        if name.startswith("cu"):
            real, fake = (inspect.signature(found).parameters for found in (getattr(bindings, name), method))
            assert len(real) == len(fake) - 1, name
