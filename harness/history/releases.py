"""The releases of a Python package. Each is installed in the cache."""

import re
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from cubesmith.harness.history.probe import Setting
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import FetchFailed
from cubesmith.runtimes.discovery.pip import fetched_wheels, pip


def releases_of(package: str, oldest: str | None, newest: str | None) -> list[str]:
    """From the oldest on. Only those that have a wheel for this Python count."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", package):
        raise UsageError(f"--package takes the name of a Python package, not {package!r}")
    try:
        listing = pip("index", "versions", "--only-binary=:all:", package)
        every = sorted(map(Version, listing.partition("Available versions: ")[2].splitlines()[0].split(", ")))
        first, last = (Version(text) if text else None for text in (oldest, newest))
    except RuntimeError as error:
        raise UsageError(f"pip cannot list the releases of {package}: {error}") from None
    except InvalidVersion as error:
        raise UsageError(f"--old and --new take releases of {package}: {error}") from None
    for missing in (end for end in (first, last) if end and end not in every):
        raise UsageError(f"{package} has no release {missing}; it has {', '.join(map(str, every))}")
    return [str(release) for release in every if (first or release) <= release <= (last or release)]


def setting_with(package: str, release: str, plugins: Sequence[str]) -> Setting:
    """Raises UsageError if it cannot be installed."""
    name = f"{package}-{release}"
    try:
        folder = fetched_wheels(f"releases/{name}", [f"{package}=={release}"], name, "", lambda _: None)
    except FetchFailed as failure:
        raise UsageError(f"cubesmith {failure}") from None
    return Setting(plugins, python_path=[folder])
