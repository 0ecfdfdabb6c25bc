"""From eager code to compiled programs and model files, by tracing."""

from oarlock.paddle.jit.files import TranslatedLayer, load, save
from oarlock.paddle.jit.static_function import not_to_static, to_static

__all__ = ["TranslatedLayer", "load", "not_to_static", "save", "to_static"]
