"""Frames of a signal, and the short-time Fourier transform."""

from oarlock.errors import OperandError
from oarlock.ir import DType
from oarlock.ir.types import is_complex, real_dtype
from oarlock.paddle import fft
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.padding import pad
from oarlock.paddle.tensor.conventions import sizes_of
from oarlock.paddle.tensor.publishing import publish


def frame(x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    return apply("frame", x, frame_length=frame_length, hop_length=hop_length, axis=axis)


def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    return apply("overlap_add", x, hop_length=hop_length, axis=axis)


def _centred(window: Tensor | None, win_length: int | None, n_fft: int, dtype: DType) -> Tensor:
    """The window, in the middle of `n_fft` points."""
    length = n_fft if win_length is None else win_length
    if not 0 < length <= n_fft:
        raise OperandError(f"win_length must be from 1 to n_fft, which is {n_fft}, not {length}")
    if window is None:
        window = apply("full", shape=[length], value=1.0, dtype=real_dtype(dtype))
    if window.shape not in ([length], [-1]):
        raise OperandError(f"the window must have the shape [{length}], not {window.shape}")
    spare = n_fft - length
    return apply("pad", window, 0.0, paddings=[spare // 2, spare - spare // 2]) if spare else window


def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The result has frequencies by frames. Without `onesided`, real signals give half of the frequencies."""
    if x.ndim not in (1, 2) or pad_mode not in ("constant", "reflect"):
        raise OperandError(f"stft: takes rank 1 or 2, padded by 'constant' or 'reflect', not {x.shape}, {pad_mode!r}")
    signals = x.unsqueeze(0) if x.ndim == 1 else x
    if center:
        signals = pad(signals.unsqueeze(1), [n_fft // 2] * 2, pad_mode, data_format="NCL").squeeze(1)
    frames = frame(signals, n_fft, n_fft // 4 if hop_length is None else hop_length)
    frames = frames * _centred(window, win_length, n_fft, x._dtype).unsqueeze(-1)
    is_half = not is_complex(frames._dtype) if onesided is None else onesided
    spectra = (fft.rfft if is_half else fft.fft)(frames, axis=1, norm="ortho" if normalized else "backward")
    return apply("squeeze", spectra, [0]) if x.ndim == 1 else spectra


def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    frequencies = n_fft // 2 + 1 if onesided else n_fft
    if x.ndim not in (2, 3) or not is_complex(x._dtype) or x.shape[-2] not in (frequencies, -1):
        raise OperandError(f"istft: takes complex numbers of rank 2 or 3 with {frequencies} rows, not {x._type}")
    window = _centred(window, win_length, n_fft, x._dtype)
    if onesided if return_complex else is_complex(window._dtype):
        raise OperandError("istft: a complex result needs onesided=False, and a real one needs a real window")
    hop_length = n_fft // 4 if hop_length is None else hop_length
    frames = (fft.ifft if return_complex else fft.irfft)(x, n_fft, -2, "ortho" if normalized else "backward")
    column = window.unsqueeze(-1)
    start = n_fft // 2 if center else 0
    kept = slice(start, (-start or None) if length is None else start + length)
    envelope = overlap_add((column * column).expand([n_fft, sizes_of(x)[-1]]), hop_length)[kept]
    if envelope._data is not None and (abs(envelope._data) < 1e-11).any():
        raise OperandError("istft: the windows leave a gap, so the signal cannot be restored")
    return overlap_add(frames * column, hop_length)[..., kept] / envelope


export_definitions(globals())
publish(globals())
