"""The legacy names of interpolation, in its first form and its second."""

from oarlock.formats.translation import Arguments, Translation

_AXES = {"linear": 1, "nearest": 2, "bilinear": 2, "bicubic": 2, "trilinear": 3}
_FIRST_FORM = "X:x OutSize:size SizeTensor*:size Scale:scale data_layout:data_format"
_SECOND_FORM = "X:x OutSize:out_size SizeTensor*:size_tensor Scale:scale_tensor data_layout:data_format"


def _size_or_scale(arguments: Arguments) -> None:
    """A size from a tensor wins over the scale, and the scale over the size in the attributes."""
    fixed = [arguments.pop(name, 0) for name in ("out_d", "out_h", "out_w")]
    if "size" in arguments:
        arguments.pop("scale", None)
    else:
        arguments["size"] = fixed[-_AXES.get(arguments["interp_method"], 2) :]


TRANSLATIONS: dict[str, Translation] = {
    **{
        f"{method}_interp": Translation(
            "legacy_interp", _FIRST_FORM, defaults={"interp_method": method}, adjust=_size_or_scale
        )
        for method in _AXES
    },
    **{
        f"{method}_interp_v2": Translation(f"{method}_interp", _SECOND_FORM, defaults={"interp_method": method})
        for method in _AXES
    },
}
