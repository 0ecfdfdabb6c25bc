"""Chains of image transforms, and random changes of colour."""

from oarlock.paddle.vision.transforms.base import BaseTransform, Compose
from oarlock.paddle.vision.transforms.functional import adjust_brightness, adjust_contrast, adjust_hue
from oarlock.paddle.vision.transforms.jitter import (
    BrightnessTransform,
    ColorJitter,
    ContrastTransform,
    HueTransform,
    SaturationTransform,
)

__all__ = [
    "BaseTransform",
    "BrightnessTransform",
    "ColorJitter",
    "Compose",
    "ContrastTransform",
    "HueTransform",
    "SaturationTransform",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
]
