"""A repository's commits, checked out and built in the cache."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import packages_distributions
from pathlib import Path

from filelock import FileLock

from cubesmith.compilers.catalog import DRIVERS, with_paths
from cubesmith.harness.history.commits import (
    Repository,
    is_in_an_environment,
    outside_any_repository,
    resolved,
    said,
)
from cubesmith.harness.history.probe import Seen, Setting
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import cache_folder

_LAST_LINES = 12  # of a build that fails


@contextmanager
def scratch_of(repository: Repository) -> Iterator["Scratch"]:
    """It stays from one command to the next, with whatever a build has left there."""
    top = repository.top
    folder = cache_folder() / "checkouts" / hashlib.sha256(os.fsencode(top)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        (copy := folder / top.name).mkdir(exist_ok=True)
        said(copy, "init", "--quiet", f"--object-format={said(top, 'rev-parse', '--show-object-format')}")
        shared = top / said(top, "rev-parse", "--git-common-dir")
        (copy / ".git/objects/info/alternates").write_bytes(os.fsencode((shared / "objects").as_posix()))
        (copy / ".git/shallow").unlink(missing_ok=True)
        if (shared / "shallow").exists():
            shutil.copy(shared / "shallow", copy / ".git")
        yield Scratch(repository, copy)


@dataclass(slots=True)
class Scratch:
    repository: Repository
    folder: Path
    _python_files: list[Path] = field(default_factory=list)  # these two are of the commit that is there
    _own: list[Path] = field(default_factory=list)  # the named paths that it has itself

    def at(self, commit: str) -> Setting:
        """Raises UsageError if it does not build."""
        repository, no_hooks = self.repository, ("-c", f"core.hooksPath={os.devnull}")
        said(self.folder, *no_hooks, "checkout", "--quiet", "--force", "--detach", commit)
        said(self.folder, "clean", "--quiet", "--force", "-d")
        made = list(filter(repository.is_ignored, repository.named))
        missing = [p for p in repository.named if p not in made and not self._moved(p).exists()]
        former = repository.former_names(commit) if missing else {}
        for path in filter(Path.is_file, missing):  # a plug-in is often younger than its compiler
            _copy(self._moved(former[path]) if path in former else path, self._moved(path))
        for path in repository.carried:
            _copy(path, self._moved(path))
        for path in filter(Path.is_file, map(self._moved, made)):
            path.unlink()  # or a build that makes nothing would leave another commit's
        if repository.build:
            home = self._moved(repository.home)
            run_build(repository.build, home if home.is_dir() else self.folder)
        todays = [*(path for path in missing if path not in former), *repository.carried]
        self._own = [path for path in repository.named if not any(map(path.is_relative_to, todays))]
        self._python_files = repository.python_files(commit)
        return self._setting()

    def why_it_tells_nothing(
        self, seen: Seen, run: Callable[[Setting], Seen], changed: Sequence[Path] = ()
    ) -> str | None:
        """A plug-in may be today's file, or call an installed compiler. Then no old code has run."""
        unread = [path for path in changed if path not in self.repository.named]
        if (self._own and not unread) or not self._needs_no_commit(seen, run):
            return None
        if self._own:
            example = unread[0].relative_to(self.repository.top)
            return f"the plug-in uses none of its other files, and {example} has changed"
        return "the plug-in is not there, and today's uses none of its files"

    def _needs_no_commit(self, seen: Seen, run: Callable[[Setting], Seen]) -> bool:
        """Tries it in a folder that has only what its option names."""
        repository = self.repository
        if repository.plugin.partition("=")[0] in DRIVERS or any(
            map(repository.is_ignored, repository.named)
        ):
            return False
        with tempfile.TemporaryDirectory(prefix="cubesmith-") as folder, suppress(UsageError):
            bare = replace(self, folder=Path(folder).resolve())
            for path in map(bare._moved, self._python_files):  # without these, installed ones would do
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("raise SystemExit('this file is left out')\n")
            for path in (*repository.named, *repository.carried):
                if self._moved(path).exists():
                    _copy(self._moved(path), bare._moved(path))
            there = run(bare._setting())
            return there.is_like(seen) or not (there.symptom or seen.symptom)
        return False

    def _moved(self, path: Path) -> Path:
        whole, top = resolved(path), self.repository.top
        return self.folder / whole.relative_to(top) if whole.is_relative_to(top) else whole

    def _placed(self, path: Path) -> Path:
        """The programs of the project's own environment stay where they are."""
        return path.absolute() if is_in_an_environment(path) else self._moved(path)

    def _homes_of_installed(self) -> Iterator[Path]:
        """The folders that hold the source of what is installed."""
        files, installed = set(self._python_files), packages_distributions()
        for package in (file.parent for file in self._python_files if file.name == "__init__.py"):
            if package.name in installed and package.with_name("__init__.py") not in files:
                yield package.parent

    def _setting(self) -> Setting:
        top = self.repository.top
        homes = map(self._moved, (top, top / "src", *map(Path, sys.path), *self._homes_of_installed()))
        here = self._moved(Path.cwd())
        return Setting(
            [with_paths(self.repository.plugin, self._placed, Path())],
            here if here.is_dir() and here.is_relative_to(self.folder) else self.folder,
            [home for home in dict.fromkeys(homes) if home.is_relative_to(self.folder) and home.is_dir()],
            [self._placed(Path(folder) / "_").parent for folder in os.get_exec_path()],
        )


def run_build(command: str, folder: Path) -> None:
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=outside_any_repository(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise UsageError("\n".join([f"`{command}` fails", *done.stdout.splitlines()[-_LAST_LINES:]]))


def _copy(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, copy, dirs_exist_ok=True, copy_function=shutil.copy)
    else:
        copy.unlink(missing_ok=True)  # it may be a link that leads anywhere
        shutil.copy(source, copy)
