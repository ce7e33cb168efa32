"""conda_create.py PREFIX PACKAGE...: `conda create` from conda-forge by py-rattler, on Python 3.8 and up."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, *packages: str) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix)


try:
    asyncio.run(create(*sys.argv[1:]))
except Exception as error:  # py-rattler's errors have no other base class
    sys.exit(f"Could not install from conda-forge: {error}")
os._exit(0)  # py-rattler's threads sometimes crash an interpreter that shuts down in the ordinary way
