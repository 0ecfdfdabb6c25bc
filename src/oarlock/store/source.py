"""Where a model's bytes come from: files, an archive, an engine file, the Hub or memory."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from oarlock.backends.forking import no_fork
from oarlock.errors import UnsupportedError
from oarlock.formats import hub
from oarlock.formats.files import (
    GRAPH_SUFFIXES,
    PREPROCESSING_NAMES,
    ModelFiles,
    Reader,
    find_model,
    is_archive,
    is_engine_file,
    is_onnx_file,
)
from oarlock.formats.long_paths import reachable
from oarlock.formats.onnx_files import external_paths, is_beside, is_onnx
from oarlock.formats.safe_io.held_file import HeldFile, reporting
from oarlock.formats.safe_io.read_files import ReadFiles
from oarlock.ir import Graph
from oarlock.options.options import Options
from oarlock.store.lite_files import converting_lite, is_lite

if TYPE_CHECKING:
    from oarlock.store.engine_file import EngineFile

# A tensor's version and its count of LoD levels, or the Git LFS pointer that stands in for it.
_TENSOR_START = re.compile(rb"\0{4}.\0{7}|version http", re.DOTALL)


@dataclass(frozen=True)
class ModelBuffers:
    graph: bytes
    weights: bytes


class ModelSource:
    """A rare input needs a variant, compiled long after the load, so a source stays readable whatever its files do."""

    def __init__(self, model: str | os.PathLike[str] | ModelFiles | ModelBuffers) -> None:
        if isinstance(model, str) and model.startswith(hub.PREFIX):
            model = hub.fetch_model(model)
        with no_fork():
            self._store = _open_store(model)
        # The graph file, the archive or the engine file.
        self.path = self._store.path
        self.digest = self._store.digest
        self.engine_file = None if isinstance(self._store, _Files | _Archive) else self._store
        paths = self._store.paths() if isinstance(self._store, _Files) else [self.path]
        self.read_files = ReadFiles(() if isinstance(model, ModelBuffers) else paths)

    @property
    def stored_options(self) -> Options | None:
        return self.engine_file.options if self.engine_file else None

    def opened_raw(self) -> AbstractContextManager[tuple[ModelFiles, Reader]]:
        """The files as they are, where `opened` converts Paddle-Lite's."""
        return self._store.opened()

    @contextmanager
    def opened(self) -> Iterator[tuple[ModelFiles, Reader]]:
        with self.opened_raw() as (files, read):
            yield files, converting_lite(files, read)

    def read(self) -> Graph:
        from oarlock.formats.program import read_program  # A warm start never imports protobuf.

        with self.opened() as (files, read):
            held = self._store.held_weights() if isinstance(self._store, _Files) else None
            with held.borrowed() if held else nullcontext() as weights:
                return read_program(files, read, weights)

    def read_paddle(self, job: str) -> Graph:
        """For a job that needs Paddle's operators."""
        with self.opened_raw() as (files, read):
            if is_onnx(files.graph, read(files.graph) or b""):
                raise UnsupportedError(f"{self.path} is an ONNX model, and {job} takes only Paddle's")
        return self.read()

    def read_graph(self) -> bytes:
        """The graph file, unparsed."""
        with self.opened() as (files, read):
            return read(files.graph) or b""

    def read_preprocessing(self) -> tuple[Path, bytes] | None:
        """The `inference.yml` that lies beside the graph."""
        with self.opened() as (files, read):
            for path in map(files.graph.with_name, PREPROCESSING_NAMES):
                if (content := read(path)) is not None:
                    return path, content
        return None


