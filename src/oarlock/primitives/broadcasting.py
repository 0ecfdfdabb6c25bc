"""NumPy's broadcasting, on sizes that may be symbolic."""

from collections.abc import Sequence

from oarlock.ir import Condition, Shape, Size, Value, choose
from oarlock.ir.builder import require_equal
from oarlock.ir.types import replace_size
from oarlock.primitives.movement import broadcast, reshape

_RULE = "sizes that are broadcast together must be equal, or 1"


def align(values: Sequence[Value], ignored_axes: int = 0) -> list[Value]:
    """Gives operands one rank, and a literal 1 on each axis where they stretch.

    Two sizes that are not proved equal are taken to be equal; an input where one of them is 1 instead gets a
    variant of its own. The last `ignored_axes` axes are left as they are.
    """
    if all(value.shape == values[0].shape for value in values):
        return list(values)
    rank = max(value.rank for value in values)
    shapes = [(1,) * (rank - value.rank) + value.shape for value in values]
    for axis in range(rank - ignored_axes):
        leaders: list[int] = []
        for position, shape in enumerate(shapes):
            if shape[axis] == 1:
                continue
            case = _compare(shapes[leaders[0]][axis], shape[axis]) if leaders else 0
            for stretched in ([], leaders, [position])[case]:
                shapes[stretched] = replace_size(shapes[stretched], axis, 1)
            leaders = ([*leaders, position], [position], leaders)[case]
    return [reshaped(value, shape) for value, shape in zip(values, shapes, strict=True)]


def broadcast_to(value: Value, shape: Sequence[Size]) -> Value:
    sizes = (1,) * (len(shape) - value.rank) + value.shape
    for axis, (old, new) in enumerate(zip(sizes, shape, strict=False)):
        if old not in (1, new) and choose([Condition(old, "==", new), Condition(old, "==", 1)], _RULE):
            sizes = replace_size(sizes, axis, 1)
    value = reshaped(value, sizes)
    return value if sizes == tuple(shape) else broadcast(value, shape=tuple(shape))


def reshaped(value: Value, shape: Sequence[Size]) -> Value:
    return value if value.shape == tuple(shape) else reshape(value, shape=tuple(shape))


def aligned_shape(*shapes: Shape) -> Shape:
    """The shape that operands stretch to, once `align` has prepared them."""
    result = shapes[0]
    for shape in shapes[1:]:
        if shape != result:
            result = tuple(
                b if a == 1 else a if b == 1 else require_equal(a, b, _RULE) for a, b in zip(result, shape, strict=True)
            )
    return result


def _compare(a: Size, b: Size) -> int:
    """0 if the sizes are equal, 1 if the first stretches, 2 if the second does."""
    if a == b:
        return 0
    return choose([Condition(a, "==", b), Condition(a, "==", 1), Condition(b, "==", 1)], _RULE)
