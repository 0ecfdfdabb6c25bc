"""Takes vectors apart, and puts them together. A scalar counts as the same number in every lane."""

from collections.abc import Sequence

from oarlock.codegen.registers import Reg


def lane_of(vector: Reg, lane: int) -> Reg:
    if not vector.type.lanes:
        return vector
    return vector.derive(f"extractelement {vector}, i32 {lane}", vector.type.element)


def lanes_of(vector: Reg) -> list[Reg]:
    return [lane_of(vector, lane) for lane in range(vector.type.lanes or 1)]


def from_lanes(scalars: Sequence[Reg]) -> Reg:
    if all(scalar.operand == scalars[0].operand for scalar in scalars):
        return scalars[0]
    result = Reg(scalars[0].emitter, scalars[0].type.vector(len(scalars)), "poison")
    for lane, scalar in enumerate(scalars):
        result = result.derive(f"insertelement {result}, {scalar}, i32 {lane}")
    return result
