"""Installs conda-forge packages into a folder, with no conda on the machine: conda_install.py FOLDER PACKAGE..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(folder: str, *packages: str) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, Path(folder).absolute(), show_progress=False)


asyncio.run(main(*sys.argv[1:]))
# Rattler's threads can abort Python while it shuts down, which would report a finished install as failed.
os._exit(0)