class _Files:
    def __init__(
        self, files: ModelFiles, contents: Mapping[Path, HeldFile | bytes], side_files: Mapping[Path, bytes | OSError]
    ) -> None:
        self._files, self._contents, self.path = files, {**side_files, **contents}, files.graph
        # Scattered weights are told apart by their names. No other name bears on the model.
        self.digest = " ".join(
            (ascii(os.path.relpath(path, files.weights)) if files.scattered and path != files.graph else "")
            + (content.digest if isinstance(content, HeldFile) else xxhash.xxh3_128_hexdigest(content))
            for path, content in contents.items()
        )

    def paths(self) -> list[Path]:
        """With the graph in the other format, which shares these weights."""
        return [
            *self._contents,
            *(self.path.with_suffix(s) for s in GRAPH_SUFFIXES if self.path.suffix in GRAPH_SUFFIXES),
        ]

    @contextmanager
    def opened(self) -> Iterator[tuple[ModelFiles, Reader]]:
        yield self._files, self._read

    def held_weights(self) -> HeldFile | None:
        """A Paddle-Lite file holds its own, whatever lies beside it."""
        content = self._contents.get(self._files.weights)
        return (
            content if isinstance(content, HeldFile) and not is_lite(self.path, self._read(self.path) or b"") else None
        )

    def _read(self, path: Path) -> bytes | None:
        content = self._contents.get(path)
        if isinstance(content, OSError):
            with reporting(path):
                raise content
        return content.read() if isinstance(content, HeldFile) else content


class _Archive:
    """Keyed by the whole file, so a warm start decompresses nothing."""

    def __init__(self, path: Path) -> None:
        from oarlock.formats.safe_io.archive import check_size  # tarfile is slow to import.

        check_size(path, path.stat().st_size)
        self.path, self._file = path, HeldFile(path)
        self.digest = f"archive {self._file.digest}"

    @contextmanager
    def opened(self) -> Iterator[tuple[ModelFiles, Reader]]:
        from oarlock.formats.safe_io.archive import open_archive

        with self._file.borrowed() as file, open_archive(self.path, file) as model:
            yield model


def _open_store(model: str | os.PathLike[str] | ModelFiles | ModelBuffers) -> "_Files | _Archive | EngineFile":
    if isinstance(model, ModelBuffers):
        files = ModelFiles(Path("the program buffer"), Path("the params buffer"))
        return _Files(files, {files.graph: model.graph, files.weights: model.weights}, {})
    if isinstance(model, ModelFiles):
        model = ModelFiles(reachable(model.graph), reachable(model.weights), model.scattered)
    with reporting(path := model.graph if isinstance(model, ModelFiles) else reachable(model)):
        # A Config without weights takes any file for a graph.
        if is_engine_file(path) and not (isinstance(model, ModelFiles) and model.weights.is_file()):
            from oarlock.store.engine_file import EngineFile  # zipfile is slow to import.

            return EngineFile(path)
        if is_archive(path) and not isinstance(model, ModelFiles):
            return _Archive(path)
        files = model if isinstance(model, ModelFiles) else find_model(model)
        contents: dict[Path, HeldFile | bytes] = {files.graph: (graph := HeldFile(files.graph))}
        side_files = dict(_side_files(files.graph))
        if is_onnx_file(files.graph):
            external = external_paths(files, graph.read())
            # A side file may be a link to anywhere, so it must not serve as external data.
            side_files = {path: content for path, content in side_files.items() if path not in external}
            contents |= {path: HeldFile(path) for path in external if is_beside(path, files.graph)}
        elif files.scattered:
            contents.update(_tensor_files(files.weights))
        elif files.weights.exists():
            contents[files.weights] = HeldFile(files.weights)
        return _Files(files, contents, side_files)


def _side_files(graph: Path) -> Iterator[tuple[Path, bytes | OSError]]:
    """They are no part of what is compiled, so one that cannot be read is an error only for those who need it."""
    for path in filter(Path.is_file, map(graph.with_name, PREPROCESSING_NAMES)):
        try:
            yield path, path.read_bytes()
        except OSError as error:
            yield path, error


def _tensor_files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """All of them, as only the graph knows which it needs. They are too many to hold open, so they are read."""
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with path.open("rb") as file:
            if _TENSOR_START.match(start := file.read(12)):
                yield path, start + file.read()
