"""Fetches pinned toolchains, most from conda-forge, into the user's cache. No root is needed."""

import asyncio
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

Notify = Callable[[str], None]

_MARKER = ".complete"


class FetchFailed(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Bundle:
    folder: str
    packages: tuple[str, ...]
    description: str
    bare_packages: tuple[str, ...] = ()  # installed without what they depend on


def cache_folder() -> Path:
    return Path(os.environ.get("CUBESMITH_CACHE") or user_cache_path("cubesmith", appauthor=False)).absolute()


def is_installed(folder: str) -> bool:
    return (cache_folder() / folder / _MARKER).exists()


def installed_once(
    folder: str,
    description: str,
    announcement: str,
    install: Callable[[Path], None],
    notify: Notify,
) -> Path:
    """The folder in the cache. Only a finished install leaves the marker, so a broken one is redone."""
    prefix = cache_folder() / folder
    if is_installed(folder):
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not is_installed(folder):
                notify(f"{announcement} into {prefix}. This happens once; --system-toolchains turns it off.")
                shutil.rmtree(prefix, ignore_errors=True)
                install(prefix)
                (prefix / _MARKER).touch()
    except Exception as error:  # rattler's errors share no base class
        raise FetchFailed(f"could not fetch {description}: {str(error).strip()}") from None
    return prefix


def fetched(bundle: Bundle, why: str, notify: Notify) -> Path:
    return installed_once(
        bundle.folder,
        bundle.description,
        f"{why}, so fetching {bundle.description} from conda-forge",
        lambda prefix: asyncio.run(_install(bundle, prefix)),
        notify,
    )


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


def search_path(variable: str, first: Path) -> str:
    """The variable's value with one more folder in front."""
    return os.pathsep.join(filter(None, [str(first), os.environ.get(variable)]))
