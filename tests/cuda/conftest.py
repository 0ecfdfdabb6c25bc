import gc

import pytest

from oarlock.errors import UnsupportedError
from tests.cuda import fake_driver
from tests.cuda.devices import EmulatedGpu, RealGpu


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the kernels on the GPU instead of the emulator")
    parser.addoption("--every-size", action="store_true", help="emulate even the sizes that take long")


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
    return EmulatedGpu(precision, request.config.getoption("--every-size"))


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
