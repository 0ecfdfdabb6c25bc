"""MNIST and CIFAR, from the files in which they are published."""

import gzip
import io
import math
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import DataFileError, UnsupportedError
from oarlock.formats.checkpoint.files import DAMAGE
from oarlock.formats.checkpoint.unpickling import read_pickle
from oarlock.ir import Array
from oarlock.paddle.core.dtypes import get_default_dtype
from oarlock.paddle.io import Dataset
from oarlock.paddle.nn.functional.arguments import require_choice
from oarlock.paddle.utils import try_import
from oarlock.paddle.vision.datasets.folder import Step
from oarlock.paddle.vision.image import get_image_backend

File: TypeAlias = str | os.PathLike[str] | None

_GZIP_MAGIC = b"\x1f\x8b"
# Two zeros and the code for unsigned bytes. The rank and the sizes follow.
_IDX_MAGIC = b"\0\0\x08"


class _Archived(Dataset[tuple[Any, Array]]):
    """A file that is not given is looked for where Paddle keeps its downloads."""

    NAME: str
    images: Array
    labels: Array

    def __init__(self, mode: str, transform: Step, backend: str | None) -> None:
        self.mode, self.transform, self.backend = mode.lower(), transform, backend or get_image_backend()
        require_choice(self.mode, ("train", "test"), "mode")
        require_choice(self.backend, ("pil", "cv2"), "backend")
        self.dtype = get_default_dtype()

    def _located(self, given: File, argument: str, name: str) -> Path:
        path = Path(given or f"~/.cache/paddle/dataset/{self.NAME}/{name}").expanduser()
        if not given and not path.exists():
            raise UnsupportedError(f"{type(self).__name__} downloads nothing: pass {argument}, or provide {path}")
        return path

    def _sample(self, pixels: Array, label: Any) -> tuple[Any, Array]:
        image = try_import("PIL.Image").fromarray(pixels.astype(np.uint8)) if self.backend == "pil" else pixels
        image = image if self.transform is None else self.transform(image)
        return image if self.backend == "pil" else image.astype(self.dtype), np.array(label, np.int64)

    def __len__(self) -> int:
        return len(self.labels)


class MNIST(_Archived):
    """The files may be compressed or not."""

    NAME = "mnist"

    def __init__(
        self,
        image_path: File = None,
        label_path: File = None,
        mode: str = "train",
        transform: Step = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        part = "train" if self.mode == "train" else "t10k"
        self.image_path = self._located(image_path, "image_path", f"{part}-images-idx3-ubyte.gz")
        self.label_path = self._located(label_path, "label_path", f"{part}-labels-idx1-ubyte.gz")
        pictures = _read_idx(self.image_path, rank=3)
        self.labels = _read_idx(self.label_path, rank=1)[:, None].astype(np.int64)
        if len(pictures) != len(self.labels):
            raise DataFileError(f"{self.image_path} and {self.label_path} hold different numbers of samples")
        self._size = pictures.shape[1:]
        self.images = pictures.reshape(len(self), math.prod(self._size))

    def __getitem__(self, idx: int) -> tuple[Any, Array]:
        return self._sample(self.images[idx].reshape(self._size).astype(np.float32), self.labels[idx])


class FashionMNIST(MNIST):
    NAME = "fashion-mnist"


class Cifar10(_Archived):
    """`data_file` is the archive of the version for Python. No code from it runs."""

    NAME = "cifar"
    _ARCHIVE, _LABELS = "cifar-10-python.tar.gz", "labels"
    _TRAIN, _TEST = "data_batch", "test_batch"

    def __init__(
        self,
        data_file: File = None,
        mode: str = "train",
        transform: Step = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        self.data_file = self._located(data_file, "data_file", self._ARCHIVE)
        with _reading(self.data_file, self._ARCHIVE):
            batches = _read_batches(self.data_file, self._TRAIN if self.mode == "train" else self._TEST)
            self.images = np.concatenate([batch["data"] for batch in batches])
            self.labels = np.concatenate([batch[self._LABELS] for batch in batches])
            if self.images.shape != (len(self), 3 * 32 * 32):
                raise ValueError(f"it has {len(self)} labels for pixels of shape {self.images.shape}")

    def __getitem__(self, idx: int) -> tuple[Any, Array]:
        return self._sample(self.images[idx].reshape(3, 32, 32).transpose(1, 2, 0).copy(), self.labels[idx])


class Cifar100(Cifar10):
    _ARCHIVE, _LABELS = "cifar-100-python.tar.gz", "fine_labels"
    _TRAIN, _TEST = "train", "test"


@contextmanager
def _reading(path: Path, expected: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        raise DataFileError(f"{path} is damaged, or is not {expected}: {error}") from None


def _read_idx(path: Path, rank: int) -> Array:
    with _reading(path, f"an IDX file of {'labels' if rank == 1 else 'pictures'}"):
        content = path.read_bytes()
        content = gzip.decompress(content) if content.startswith(_GZIP_MAGIC) else content
        if not content.startswith(_IDX_MAGIC + bytes([rank])):
            raise ValueError(f"it starts with {content[:4]!r}")
        shape = np.frombuffer(content, ">u4", rank, offset=4).tolist()
        return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def _read_batches(path: Path, start: str) -> list[dict[str, Any]]:
    """The members whose names start so, in the order of their names."""
    batches = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if PurePosixPath(member.name).name.startswith(start) and (stream := archive.extractfile(member)):
                batch = read_pickle(io.BytesIO(stream.read()))
                batches[member.name] = {os.fsdecode(key): item for key, item in batch.items()}
    if not batches:
        raise ValueError(f"it has no member {start!r}")
    return [batches[name] for name in sorted(batches)]
