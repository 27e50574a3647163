"""Keeps what is fetched in the user's cache. No root is needed."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

Notify = Callable[[str], None]

_MARKER = ".complete"


class FetchFailed(Exception):
    pass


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


def search_path(variable: str, first: Path) -> str:
    """The variable's value with one more folder in front."""
    return os.pathsep.join(filter(None, [str(first), os.environ.get(variable)]))
