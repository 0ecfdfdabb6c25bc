"""Prints the share of the examples that agree, and fails if it is under the floor or a value is wrong."""

import argparse
import collections
import hashlib
import importlib.metadata
import json
import os
import pickle
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance.examples.running import Outcome
from conformance.examples.verdicts import AGREES, WRONG, Verdict, judge
from conformance.examples.worker import SOURCES
from modelzoo.cache import cache_root
from modelzoo.processes import run_python

FLOOR = 0.95
# The examples of `vision.models` run whole networks, and take longer than all the others together.
_QUICK = r"^(?!vision\.models)"


def _run(side: str, folder: Path, names: list[str]) -> None:
    workers = min(os.cpu_count() or 1, 4, len(names) // 20 + 1)
    command = ("-m", "conformance.examples.worker", side, folder)
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda first: run_python(*command, *names[first::workers]), range(workers)))


def _outcomes(side: str, folder: Path, names: list[str]) -> dict[str, Outcome]:
    """Runs those that the folder lacks."""
    if pending := [name for name in names if not (folder / name).exists()]:
        _run(side, folder, pending)
    return {name: pickle.loads((folder / name).read_bytes()) for name in names}


def _folders() -> tuple[Path, Path]:
    """Paddle's answers hold for one version of it, and of the code that asks for them."""
    code = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in ("docstrings", "running", "worker"))
    root = (
        cache_root() / f"examples-{importlib.metadata.version('paddlepaddle')}-{hashlib.sha256(code).hexdigest()[:8]}"
    )
    theirs, ours = root / "paddle", root / "oarlock"
    for folder in (theirs, ours):
        folder.mkdir(parents=True, exist_ok=True)
    if not (theirs / SOURCES).exists():
        _run("paddle", theirs, [])
    shutil.copy(theirs / SOURCES, ours)
    return theirs, ours


def _measure(pattern: str, only_failed: bool) -> dict[str, Verdict]:
    theirs, ours = _folders()
    names = [name for name in json.loads((theirs / SOURCES).read_text()) if re.search(pattern, name)]
    expected = {name: one for name, one in _outcomes("paddle", theirs, names).items() if one.error is None}
    print(f"{len(expected)} of {len(names)} examples run on real Paddle.")
    for name in expected:
        if (file := ours / name).exists() and not (
            only_failed and judge(name, pickle.loads(file.read_bytes()), expected[name]).kind == AGREES
        ):
            file.unlink()
    return {name: judge(name, one, expected[name]) for name, one in _outcomes("oarlock", ours, list(expected)).items()}


def _report(verdicts: dict[str, Verdict]) -> float:
    for name, verdict in sorted(verdicts.items(), key=lambda item: item[1].kind):
        if verdict.kind != AGREES:
            print(f"{verdict.kind}: {name}: {verdict.detail}")
    by_namespace = collections.defaultdict(list)
    for name, verdict in verdicts.items():
        by_namespace[f"paddle.{name}".rpartition(".")[0]].append(verdict.kind == AGREES)
    print()
    for namespace, agreeing in by_namespace.items():
        print(f"{namespace:32}{sum(agreeing):5} of {len(agreeing)}")
    print()
    for kind, count in collections.Counter(verdict.kind for verdict in verdicts.values()).most_common():
        print(f"{kind:32}{count:5}{count / len(verdicts):8.1%}")
    return sum(verdict.kind == AGREES for verdict in verdicts.values()) / max(len(verdicts), 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m conformance.examples", description=__doc__)
    parser.add_argument("pattern", nargs="?", default=_QUICK, help="run the names that match, and have no floor")
    parser.add_argument("--failed", action="store_true", help="keep the last outcome of those that agreed")
    options = parser.parse_args()
    verdicts = _measure(options.pattern, options.failed)
    share = _report(verdicts)
    if wrong := [name for name, verdict in verdicts.items() if verdict.kind == WRONG]:
        sys.exit(f"Wrong values that are not listed differences: {', '.join(wrong)}")
    if share < FLOOR and options.pattern == _QUICK:
        sys.exit(f"{share:.1%} agree, which is under the floor of {FLOOR:.0%}")


if __name__ == "__main__":
    main()
