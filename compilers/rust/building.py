"""Builds a driver with cargo, against its pinned crates or against a user's checkout."""

import hashlib
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from cubesmith.compilers.rust.cargo import Project, manifest_in, quoted, target_folder
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import Notify, cache_folder

NO_CARGO = "there is no `cargo` on the PATH. Install Rust 1.95 or later, for example with rustup"

_PINNED = re.compile(r'^([\w-]+) = \{ version = "=[^"]+"(.*\n)', re.MULTILINE)
_SUFFIX = ".exe" * (sys.platform == "win32")
_MOST_LINES = 30
_DRIVERS_KEPT = 8  # another copy of cubesmith may be running an older one

# For each pinned crate, cargo's keys that say where a checkout has it. One that is not here is left out.
Places = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Checkout:
    folder: Path
    version: str
    places: Places


@dataclass(frozen=True, slots=True)
class Built:
    program: Path
    project: Project | None = None  # unless it was built elsewhere
    option: str = ""  # of `--plugin`
    # A checkout changes without its version changing, and a campaign must not go on across that.
    version_suffix: str = ""


def crate_version(workspace: Path, crate: str) -> str:
    """`crate` is its folder. Raises OSError, KeyError or ValueError."""
    version = manifest_in(workspace / crate)["package"]["version"]
    return str(
        version if isinstance(version, str) else manifest_in(workspace)["workspace"]["package"]["version"]
    )


@dataclass(frozen=True, slots=True)
class RustDriver:
    title: str  # of what it drives
    folder: Path  # of its manifest
    read_checkout: Callable[[Path], Checkout]  # raises as `crate_version`
    revisions: str  # those that it is known to build with
    crates: tuple[str, ...]  # those whose branches are counted

    @property
    def _program(self) -> tuple[str, Path]:
        (program,) = manifest_in(self.folder)["bin"]
        return program["name"], self.folder / program["path"]

    @property
    def may_link_llvm(self) -> bool:
        return "llvm" in manifest_in(self.folder).get("features", {})

    def kept(self, with_llvm: bool, counting: bool = False) -> Path:
        """Named by its sources, so that a built driver is used with no cargo, and an outdated one never."""
        name, main = self._program
        files = [self.folder / "Cargo.toml", self.folder / "Cargo.lock", *sorted(main.parent.rglob("*.*"))]
        files += sorted(Path(__file__).parent.glob("*.rs"))
        sources = b"".join(map(Path.read_bytes, files)) + b"llvm" * with_llvm
        sources += " ".join(self.crates).encode() * counting
        return cache_folder() / "rust" / f"{name}-{_digest(sources)}{_SUFFIX}"

    def status(self) -> str:
        if self.kept(True).exists() or self.kept(False).exists():
            return f"works    the driver for {self.title} is built"
        if shutil.which("cargo"):
            return f"works    cargo builds the driver for {self.title} on first use"
        return f"missing  {NO_CARGO}."

    def checkout_in(self, folder: Path) -> Checkout:
        try:
            return self.read_checkout(folder)
        except (OSError, KeyError, TypeError, ValueError) as error:
            lack = (
                f"there is no {error.filename}"
                if isinstance(error, OSError)
                else f"a manifest is odd: {error}"
            )
            raise UsageError(f"{folder} is no checkout of {self.title.split()[0]}: {lack}") from None

    def built(
        self, name: str, folder: Path | None, notify: Notify, llvm: Path | None = None, counting: bool = False
    ) -> Built:
        """`folder` is that of a checkout."""
        checkout = self.checkout_in(folder) if folder else None
        places = checkout.places if checkout else {}
        homes = tuple((crate, Path(places.get(crate, {}).get("path", crate)).name) for crate in self.crates)
        own = Project(self.folder, llvm, homes * counting)
        return self._against(own, checkout, name, notify) if checkout else self._pinned(own, notify)

    def _pinned(self, own: Project, notify: Notify) -> Built:
        if not (kept := self.kept(bool(own.llvm), bool(own.counted))).exists():
            with self._alone():
                if not kept.exists():
                    what = self.title + " with counters" * bool(own.counted)
                    notify(f"Building the driver for {what}. The first time takes minutes.")
                    if errors := _cargo_build(own, "--locked"):
                        raise UsageError(f"cargo could not build the driver for {self.title}:\n{errors}")
                    _keep(target_folder() / "release" / (self._program[0] + _SUFFIX), kept)
        return Built(kept, own)

    def _against(self, own: Project, checkout: Checkout, name: str, notify: Notify) -> Built:
        """cargo runs every time, since only it knows whether the checkout has changed."""
        project = cache_folder() / "rust" / f"checkout-{name}-{_digest(bytes(checkout.folder))}"
        with self._alone():
            project.mkdir(exist_ok=True)
            (project / "Cargo.toml").write_text(self.manifest_for(checkout), encoding="utf-8")
            if not (project / "Cargo.lock").exists():
                shutil.copy(self.folder / "Cargo.lock", project)
            notify(f"Building the driver against {name} {checkout.version} from {checkout.folder}")
            if errors := _cargo_build(moved := replace(own, folder=project)):
                raise UsageError(
                    f"the driver does not build against {checkout.folder}, of version {checkout.version}. "
                    f"It is known to build with {self.revisions}. If the checkout builds by itself, its API "
                    f"differs from theirs. In {project}, cargo says:\n{errors}"
                )
            built = target_folder() / "release" / (self._program[0] + _SUFFIX)
            digest = _digest(built.read_bytes())
            return Built(
                _keep(built, project / f"driver-{digest}{_SUFFIX}"),
                moved,
                f"{name}={checkout.folder}",
                f"+{digest[:8]}",
            )

    def manifest_for(self, checkout: Checkout) -> str:
        def placed(pin: re.Match[str]) -> str:
            keys = ", ".join(
                f"{key} = {quoted(value)}" for key, value in checkout.places.get(pin[1], {}).items()
            )
            return f"{pin[1]} = {{ {keys}{pin[2]}" if keys else ""

        return _PINNED.sub(placed, Project(self.folder).movable_manifest())

    def _alone(self) -> FileLock:
        if not shutil.which("cargo"):
            raise UsageError(f"the driver for {self.title} cannot be built: {NO_CARGO}")
        target_folder().mkdir(parents=True, exist_ok=True)
        return FileLock(f"{target_folder()}.lock")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _keep(built: Path, kept: Path) -> Path:
    """Out of cargo's reach, which would otherwise rebuild it under a running campaign."""
    shutil.copy(built, partial := built.with_name("partial"))
    partial.replace(kept)
    alike = kept.parent.glob(f"{kept.name.rpartition('-')[0]}-*")
    for outdated in sorted(alike, key=lambda driver: driver.stat().st_mtime)[:-_DRIVERS_KEPT]:
        outdated.unlink()
    return kept


def _cargo_build(project: Project, *options: str) -> str:
    """The errors, if there are any."""
    done = project.cargo("build", *options)
    lines = [line for line in done.stderr.splitlines() if "warning: " not in line]
    return "\n".join(lines[:_MOST_LINES] or ["nothing"]) if done.returncode else ""
