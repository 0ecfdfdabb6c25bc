"""Takes feeds that are already on the GPU, through DLPack."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oarlock.backends.cuda import dlpack
from oarlock.backends.cuda.device_array import DeviceArray, Tensor
from oarlock.backends.cuda.driver import DEFAULT_STREAM, Gpu, open_gpu
from oarlock.engine.feeds import as_array, check_names, wrong_dtype
from oarlock.errors import InputError
from oarlock.ir import DType, TensorType

# The protocol names the first, and libraries raise the others too.
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


def check_device_feeds(
    inputs: Mapping[str, TensorType], feeds: Mapping[str, Any], device: int
) -> tuple[list[Tensor], Gpu | None]:
    """As `check_feeds`, for an engine on this GPU. It also gives the GPU, if any feed is there."""
    check_names(inputs, feeds)
    tensors = [_as_tensor(name, feeds[name], type.dtype, device) for name, type in inputs.items()]
    gpus = [tensor.gpu for tensor in tensors if isinstance(tensor, DeviceArray)]
    return tensors, gpus[0] if gpus else None


def _as_tensor(name: str, feed: Any, dtype: DType, device: int) -> Tensor:
    if isinstance(feed, np.ndarray) or not hasattr(feed, "__dlpack_device__"):
        return as_array(name, feed, dtype)
    try:
        kind, ordinal = feed.__dlpack_device__()
    except _REFUSALS:
        kind = ordinal = None  # One that is spread over several devices, say, may still be downloaded.
    if kind not in (dlpack.CUDA, dlpack.CUDA_MANAGED):
        return as_array(name, feed, dtype)
    if ordinal != device:
        raise InputError(f"input {name!r} is on GPU {ordinal}, but the engine runs on GPU {device}")
    if isinstance(feed, DeviceArray) and feed.dtype == dtype:
        return feed
    try:
        capsule = feed.__dlpack__(stream=DEFAULT_STREAM)
        contents = dlpack.look_into(capsule)
    except _REFUSALS as error:
        raise InputError(f"input {name!r} cannot be shared through DLPack: {error}") from None
    if contents.dtype_name != dlpack.name_of(dtype):
        raise wrong_dtype(name, contents.dtype_name, dtype)
    if not contents.is_contiguous:
        raise InputError(
            f"input {name!r} is on the GPU, so it must be contiguous: use .contiguous() or cupy.ascontiguousarray"
        )
    return DeviceArray(open_gpu(device), contents.shape, dtype, lent=(contents.address, capsule))
