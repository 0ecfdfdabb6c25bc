"""Datasets of the files in a folder, in Paddle's order."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import StateError
from oarlock.paddle.io import Dataset
from oarlock.paddle.vision.image import get_image_backend, image_load

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

Step: TypeAlias = Callable[[Any], Any] | None


def default_loader(path: str) -> Any:
    """The picture in RGB order."""
    if get_image_backend() == "cv2":
        return np.ascontiguousarray(image_load(path, "cv2")[..., ::-1])
    with image_load(path, "pil") as image:
        return image.convert("RGB")


class _Folder(Dataset[Any]):
    """A file counts if it has one of `extensions` and passes `is_valid_file`. With neither, pictures count."""

    def __init__(
        self,
        root: str | os.PathLike[str],
        loader: Step = None,
        extensions: Sequence[str] | None = None,
        transform: Step = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.root, self.loader, self.transform = root, loader or default_loader, transform
        self.extensions = IMG_EXTENSIONS if extensions is None and is_valid_file is None else extensions
        self._is_valid_file = is_valid_file
        self.samples = self._find_samples(os.path.expanduser(root))
        if not self.samples:
            wanted = "pass is_valid_file" if self.extensions is None else f"end in one of {self.extensions}"
            raise StateError(f"{type(self).__name__} found no samples under {root} that {wanted}")

    def _find_samples(self, root: str) -> list[Any]:
        """The paths of the files that count."""
        given = [""] if self.extensions is None else self.extensions
        endings = tuple(ending.lower() for ending in ([given] if isinstance(given, str) else given))
        paths = [path for _, files in sorted(_walk(root)) for path in files if path.lower().endswith(endings)]
        return list(filter(self._is_valid_file, paths))

    def _read(self, path: str) -> Any:
        sample = self.loader(path)
        return sample if self.transform is None else self.transform(sample)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(_Folder):
    """A sample is a list of one picture."""

    def __getitem__(self, index: int) -> list[Any]:
        return [self._read(self.samples[index])]


class DatasetFolder(_Folder):
    """Each folder in `root` is a class. A sample is a picture and the number of its class."""

    def _find_samples(self, root: str) -> list[Any]:
        self.classes = [entry.name for entry in _visible_entries(root) if entry.is_dir()]
        self.class_to_idx = {name: number for number, name in enumerate(self.classes)}
        files_in = super()._find_samples
        samples = [(path, n) for name, n in self.class_to_idx.items() for path in files_in(os.path.join(root, name))]
        self.targets = [number for _, number in samples]
        return samples

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._read(path), target


def _visible_entries(folder: str) -> list[os.DirEntry[str]]:
    """What editors and archivers leave behind would otherwise become classes, or pictures that cannot be read."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".") and entry.name != "__MACOSX"]
    return sorted(visible, key=lambda entry: entry.name)


def _walk(folder: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files. It follows links, but not in a circle."""
    if (real := os.path.realpath(folder)) not in above:
        entries = _visible_entries(folder)
        yield folder, [entry.path for entry in entries if not entry.is_dir()]
        for entry in entries:
            if entry.is_dir():
                yield from _walk(entry.path, (*above, real))
