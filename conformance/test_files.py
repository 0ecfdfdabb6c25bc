"""Runs Paddle's operator, oneDNN and TensorRT test files, unedited, and counts the cases that pass.

    python -m conformance.test_files PADDLE/test --share 0.1 --log outcomes.jsonl

Oarlock is imported once, and each file runs in a fork of that process.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
import unittest
from collections import Counter
from pathlib import Path

import oarlock.testing
from oarlock import paddle

PATTERNS = ("legacy_test/test_*_op.py", "mkldnn/test_*.py", "tensorrt/test_*.py")
# The files import each other, from these folders too.
NEIGHBOURS = ("legacy_test", "deprecated/legacy_test", "rnn", "deprecated/rnn", "sequence", ".")
IMPORT = "(import)"
PRODUCT = str(Path(oarlock.__file__).parent)
# A case that calls nothing of Oarlock's but these only asks for a GPU, and ends.
QUESTIONS = re.compile(r"(is|supports)_\w+|device_count|(en|dis)able_static|as_place|default_\w+_program|_\w+")
MISMATCH = re.compile(r"differs in|is expected|Not equal to tolerance|Arrays are not|the gradient of|is not true")
# The files and cases of what Oarlock leaves out. Fused operators that a public function makes are not among them.
LEFT_OUT = re.compile(
    "|".join(
        (
            r"(?i:sparse|selected_?rows)",
            # Distributed training, and parameter servers.
            r"test_(c_\w+|dist_allreduce|assign_pos|limit_by_capacity|number_count|prune_gate_by_capacity)_op",
            r"test_(random_routing|batch_fc|cvm|data_norm|hash|lookup_table_dequant|pyramid_hash|rank_attention)_op",
            r"test_tdm_",
            # Only Paddle's own passes make these.
            r"test_(attention_lstm|fusion_(repeated|seq|squared|transpose))",
            r"test_fused_(adam|conv2d|dconv|embedding|fc|gemm_epilogue_grad|multihead|scale_bias|token)",
        )
    )
)
ROW = "{:<12} {:>20} {:>22} {:>7} {:>8}"


class OutOfTimeError(Exception):
    pass


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the test folder of Paddle's repository")
    parser.add_argument("--share", type=float, default=1, help="of the cases to run; every file is imported")
    parser.add_argument("--seed", type=int, default=0, help="chooses those cases")
    parser.add_argument("--files", default="", help="a regular expression that their paths must contain")
    parser.add_argument("--cases", default="", help="one that their names must contain")
    parser.add_argument("--again", type=Path, help="run only what did not pass in this log")
    parser.add_argument("--seconds", type=int, default=20, help="of CPU time, after which a case counts as failed")
    parser.add_argument("--log", type=Path, help="gets each outcome, as a line of JSON")
    options = parser.parse_args()
    folder = options.folder.resolve()
    files = [path for pattern in PATTERNS for path in sorted(folder.glob(pattern))]
    if not files:
        parser.error(f"{folder} has none of {', '.join(PATTERNS)}")
    chosen = {name: None for path in files if re.search(options.files, name := path.relative_to(folder).as_posix())}
    if options.again:
        failed = [row for row in read_log(options.again) if row["outcome"] not in ("passed", "skipped")]
        chosen = {name: cases for name in chosen if (cases := {row["case"] for row in failed if row["file"] == name})}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OARLOCK_CACHE_DIR"] = scratch
        log = (options.log or Path(scratch, "outcomes.jsonl")).resolve()
        log.write_text("")
        warm_up()
        for name, cases in chosen.items():
            run_in_fork(folder, name, cases, options, log, scratch)
        print(summary(read_log(log)))


def read_log(path):
    """A case is first logged as crashed, which its outcome then replaces."""
    rows = map(json.loads, path.read_text().splitlines())
    return list({(row["file"], row["case"]): row for row in rows}.values())


def warm_up():
    """Loads the compiler, so that no fork has to."""
    oarlock.testing.install_as_op_test()
    paddle.jit.to_static(paddle.exp)(paddle.ones([2]))


def run_in_fork(*arguments):
    process = multiprocessing.get_context("fork").Process(target=run_file, args=arguments)
    process.start()
    process.join()


def run_file(folder, name, cases, options, log, scratch):
    def note(case, outcome, detail=""):
        with log.open("a") as lines:
            print(json.dumps({"file": name, "case": case, "outcome": outcome, "detail": detail}), file=lines)

    os.chdir(scratch)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.path[:0] = [str((folder / name).parent), *(str(folder / neighbour) for neighbour in NEIGHBOURS)]
    sys.addaudithook(refuse_network)
    signal.signal(signal.SIGPROF, raise_out_of_time)
    note(IMPORT, "crashed")
    allow(options.seconds)
    try:
        module = importlib.import_module(Path(name).stem)
    except Exception:
        return note(IMPORT, "failed", traceback.format_exc(-3))
    note(IMPORT, "passed")
    # Many files switch to static mode only when they are run as programs.
    is_eager = paddle.in_dynamic_mode() and "enable_static" not in (folder / name).read_text().partition("__main__")[2]
    for label, case in cases_of(module):
        is_drawn = random.Random(f"{options.seed} {name} {label}").random() < options.share
        is_wanted = is_drawn if cases is None or IMPORT in cases else label in cases
        if is_wanted and re.search(options.cases, label):
            note(label, "crashed")
            allow(options.seconds)
            outcome, detail = run_case(case, is_eager)
            if "StateError" in detail:  # It counts on the mode that an earlier case leaves.
                outcome, detail = run_case(type(case)(case._testMethodName), not is_eager)
            note(label, outcome, detail)
    return None


def cases_of(module):
    """By the classes' names in the module, since factories give many the same `__qualname__`.

    A class that the file has only imported counts where it is defined.
    """
    for name, item in sorted(vars(module).items()):
        if isinstance(item, type) and issubclass(item, unittest.TestCase) and item.__module__ == module.__name__:
            for method in unittest.defaultTestLoader.getTestCaseNames(item):
                yield f"{name}.{method}", item(method)


def refuse_network(event, arguments):
    """A few files download models, or start servers and other processes."""
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo", "os.system", "os.fork"):
        raise PermissionError(f"{event} is not allowed in a measurement")
    if event == "subprocess.Popen" and not is_called_by_product(sys._getframe()):
        raise PermissionError("starting a program is not allowed in a measurement")


def is_called_by_product(frame):
    return any(caller.f_code.co_filename.startswith(PRODUCT) for caller, _ in traceback.walk_stack(frame))


def raise_out_of_time(*_):
    raise OutOfTimeError


def allow(seconds):
    """Native code sees no signal, so the system ends a fork that overruns by far."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (int(sum(os.times()[:2])) + 3 * seconds, hard))


