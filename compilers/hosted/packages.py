"""A compiler that comes as a Python package: the user's own if one is installed, or else a pinned wheel."""

import importlib.util
import platform
from dataclasses import dataclass

from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify
from cubesmith.runtimes.discovery.pip import fetched_wheels, has_wheels


def needs_linux() -> str:
    """Empty on Linux."""
    return "it is driven only on Linux, where it can crash in a fork" * (platform.system() != "Linux")


@dataclass(frozen=True, slots=True)
class Package:
    name: str
    version: str
    module: str
    size: str

    @property
    def install(self) -> tuple[str, ...]:
        return ("pip", "install", f"{self.name}=={self.version}")

    @property
    def _folder(self) -> str:
        return f"{self.name}-{self.version}"

    def status(self) -> str:
        if reason := needs_linux():
            return f"missing  {reason}"
        if importlib.util.find_spec(self.module):
            return f"works    it uses the {self.name} that is installed beside cubesmith"
        if has_wheels(self._folder):
            return f"works    {self.name} {self.version} has been fetched"
        return f"works    pip fetches {self.name} {self.version} ({self.size}) on first use"

    def environment(self, given: str | None, may_fetch: bool, notify: Notify) -> dict[str, str]:
        """With which a worker can import it."""
        if reason := needs_linux():
            raise UsageError(f"{self.name} cannot be used: {reason}")
        if given is not None:
            raise UsageError(
                f"--plugin cannot name a {self.name}; install yours beside cubesmith, which then uses it"
            )
        if importlib.util.find_spec(self.module):
            return {}
        advice = f"Run `{' '.join(self.install)}`"
        if not may_fetch:
            raise UsageError(f"{self.name} is not installed, and --system-toolchains is on. {advice}")
        description = f"{self.name} {self.version} ({self.size})"
        try:
            wanted = ["--no-deps", self.install[-1]]
            folder = fetched_wheels(self._folder, wanted, description, "It is not installed", notify)
        except FetchFailed as failure:
            raise UsageError(f"cubesmith {failure}. {advice}") from None
        return {"PYTHONPATH": str(folder)}
