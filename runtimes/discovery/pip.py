"""Python packages, kept in the cache and not beside cubesmith."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from cubesmith.runtimes.discovery.fetch import Notify, installed_once, is_installed


def pip(*arguments: str) -> str:
    """What it prints. Raises RuntimeError."""
    done = subprocess.run(
        [sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise RuntimeError(" ".join(done.stderr.splitlines()[-2:]))
    return done.stdout


def _folder(name: str) -> str:
    return f"{name}-{sys.implementation.cache_tag}"


def has_wheels(name: str) -> bool:
    return is_installed(_folder(name))


def fetched_wheels(name: str, wanted: Sequence[str], description: str, why: str, notify: Notify) -> Path:
    """A folder for PYTHONPATH. `wanted` are pip's arguments. Raises FetchFailed."""

    def install(folder: Path) -> None:
        pip("install", "--quiet", "--only-binary=:all:", "--no-cache-dir", "--target", str(folder), *wanted)

    return installed_once(_folder(name), description, f"{why}, so fetching {description}", install, notify)
