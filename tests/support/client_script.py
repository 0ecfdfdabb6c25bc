"""Calls that clients make, run on whichever `paddle` the interpreter has: client_script.py RESULT KIND..."""

import os
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle.vision import transforms
from PIL import Image


def images(kind):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    pixels[0, :3] = [[0, 0, 0], [255, 255, 255], [200, 200, 10]]
    if kind == "pillow":
        return [Image.fromarray(pixels), Image.fromarray(pixels[..., 0]), Image.fromarray(pixels).convert("RGBA")]
    if kind == "array":
        return [pixels, pixels[::2, ::-1].copy()]
    planes = pixels.transpose(2, 0, 1).astype(np.float32) / 255
    return [paddle.to_tensor(array) for array in (planes, planes[:1], np.stack([planes, planes[::-1] ** 2]))]


def colours(kind):
    changes = {
        "brightness": lambda image: transforms.adjust_brightness(image, 1.4),
        "contrast": lambda image: transforms.adjust_contrast(image, 0.6),
        "saturation": lambda image: transforms.functional.adjust_saturation(image, 1.7),
        "hue": lambda image: transforms.adjust_hue(image, -0.3),
        "nothing": transforms.ColorJitter(),
        "ranges": transforms.ColorJitter(brightness=(0.2, 0.4), contrast=0, saturation=None, hue=[0.1, 0.5]),
        "chain": transforms.Compose([transforms.ColorJitter(0.5, 0.5, 0.5, 0.1), transforms.BrightnessTransform(2)]),
        "with a label": lambda image: transforms.HueTransform(0.4)((image, 7))[0],
    }
    for name, change in changes.items():
        for number, image in enumerate(images(kind)):
            random.seed(number)
            np.random.seed(number)
            yield f"{name} of {kind} {number}", np.array(change(image))


def facts():
    version = paddle.version
    yield "version", (version.full_version, version.major, version.minor, version.patch, version.rc)
    yield "libraries", (version.cuda(), version.cudnn())
    yield "devices", (paddle.device.cuda.device_count(), paddle.device.is_compiled_with_custom_device("npu"))
    yield "launcher", (paddle.distributed.get_rank(), paddle.distributed.get_world_size())
    yield "import", paddle.utils.try_import("os.path") is os.path


if __name__ == "__main__":
    result, *kinds = sys.argv[1:]
    pictures = {name: array for kind in kinds for name, array in colours(kind)}
    Path(result).write_bytes(pickle.dumps((paddle.__name__, dict(facts()), pictures)))
