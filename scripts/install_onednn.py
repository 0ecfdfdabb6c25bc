"""Installs conda-forge's oneDNN in a folder, on a machine that has no conda: python scripts/install_onednn.py FOLDER"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from modelzoo.conda import install_packages

if __name__ == "__main__":
    install_packages(Path(sys.argv[1]), "onednn 3.* omp*")
