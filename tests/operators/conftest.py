from functools import cache

import pytest

from modelzoo.cache import REPOSITORY
from modelzoo.processes import run_python


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives a format's folder of cases. One run of Paddle writes them all."""

    @cache
    def export(format):
        folder = tmp_path_factory.mktemp(format)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(REPOSITORY)
            run_python("-m", "tests.operators.export_cases", format, folder)
        return folder

    return export
