"""Finds a model's two files from whatever path the user has at hand."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from oarlock.errors import ModelError

# In order of preference, for a model that is saved in both formats.
GRAPH_SUFFIXES = (".json", ".pdmodel")
WEIGHTS_SUFFIX = ".pdiparams"


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    # A model without parameters has no such file.
    weights: Path


def find_model(path: str | os.PathLike[str]) -> ModelFiles:
    """`path` is a folder with one model, the prefix that its files share, or one of the files."""
    given = Path(path)
    if given.is_file():
        if given.suffix in GRAPH_SUFFIXES:
            return ModelFiles(given, given.with_suffix(WEIGHTS_SUFFIX))
        if given.suffix == ".pdparams":
            raise ModelError(f"{given} is a training checkpoint; export the model with paddle.jit.save")
        if given.suffix != WEIGHTS_SUFFIX:
            raise ModelError(f"{given} is not a Paddle model: a graph file ends in .json or .pdmodel")
        given = given.with_suffix("")
    for suffix in GRAPH_SUFFIXES:
        graph = Path(f"{given}{suffix}")
        if graph.is_file() and (not given.is_dir() or _is_graph(graph)):
            return find_model(graph)
    if given.is_dir():
        return find_model(_only_graph(given))
    if given.suffix in GRAPH_SUFFIXES:
        raise ModelError(f"{path}: there is no such file")
    raise ModelError(f"{path}: there is no such folder, nor a graph file {given}.json or {given}.pdmodel")


def _only_graph(folder: Path) -> Path:
    graphs = [file for suffix in GRAPH_SUFFIXES for file in sorted(folder.glob(f"*{suffix}")) if _is_graph(file)]
    if not graphs:
        raise ModelError(f"{folder} holds no Paddle model: it has no .json or .pdmodel graph file")
    if len({file.stem for file in graphs}) > 1:
        names = ", ".join(file.name for file in graphs)
        raise ModelError(f"{folder} holds several models ({names}); give the path of one")
    return graphs[0]


def _is_graph(file: Path) -> bool:
    """Models come with JSON files that are not graphs, such as config.json."""
    if file.suffix != ".json" or file.with_suffix(WEIGHTS_SUFFIX).exists():
        return True
    return file.is_file() and b'"base_code"' in file.read_bytes()
