"""Paddle's converter test: a call of the API, compiled into an engine, against the reference."""

import unittest
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oarlock.errors import StateError
from oarlock.testing.engine_case import EngineCase, Maker, build_case


class EngineTest(unittest.TestCase):
    python_api: Callable[..., Any] | None = None
    api_args: Mapping[str, Any] | None = None
    program_config: Mapping[str, Sequence[str]] | None = None
    min_shape: Mapping[str, Any] | None = None
    opt_shape: Mapping[str, Any] | None = None
    max_shape: Mapping[str, Any] | None = None
    dynamic_shape_data: Mapping[str, Maker] | None = None

    def build_case(self) -> EngineCase:
        if self.python_api is None:
            raise StateError("the test must set python_api")
        limits = [limit or {} for limit in (self.min_shape, self.opt_shape, self.max_shape)]
        fed = (self.program_config or {}).get("feed_list", ())
        return build_case(self.python_api, self.api_args or {}, fed, limits, self.dynamic_shape_data or {})
