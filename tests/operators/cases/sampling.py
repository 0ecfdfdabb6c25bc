"""Operators that read images at positions that come from data."""

from itertools import product

import numpy as np

from tests.operators.case import case, floats

PADDINGS = ("zeros", "border", "reflection")


def grid_sample(p, x, grid, mode, padding_mode, align_corners):
    if hasattr(p, "legacy"):
        attrs = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
        return p.legacy("grid_sampler", {"X": x, "Grid": grid}, "Output", **attrs)
    return p.F.grid_sample(x, grid, mode, padding_mode, align_corners)


@case(x=floats((2, 3, 5, 7), (1, 3, 1, 4)), grid=floats((2, 6, 9, 2), (1, 3, 20, 2), low=-3, high=3))
def grid_sample_of_images(p, x, grid):
    for options in product(("bilinear", "nearest"), PADDINGS, (True, False)):
        yield grid_sample(p, x, grid, *options)


@case(x=floats((2, 17, 3, 4, 5)), grid=floats((2, 4, 3, 6, 3), low=-1.6, high=1.6))
def grid_sample_of_volumes(p, x, grid):
    yield grid_sample(p, x, grid, "bilinear", "zeros", False)
    yield grid_sample(p, x, grid, "bilinear", "reflection", True)
    yield grid_sample(p, x, grid, "nearest", "border", False)
    yield grid_sample(p, x, grid, "nearest", "zeros", True)


@case(x=floats((1, 2, 5, 9)), grid=[np.float32([*product(np.arange(-12, 13) / 8, [-1e9, -0.25, 0.25, 1])])[None, None]])
def grid_sample_between_pixels_and_far_away(p, x, grid):
    yield grid_sample(p, x, grid, "nearest", "zeros", True)
    yield grid_sample(p, x, grid, "bilinear", "zeros", True)


@case(theta=floats((2, 2, 3), (2, 2, 3)), shape=[np.int32([2, 3, 4, 5]), np.int32([2, 1, 7, 2])])
def affine_grids(p, theta, shape):
    for align_corners in (True, False):
        yield p.F.affine_grid(theta, [2, 3, 3 if align_corners else 1, 6], align_corners)
        yield p.F.affine_grid(theta, shape, align_corners)
        yield p.F.affine_grid(p.weight(2, 3, 4), [2, 1, 3, 4, 5], align_corners)


@case(
    x=floats((2, 8, 7, 9), (1, 8, 4, 5)),
    offset=floats((2, 24, 7, 9), (1, 24, 4, 5), seed=1),
    mask=floats((2, 12, 7, 9), (1, 12, 4, 5), low=0, high=1),
)
def deformable_convolutions(p, x, offset, mask):
    convolve = p.vision.ops.deform_conv2d
    yield convolve(x, offset, p.weight(6, 4, 3, 2), None, 1, 1, (1, 2), 2, 2, mask)
    yield convolve(x, offset[:, :18, ::2, ::2], p.weight(3, 8, 3, 3), stride=2, padding=1)
