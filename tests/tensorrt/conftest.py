import gc

import pytest

from oarlock.backends.cuda.driver import open_gpu
from oarlock.errors import UnsupportedError
from tests.tensorrt import fake_gpu


@pytest.fixture
def fake(monkeypatch):
    """The driver of a fake GPU."""
    yield fake_gpu.install(monkeypatch)
    gc.collect()


@pytest.fixture
def real():
    try:
        open_gpu()
    except UnsupportedError as error:
        pytest.skip(str(error))


@pytest.fixture(params=["fake", "real"])
def gpu(request):
    request.getfixturevalue(request.param)


@pytest.fixture
def no_gpu():
    try:
        open_gpu()
    except UnsupportedError:
        return
    pytest.skip("there is a GPU")
