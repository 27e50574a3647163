"""Pinned toolchains from conda-forge."""

import asyncio
import shutil
import sys
from dataclasses import dataclass
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from cubesmith.runtimes.discovery.fetch import Notify, installed_once
from cubesmith.runtimes.discovery.pip import fetched_wheels

_RATTLER = "py-rattler==0.30.*"


@dataclass(frozen=True, slots=True)
class Bundle:
    folder: str
    packages: tuple[str, ...]
    description: str
    bare_packages: tuple[str, ...] = ()  # installed without what they depend on


def fetched(bundle: Bundle, why: str, notify: Notify) -> Path:
    def install(prefix: Path) -> None:
        _load_installer(notify)
        asyncio.run(_install(bundle, prefix))

    return installed_once(
        bundle.folder,
        bundle.description,
        f"{why}, so fetching {bundle.description} from conda-forge",
        install,
        notify,
    )


def _load_installer(notify: Notify) -> None:
    """It is large, and a machine with a GPU and a compiler never needs it."""
    if not find_spec("rattler"):
        why = "conda-forge's packages need an installer"
        sys.path.append(
            str(fetched_wheels("rattler-0.30", [_RATTLER], "rattler (about 30 MiB)", why, notify))
        )
        invalidate_caches()


async def _install(bundle: Bundle, prefix: Path) -> None:
    from rattler import Gateway, Platform, VirtualPackage, install, solve

    downloads = prefix.with_name(prefix.name + ".downloads")
    try:
        gateway = Gateway(downloads / "index")
        records = await solve(
            ["conda-forge"], bundle.packages, gateway, virtual_packages=VirtualPackage.detect()
        )
        for package in bundle.bare_packages:
            (builds,) = await gateway.query(["conda-forge"], [Platform.current()], [package], recursive=False)
            if not builds:
                raise RuntimeError(f"there is no {package} for {Platform.current()}")
            records.append(max(builds, key=lambda build: build.build_number))
        await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
