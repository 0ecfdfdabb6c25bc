import signal

import numpy as np
import pytest

from tests.support.model_files import PirModel


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache, and the user's cache and precision out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OARLOCK_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("OARLOCK_PRECISION", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_raises():
    """A shell's background job ignores it, and a test that counts on it would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def save_scaling(tmp_path):
    """Saves a model that multiplies rows of 3 by `factors`."""

    def save(factors=(1, 2, 3)):
        model = PirModel()
        weights = model.parameter("w", np.array(factors, np.float32))
        model.output(model.op("multiply", model.input("x", [-1, 3]), weights))
        return model.save(tmp_path / "scaling")

    return save


def pytest_configure():
    """Gives `assert_allclose` the `strict` that it lacks in NumPy 1.26, where the tests run too."""
    loose = np.testing.assert_allclose

    def assert_allclose(actual, desired, *arguments, strict=False, **options):
        if strict:
            actual, desired = np.asarray(actual), np.asarray(desired)
            assert (actual.dtype, actual.shape) == (desired.dtype, desired.shape), options.get("err_msg")
        loose(actual, desired, *arguments, **options)

    if np.__version__.startswith("1."):
        np.testing.assert_allclose = assert_allclose
