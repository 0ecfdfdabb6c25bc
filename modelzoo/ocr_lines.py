"""Single lines of printed text, as a detector hands them to the recogniser."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from modelzoo.ocr_pages import WORDS


def printed_lines(shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """They differ in words, size, contrast, sharpness and grain. What a line leaves of the width is 0."""
    count, _, height, width = shape
    batch = np.zeros(shape, np.float32)
    for number in range(count):
        line = _line(width / height, rng)
        pixels = np.asarray(line.resize((line.width * height // line.height, height), Image.Resampling.BILINEAR))
        batch[number, :, :, : pixels.shape[1]] = pixels / 127.5 - 1 + rng.normal(0, rng.uniform(0, 0.04), pixels.shape)
    return batch


def _line(most_aspect: float, rng: np.random.Generator) -> Image.Image:
    size = int(rng.integers(18, 40))
    font, height, margin = ImageFont.load_default(size), int(size * rng.uniform(1.25, 1.6)), size // 4
    words = [*rng.choice(WORDS, 4), str(rng.integers(100_000))]
    rng.shuffle(words)
    while font.getlength(" ".join(words)) + 2 * margin > most_aspect * height:
        words.pop()
    text = " ".join(words)
    line = Image.new("L", (int(font.getlength(text)) + 2 * margin, height), int(rng.integers(190, 256)))
    ImageDraw.Draw(line).text((margin, height // 2), text, fill=int(rng.integers(70)), font=font, anchor="lm")
    return line.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.7)))


def read_classes(probabilities: np.ndarray) -> list[tuple[int, ...]]:
    """The characters of each line, by their numbers: the likeliest at each step, without repeats and blanks."""
    return [tuple(row[(row != 0) & (np.diff(row, prepend=0) != 0)].tolist()) for row in probabilities.argmax(-1)]
