"""Reads an image file to the pixels that OpenCV would give."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from oarlock.errors import InputError
from oarlock.ir import Array

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "JPEG2000")


def read_rgb(path: Path) -> Array:
    """uint8[height, width, 3], upright. Alpha is dropped, and of 16 bits the upper 8 are kept."""
    try:
        with Image.open(path, formats=_FORMATS) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I;16") or (image.mode == "I" and stored.format == "PPM"):
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    except UnidentifiedImageError:
        raise InputError(f"{path} is damaged, or is not an image in one of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if image.mode in ("I", "F"):
        raise InputError(f"{path} has signed or 32-bit pixels, whose range is unknown; save it with 8 or 16 bits")
    image.info.pop("transparency", None)
    return np.asarray(image.convert("RGB"))
