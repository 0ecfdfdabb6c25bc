"""The GPUs that tensors can live on: none."""


def device_count() -> int:
    return 0
