"""The steps of a run, for people."""

from oarlock.backends.interface import Step


class Explanation(list[Step]):
    """The steps in the order in which they run. Each has `.op`, `.backend` and `.reason`. Prints as a table."""

    def __str__(self) -> str:
        rows = [("step", "op", "backend", "kernel", "notes")]
        for number, step in enumerate(self):
            notes = step.reason or (f"with {', '.join(dict.fromkeys(step.fused))}" if step.fused else "")
            rows.append((str(number), step.op, step.backend, step.kernel, notes))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    __repr__ = __str__
