"""The legacy names of the operators that sample images and detect objects."""

from oarlock.formats.translation import Translation

TRANSLATIONS = {
    "grid_sampler": Translation("grid_sample", "X:x Grid:grid", ("Output",)),
    "affine_grid": Translation("affine_grid", "Theta:input OutputShape:output_shape", ("Output",)),
}
