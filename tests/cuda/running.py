"""What the tests of running share."""

from pathlib import Path

import numpy as np

import oarlock
from oarlock import paddle
from oarlock.backends.cuda.device_array import DeviceArray
from oarlock.backends.cuda.driver import open_gpu

DIGITS = Path(__file__).parents[2] / "examples" / "digits" / "model"


def save(function, folder, **inputs):
    """Each input is a shape, or a shape and a dtype."""
    typed = {name: spec if isinstance(spec, tuple) else (spec, "float32") for name, spec in inputs.items()}
    specs = [paddle.static.InputSpec(*spec, name) for name, spec in typed.items()]
    paddle.jit.save(function, folder / "model", specs)
    return folder / "model"


def load(function, folder, options=None, **inputs):
    return oarlock.load(save(function, folder, **inputs), backend="cuda", **(options or {}))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0, 1, shape).astype(np.float32)


def on_device(array):
    return DeviceArray.copy_of(array, open_gpu())


def only(engine, **feeds):
    (output,) = engine.run(feeds).values()
    return output


def assert_agrees(engine, path, tolerance=1e-5, **feeds):
    expected = oarlock.load(path, backend="reference").run(feeds)
    for name, actual in engine.run(feeds).items():
        np.testing.assert_allclose(actual, expected[name], tolerance, tolerance, strict=True)
