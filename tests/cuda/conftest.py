import gc

import pytest

from oarlock.errors import UnsupportedError
from tests.cuda import fake_driver
from tests.cuda.devices import EmulatedGpu, RealGpu


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the kernels on the GPU instead of the emulator")
    parser.addoption("--exhaustive", action="store_true", help="emulate every size and precision of each sweep")


def pytest_collection_modifyitems(config, items):
    """On the emulator, the cases of a sweep take turns at the precisions."""
    if config.getoption("--gpu") or config.getoption("--exhaustive"):
        return
    cases = {}
    for item in items:
        parameters = dict(item.callspec.params) if hasattr(item, "callspec") else {}
        if "target" in item.fixturenames and parameters.pop("precision", None):
            cases.setdefault((item.originalname, repr(parameters)), []).append(item)
    left_out = {item for turn, same in enumerate(cases.values()) for item in same if item is not same[turn % len(same)]}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def gpu():
    from oarlock.backends.cuda.driver import open_gpu

    try:
        return open_gpu()
    except UnsupportedError as error:
        pytest.skip(f"needs a GPU: {error}")


@pytest.fixture
def precision():
    return "fp32"


@pytest.fixture
def target(request, precision):
    """Takes the processor's place in the tests of tests/backends."""
    if request.config.getoption("--gpu"):
        request.getfixturevalue("gpu")
        return RealGpu(precision)
    return EmulatedGpu(precision, request.config.getoption("--exhaustive"))


@pytest.fixture
def targets(target):
    return [target]


@pytest.fixture
def fake(monkeypatch):
    yield fake_driver.install(monkeypatch)
    gc.collect()


@pytest.fixture
def driver(request):
    """The real one with `--gpu`, and otherwise the fake."""
    request.getfixturevalue("gpu" if request.config.getoption("--gpu") else "fake")
