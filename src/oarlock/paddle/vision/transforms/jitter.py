"""Random changes of colour. They draw from Python's `random` as Paddle does, so that a seed gives the same images."""

import math
import random
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, ClassVar

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.paddle.vision.transforms import functional
from oarlock.paddle.vision.transforms.base import BaseTransform, Compose

# The largest step from the factor that changes nothing, or the least and the greatest factor.
Spread = float | Sequence[float]


class _RandomAdjustment(BaseTransform):
    _adjust: ClassVar[Callable[[Any, float], Any]]
    _neutral = 1.0
    _least, _greatest = 0.0, math.inf

    def __init__(self, value: Spread, keys: Sequence[str] | None = None) -> None:
        super().__init__(keys)
        if isinstance(value, Real):
            low, high = max(self._neutral - float(value), self._least), self._neutral + float(value)
        elif isinstance(value, list | tuple) and len(value) == 2:
            low, high = value
        else:
            raise ArgumentTypeError(f"{type(self).__name__} takes a number or a pair of numbers, not {value!r}")
        if not self._least <= low <= high <= self._greatest:
            bounds = f"[{self._least}, {self._greatest}]"
            raise OperandError(f"{type(self).__name__}: {value!r} does not give a range of factors within {bounds}")
        self.value = None if low == high == self._neutral else [low, high]

    def _apply_image(self, image: Any) -> Any:
        return image if self.value is None else type(self)._adjust(image, random.uniform(*self.value))


class BrightnessTransform(_RandomAdjustment):
    _adjust = functional.adjust_brightness


class ContrastTransform(_RandomAdjustment):
    _adjust = functional.adjust_contrast


class SaturationTransform(_RandomAdjustment):
    _adjust = functional.adjust_saturation


class HueTransform(_RandomAdjustment):
    _adjust = functional.adjust_hue
    _neutral = 0.0
    _least, _greatest = -0.5, 0.5


class ColorJitter(BaseTransform):
    """All four changes, in a random order."""

    def __init__(
        self,
        brightness: Spread | None = 0,
        contrast: Spread | None = 0,
        saturation: Spread | None = 0,
        hue: Spread | None = 0,
        keys: Sequence[str] | None = None,
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast, self.saturation, self.hue = brightness, contrast, saturation, hue

    def _apply_image(self, image: Any) -> Any:
        kinds = (BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform)
        spreads = (self.brightness, self.contrast, self.saturation, self.hue)
        steps = [kind(spread) for kind, spread in zip(kinds, spreads, strict=True) if spread is not None]
        random.shuffle(steps)
        return Compose(steps)(image)
