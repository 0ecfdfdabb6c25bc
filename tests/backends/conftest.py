import pytest

from oarlock.codegen.targets import host_targets


@pytest.fixture(params=host_targets(), ids=lambda target: target.name)
def target(request):
    return request.param


@pytest.fixture
def targets():
    """For tests that pick one. The fastest comes first."""
    return host_targets()
