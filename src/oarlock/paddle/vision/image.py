"""Reads pictures, with Pillow or with OpenCV."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from oarlock.errors import DataFileError, UnsupportedError
from oarlock.paddle.nn.functional.arguments import require_choice
from oarlock.paddle.utils import try_import

_BACKENDS = ("pil", "cv2", "tensor")
_backend = "pil"


def set_image_backend(backend: str) -> None:
    global _backend
    require_choice(backend, _BACKENDS, "backend")
    _backend = backend


def get_image_backend() -> str:
    return _backend


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """A Pillow image in the file's own mode, or with "cv2" an array in BGR order."""
    require_choice(backend := backend or _backend, _BACKENDS, "backend")
    if backend == "tensor":
        raise UnsupportedError("image_load reads with 'pil' or 'cv2'; pass its result to transforms.to_tensor")
    return _with_pillow(path) if backend == "pil" else _with_opencv(path)


def _with_pillow(path: str | os.PathLike[str]) -> Any:
    pillow = try_import("PIL.Image")
    try:
        image = pillow.open(path)
        # Pillow would decode on first use, where its errors name no file.
        image.load()
    except FileNotFoundError:
        raise
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
        raise DataFileError(f"{path} cannot be read as a picture: {error}") from None
    return image


def _with_opencv(path: str | os.PathLike[str]) -> Any:
    cv2, content = try_import("cv2"), Path(path).read_bytes()
    if not content or (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)) is None:
        raise DataFileError(f"{path} cannot be read as a picture: it is damaged, or OpenCV lacks its format")
    return pixels
