"""Runs client_script.py on Oarlock and on real Paddle."""

import pickle
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).with_name("client_script.py")


def answers(folder, command, variables, kinds):
    """The name of the `paddle` that answered, its facts, and its pictures."""
    subprocess.run([*command, SCRIPT, folder / "answers", *kinds], env=variables, check=True, timeout=300)
    return pickle.loads((folder / "answers").read_bytes())
