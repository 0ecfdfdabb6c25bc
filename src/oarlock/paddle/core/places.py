"""Where a tensor lives. Every tensor is in the host's memory."""

from dataclasses import dataclass

from oarlock.errors import UnsupportedError


@dataclass(frozen=True, repr=False)
class Place:
    def __repr__(self) -> str:
        return "Place(cpu)"

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False


CPUPlace = Place
CPU = Place()


def CUDAPlace(device_id: int) -> Place:
    return as_place(f"gpu:{device_id}")


def as_place(place: Place | str | None) -> Place:
    if place not in (None, CPU, "cpu", "cpu:0"):
        raise UnsupportedError(f"tensors live on the CPU; there is no place {place!r}")
    return CPU
