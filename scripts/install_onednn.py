"""Installs conda-forge's oneDNN in a folder, on a machine that has no conda: python scripts/install_onednn.py FOLDER"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str) -> None:
    packages = await solve(["conda-forge"], ["onednn 3.* omp*"], virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
