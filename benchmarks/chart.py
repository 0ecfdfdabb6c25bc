"""Draws the main race as bars of speed, as SVG."""

from collections.abc import Sequence

from benchmarks.engines import ENGINES, OARLOCK
from benchmarks.heat import Heat

COLOURS = {OARLOCK: "#0b6e99", "paddle": "#d9d2c5", "onnxruntime": "#b3a996", "openvino": "#7d7361"}
WIDTH, LEFT, TOP, BAR, GAP = 720, 110, 64, 13, 14


def draw(heats: Sequence[Heat]) -> str:
    """The heats share a thread count. Speeds are relative to each model's fastest peer."""
    threads, row = heats[0].threads, BAR * len(COLOURS) + GAP
    height = TOP + row * len(heats)
    unit = (WIDTH - LEFT - 120) / max(1, *(heat.speed_up or 1 for heat in heats))
    title = f"Speed in float32 on {threads} thread{'s' * (threads > 1)}, relative to the fastest peer"
    parts = [
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="{LEFT}" y="22" font-size="14" font-weight="bold">{title}</text>',
        f'<path d="M{LEFT + unit:.0f} {TOP - 6}V{height - 8}" stroke="#999" stroke-dasharray="3 3"/>',
    ]
    for number, (engine, colour) in enumerate(COLOURS.items()):
        x = LEFT + 120 * number
        parts.append(f'<rect x="{x}" y="35" width="11" height="11" fill="{colour}"/>')
        parts.append(f'<text x="{x + 16}" y="45">{ENGINES[engine].title}</text>')
    for number, heat in enumerate(heats):
        top = TOP + row * number
        parts.append(f'<text x="{LEFT - 10}" y="{top + 2 * BAR + 3}" text-anchor="end">{heat.model.name}</text>')
        for place, (engine, colour) in enumerate(COLOURS.items()):
            seconds, y = heat.results[engine].seconds, top + BAR * place
            length = unit * heat.fastest_peer_seconds / seconds
            label = f"{seconds * 1e3:.1f} ms" + (f", {heat.speed_up:.2f}x" if engine == OARLOCK else "")
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>')
            parts.append(f'<text x="{LEFT + length + 5:.0f}" y="{y + 9}" font-size="10">{label}</text>')
    font = 'font-family="sans-serif" font-size="12"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {font}>'
    return "\n".join([head, *parts, "</svg>\n"])
