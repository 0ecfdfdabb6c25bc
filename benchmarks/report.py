"""The race's results as Markdown."""

from collections.abc import Callable, Sequence
from statistics import geometric_mean

from benchmarks.engines import ENGINES, OARLOCK
from benchmarks.heat import Heat, Result
from benchmarks.machine import describe_cpu, describe_versions
from benchmarks.startup import Startup


def format_report(heats: Sequence[Heat], startups: Sequence[Startup], engines: Sequence[str]) -> str:
    by_threads = {
        threads: [heat for heat in heats if heat.threads == threads]
        for threads in sorted({heat.threads for heat in heats})
    }
    sections = [f"CPU: {describe_cpu()}.\nVersions: {describe_versions(engines)}."]
    sections += [_times(group, engines) for group in by_threads.values()]
    sections.append(_memory(by_threads[max(by_threads)], engines))
    if startups:
        sections.append(_startups(startups))
    return "\n\n".join(sections)


def _speed_up(heat: Heat) -> float | None:
    """The fastest peer's time over Oarlock's."""
    peers = [result.seconds for engine, result in heat.results.items() if engine != OARLOCK]
    return min(peers) / heat.results[OARLOCK].seconds if peers and OARLOCK in heat.results else None


def _times(heats: Sequence[Heat], engines: Sequence[str]) -> str:
    def milliseconds(result: Result) -> str:
        note = "" if result.configuration == "default" else f" ({result.configuration})"
        return f"{result.seconds * 1e3:.1f}{note}"

    speed_ups = {heat.model.name: ratio for heat in heats if (ratio := _speed_up(heat))}
    rows = [
        [
            f"{heat.model.name} {'x'.join(map(str, heat.model.bench_shape))}",
            *_cells(heat, engines, milliseconds),
            f"{speed_ups[heat.model.name]:.2f}" if heat.model.name in speed_ups else "-",
        ]
        for heat in heats
    ]
    parts = [
        f"### Milliseconds per run on {_threads(heats)} (float32, lower quartile)",
        format_table(["model", *_titles(engines), "speed-up"], rows),
    ]
    if len(speed_ups) == len(heats):  # A mean that left out a failed model would flatter.
        worst = min(speed_ups, key=speed_ups.__getitem__)
        parts.append(
            f"Speed-up over each model's fastest peer: geometric mean "
            f"{geometric_mean(speed_ups.values()):.2f}, worst {speed_ups[worst]:.2f} ({worst})."
        )
    return "\n\n".join(parts)


def _memory(heats: Sequence[Heat], engines: Sequence[str]) -> str:
    rows = [
        [heat.model.name, *_cells(heat, engines, lambda result: _megabytes(result.peak_rss_bytes))] for heat in heats
    ]
    heading = f"### Peak resident memory in MB on {_threads(heats)} (Oarlock with a warm cache)"
    return f"{heading}\n\n{format_table(['model', *_titles(engines)], rows)}"


def _startups(startups: Sequence[Startup]) -> str:
    header = ["model", "empty cache, s", "warm cache, s", "empty cache, peak MB", "warm cache, peak MB"]
    rows = [
        [
            startup.model.name,
            *(f"{start.seconds:.2f}" for start in (startup.cold, startup.warm)),
            *(_megabytes(start.peak_rss_bytes) for start in (startup.cold, startup.warm)),
        ]
        for startup in startups
    ]
    return f"### Importing Oarlock and loading a model in a new process\n\n{format_table(header, rows)}"


def _cells(heat: Heat, engines: Sequence[str], show: Callable[[Result], str]) -> list[str]:
    return [show(heat.results[engine]) if engine in heat.results else "failed" for engine in engines]


def _titles(engines: Sequence[str]) -> list[str]:
    return [ENGINES[engine].title for engine in engines]


def _threads(heats: Sequence[Heat]) -> str:
    return "1 thread" if heats[0].threads == 1 else f"{heats[0].threads} threads"


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.0f}"


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        figures = map(str.rjust, cells[1:], widths[1:])
        return f"| {' | '.join([cells[0].ljust(widths[0]), *figures])} |"

    return "\n".join(map(line, [header, rule, *rows]))
