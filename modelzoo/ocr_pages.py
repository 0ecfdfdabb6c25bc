"""Pages of printed text, each of another size, and ruled tables."""

import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

WORDS = (
    *("harbour", "ferry", "Invoice", "total", "delivered", "before", "Monday", "rope", "timber", "weight"),
    *("the", "and", "with", "signed", "Captain", "northern", "cargo", "2026", "$412.50", "No.1187"),
)


def render_page(folder: Path, number: int, largest: tuple[int, int] = (1100, 1300)) -> tuple[Path, list[str]]:
    """The image and its lines. Odd pages lie slightly askew."""
    draw = random.Random(number)
    width, height = (draw.randint(side // 2, side) for side in largest)
    page = Image.new("RGB", (width, height), "white")
    lines, top = [], 40
    while top < height - 80:
        size, left = draw.randint(20, 32), draw.randint(30, 70)
        font = ImageFont.load_default(size)
        words = draw.sample(WORDS, draw.randint(3, 9))
        while left + font.getlength(" ".join(words)) > width - 30:
            words.pop()
        lines.append(" ".join(words))
        ImageDraw.Draw(page).text((left, top), lines[-1], fill="black", font=font)
        top += draw.randint(2 * size, 3 * size)
    path = folder / f"page{number}.png"
    page.rotate(number % 2, Image.Resampling.BICUBIC, fillcolor="white").save(path)
    return path, lines


def render_table(folder: Path, rows: int, columns: int) -> Path:
    draw = random.Random(rows)
    width, height, margin = 150, 44, 12
    page = Image.new("RGB", (columns * width + 2 * margin, rows * height + 2 * margin), "white")
    pen = ImageDraw.Draw(page)
    for top in range(margin, rows * height, height):
        for left in range(margin, columns * width, width):
            pen.rectangle((left, top, left + width, top + height), outline="black")
            pen.text((left + 14, top + 10), draw.choice(WORDS), fill="black", font=ImageFont.load_default(20))
    path = folder / f"table{rows}x{columns}.png"
    page.save(path)
    return path