def run_case(case, is_eager):
    """With new default programs, so that no case depends on another."""
    (paddle.disable_static if is_eager else paddle.enable_static)()
    method, result, used = getattr(case, case._testMethodName), unittest.TestResult(), []

    def watch(frame, event, _):
        code = frame.f_code
        if event == "call" and code.co_filename.startswith(PRODUCT) and not QUESTIONS.fullmatch(code.co_name):
            used.append(code.co_name)
            sys.setprofile(None)

    def watched(_):
        sys.setprofile(watch)
        try:
            method()
        finally:
            sys.setprofile(None)

    case._callTestMethod = watched
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        unittest.TestSuite([case]).run(result)
    if result.errors:
        return "failed", result.errors[0][1][-1500:]
    if result.failures:
        text = result.failures[0][1]
        return "differs" if MISMATCH.search(text) else "failed", text[-1500:]
    return ("passed" if used and not result.skipped else "skipped"), ""


def summary(rows):
    lines = [ROW.format("folder", "files that import", "cases that pass", "differ", "skipped")]
    for folder in (*(pattern.partition("/")[0] for pattern in PATTERNS), ""):
        own = [row for row in rows if row["file"].startswith(folder)]
        files = Counter(row["outcome"] for row in own if row["case"] == IMPORT)
        cases = Counter(row["outcome"] for row in own if row["case"] != IMPORT)
        skipped = cases.pop("skipped", 0)
        lines.append(ROW.format(folder or "all", passed(files), passed(cases), cases["differs"], skipped))
    ran = [row for row in rows if row["case"] != IMPORT and row["outcome"] != "skipped"]
    kept = Counter(row["outcome"] for row in ran if not LEFT_OUT.search(f"{row['file']} {row['case']}"))
    return "\n".join([*lines, f"Without the families that Oarlock leaves out: {passed(kept)}"])


def passed(outcomes):
    return f"{outcomes['passed']} of {outcomes.total()}, {outcomes['passed'] / max(outcomes.total(), 1):.0%}"


if __name__ == "__main__":
    main()
