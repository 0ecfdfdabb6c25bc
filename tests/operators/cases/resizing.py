"""Resizing of signals and volumes, and bicubic resizing."""

from tests.operators.case import case, floats

ALIGNMENTS = ({}, {"align_mode": 1}, {"align_corners": True})


@case(x=floats((2, 3, 7), (1, 3, 4)))
def linear_resize(p, x):
    yield from (p.F.interpolate(x, [9], None, "linear", data_format="NCW", **options) for options in ALIGNMENTS)
    yield from (p.F.interpolate(x, None, 1.7, "linear", data_format=layout) for layout in ("NCW", "NWC"))
    yield p.F.interpolate(x, [1], None, "linear", data_format="NCW")


@case(x=floats((2, 2, 3, 4, 5), (1, 2, 4, 3, 2)))
def volume_resize(p, x):
    for options in ALIGNMENTS:
        yield p.F.interpolate(x, [5, 1, 4], None, "trilinear", data_format="NCDHW", **options)
    for mode in ("nearest", "trilinear"):
        yield p.F.interpolate(x, None, [2, 1.5, 0.5], mode, data_format="NDHWC")


@case(x=floats((2, 2, 5, 4), (1, 2, 3, 6)))
def bicubic_resize(p, x):
    yield from (p.F.interpolate(x, None, 1.7, "bicubic"), p.F.interpolate(x, [7, 3], None, "bicubic", True))
