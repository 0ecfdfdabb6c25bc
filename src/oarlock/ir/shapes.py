"""How the axes and indices of one shape correspond to those of another."""

from collections.abc import Sequence

from oarlock.ir.sizes import Size, product
from oarlock.ir.types import Shape


def flatten_index(index: Sequence[Size], shape: Sequence[Size]) -> Size:
    flat: Size = 0
    for position, size in zip(index, shape, strict=True):
        flat = flat * size + position
    return flat


def unflatten_index(flat: Size, shape: Sequence[Size]) -> Shape:
    """Remainders are written as differences, so flattening the result again cancels back to `flat`."""
    index: list[Size] = [0] * len(shape)
    axes = [axis for axis, size in enumerate(shape) if size not in (0, 1)]
    for axis in reversed(axes[1:]):
        quotient = flat // shape[axis]
        index[axis], flat = flat - quotient * shape[axis], quotient
    if axes:
        index[axes[0]] = flat
    return tuple(index)


def dense_strides(shape: Shape) -> Shape:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


def reshape_groups(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """Splits a reshape into the smallest runs of old and new axes that are proved to hold the same elements.

    Axes of size 1 are in no run.
    """
    olds, news = ([axis for axis, size in enumerate(shape) if size != 1] for shape in (old, new))
    groups = []
    for direction in (1, -1):
        olds, news = olds[::direction], news[::direction]
        while run := _shortest_equal_run([old[axis] for axis in olds], [new[axis] for axis in news]):
            groups.append((sorted(olds[: run[0]]), sorted(news[: run[1]])))
            olds, news = olds[run[0] :], news[run[1] :]
    return [*groups, (sorted(olds), sorted(news))] if olds or news else groups


def _shortest_equal_run(old: Sequence[Size], new: Sequence[Size]) -> tuple[int, int] | None:
    new_lengths = {product(new[:length]): length for length in range(len(new), 0, -1)}
    for length in range(1, len(old) + 1):
        if (count := product(old[:length])) in new_lengths:
            return length, new_lengths[count]
    return None
