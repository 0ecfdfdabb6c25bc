"""Crops of real photographs, prepared as ImageNet's classifiers expect."""

from collections.abc import Sequence

import numpy as np

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SCIKIT_IMAGE_NAMES = ("astronaut", "chelsea", "coffee", "rocket")


def photographs(shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """Each is a random part of one of the pictures that come with scikit-learn and scikit-image."""
    from PIL import Image
    from skimage import data
    from sklearn.datasets import load_sample_images

    pictures = [*load_sample_images().images, *(getattr(data, name)() for name in SCIKIT_IMAGE_NAMES)]
    crops = []
    for number in rng.integers(len(pictures), size=shape[0]):
        picture = Image.fromarray(pictures[number])
        side = rng.uniform(0.35, 1) * min(picture.size)
        left, top = (rng.uniform(0, extent - side) for extent in picture.size)
        crop = np.asarray(picture.resize((shape[3], shape[2]), box=(left, top, left + side, top + side)))
        crops.append(crop[:, :: rng.choice([1, -1])])
    return np.ascontiguousarray(((np.stack(crops) / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2), np.float32)
