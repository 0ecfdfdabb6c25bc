"""Changes of colour for CHW or NCHW tensors, whose levels reach 1 in floats and 255 in integers."""

from oarlock.errors import OperandError
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor import reductions
from oarlock.paddle.tensor.casting import cast
from oarlock.paddle.tensor.creation import ones_like, zeros_like
from oarlock.paddle.tensor.elementwise import clip
from oarlock.paddle.tensor.joining import concat, split
from oarlock.paddle.tensor.logic import is_floating_point
from oarlock.paddle.tensor.reductions import mean
from oarlock.paddle.tensor.search import where

_CHANNELS = -3
_RGB_LUMINANCE = (0.2989, 0.587, 0.114)


def adjust_brightness(image: Tensor, factor: float) -> Tensor:
    return _away_from(zeros_like(_levels(image)), image, factor)


def adjust_contrast(image: Tensor, factor: float) -> Tensor:
    return _away_from(mean(_grey(image), axis=[-2, -1], keepdim=True), image, factor)


def adjust_saturation(image: Tensor, factor: float) -> Tensor:
    return _away_from(_grey(image), image, factor)


def adjust_hue(image: Tensor, factor: float) -> Tensor:
    levels = _levels(image)
    if levels.shape[_CHANNELS] == 1:
        return image
    red, green, blue = split(levels, 3, _CHANNELS)
    top = reductions.max(levels, _CHANNELS, keepdim=True)
    chroma = top - reductions.min(levels, _CHANNELS, keepdim=True)
    divisor = where(chroma == 0, ones_like(chroma), chroma)
    # Hues are in sixths of the wheel: red is at 0, green at 2 and blue at 4.
    hue = where(
        top == red,
        (green - blue) / divisor,
        where(top == green, 2 + (blue - red) / divisor, 4 + (red - green) / divisor),
    )
    distances = concat([abs((hue + 6 * factor - primary + 3) % 6 - 3) for primary in (0, 2, 4)], _CHANNELS)
    return cast(top - chroma * clip(distances - 1, 0, 1), image.dtype)


def _levels(image: Tensor) -> Tensor:
    if image.ndim not in (3, 4) or image.shape[_CHANNELS] not in (1, 3):
        raise OperandError(f"an image tensor is CHW or NCHW with 1 or 3 channels, not of shape {list(image.shape)}")
    return image if is_floating_point(image) else cast(image, "float32")


def _grey(image: Tensor) -> Tensor:
    levels = _levels(image)
    if levels.shape[_CHANNELS] == 1:
        return levels
    weights = to_tensor([[[weight]] for weight in _RGB_LUMINANCE], levels.dtype)
    return reductions.sum(levels * weights, _CHANNELS, keepdim=True)


def _away_from(origin: Tensor, image: Tensor, factor: float) -> Tensor:
    if not factor >= 0:
        raise OperandError(f"the factor of a change of colour must not be negative, but is {factor}")
    brightest = 1 if is_floating_point(image) else 255
    return cast(clip(origin + (_levels(image) - origin) * factor, 0, brightest), image.dtype)
