"""Lines of made-up names and numbers. No language predicts them, so the recogniser must know the letters."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

# What paddleocr scales a line to, and pads it to.
HEIGHT, WIDTH = 48, 320
CONSONANTS, VOWELS = list("bcdfghjklmnpqrstvwxyz"), list("aeiou")


def render(font_file: Path, seed: tuple[int, ...]) -> tuple[Image.Image, str]:
    random = np.random.default_rng(seed)
    font, words = ImageFont.truetype(font_file, int(random.integers(30, 42))), [_word(random) for _ in range(3)]
    while len(words) > 1 and font.getlength(" ".join(words)) > WIDTH - 16:
        words.pop()
    text = " ".join(words)
    left, top, right, bottom = font.getbbox(text)
    margin = int(random.integers(2, 7))
    line = Image.new("L", (right - left + 2 * margin, bottom - top + 2 * margin), int(random.integers(190, 256)))
    ImageDraw.Draw(line).text((margin - left, margin - top), text, int(random.integers(70)), font)
    line = line.resize((min(line.width * HEIGHT // line.height, WIDTH), HEIGHT), Image.Resampling.BILINEAR)
    return line.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.7))).convert("RGB"), text


def as_input(line: Image.Image) -> np.ndarray:
    pixels = np.zeros((3, HEIGHT, WIDTH), np.float32)
    pixels[..., : line.width] = np.asarray(line).transpose(2, 0, 1) / 127.5 - 1
    return pixels


def _word(random: np.random.Generator) -> str:
    if random.random() < 0.2:
        return str(random.integers(10, 10_000))
    letters = [random.choice(kind) for kind in (CONSONANTS, VOWELS) * 4]
    word = "".join(letters[random.integers(2) :][: random.integers(3, 7)])
    return word.capitalize() if random.random() < 0.6 else word
