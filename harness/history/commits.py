"""The commits of the repository that holds a plug-in. It is only read."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cubesmith.compilers.catalog import with_paths
from cubesmith.compilers.plugins.loading import module_of
from cubesmith.harness.project.settings import project_at
from cubesmith.language.errors import UsageError
from cubesmith.triage.corpus_entry import ENTRY_FILE

_NOT_CODE = (".md", ".rst", ".txt", ".case", ".toml")


def outside_any_repository() -> dict[str, str]:
    """A hook of git's gets variables that would point every command at the user's own index."""
    pointers = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in os.environ.items() if name not in pointers}


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    if not shutil.which("git"):
        raise UsageError("there is no `git` on the PATH")
    return subprocess.run(
        ["git", "-C", str(folder), *arguments],
        env=outside_any_repository(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


def said(folder: Path, *arguments: str) -> str:
    if (done := _git(folder, *arguments)).returncode:
        raise UsageError(f"git {arguments[0]} fails in {folder}: {done.stderr.strip()}")
    return done.stdout.strip()


def _paths_in(option: str) -> list[Path]:
    """For a module, the file or the folder that it would be imported from, if it lies here."""
    found: list[Path] = []

    def note(path: Path) -> Path:
        found.append(path.absolute())
        return path

    with_paths(option, note, Path())
    if top := module_of(option.partition("=")[2].strip()).partition(".")[0]:
        homes = (Path(home).absolute() for home in ("", "src", *sys.path))
        found += [path for home in homes for name in (top, f"{top}.py") if (path := home / name).exists()][:1]
    return [path for path in map(resolved, found) if "site-packages" not in path.parts]


def resolved(path: Path) -> Path:
    """A file that is a link keeps its own name."""
    return path.absolute().parent.resolve() / path.name if path.is_file() else path.resolve()


def is_in_an_environment(program: Path) -> bool:
    return (program.absolute().parent.parent / "pyvenv.cfg").exists()


def _top_above(path: Path) -> Path | None:
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    done = _git(folder, "rev-parse", "--show-toplevel")
    return None if done.returncode else Path(done.stdout.strip()).resolve()


@dataclass(frozen=True, slots=True)
class Repository:
    top: Path
    plugin: str
    named: tuple[Path, ...]  # the paths in it that the plug-in's option names
    build: str | None = None  # a shell command
    carried: tuple[Path, ...] = ()  # taken from the working tree, whatever a commit has there

    @staticmethod
    def holding(plugin: str, build: str | None, carried: Sequence[Path] = ()) -> "Repository | None":
        """Its last path counts, since the first may be an interpreter's. `cargo run` has none."""
        paths = [path for path in _paths_in(plugin) if not is_in_an_environment(path)]
        if not (top := next(filter(None, map(_top_above, paths[::-1] or [Path.cwd()])), None)):
            return None
        carried = [path.resolve() for path in carried]
        for path in (path for path in carried if not (path.is_relative_to(top) and path.exists())):
            raise UsageError(f"--carry takes a file or a folder in {top}, and {path} is none")
        named = tuple(path for path in paths if path.is_relative_to(top))
        repository = Repository(top, plugin, named, build, tuple(carried))
        if named and not build and all(map(repository.is_ignored, named)):
            raise UsageError(f"git ignores {named[-1]}, so give --build the command that makes it")
        return repository

    @property
    def home(self) -> Path:
        """Where its build starts."""
        project = project_at(Path.cwd())
        return (
            folder if project and (folder := project.folder.resolve()).is_relative_to(self.top) else self.top
        )

    def is_ignored(self, path: Path) -> bool:
        return path != self.top and _git(self.top, "check-ignore", "-q", str(path)).returncode == 0

    def found(self, name: str) -> str:
        """The commit, or nothing."""
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        return _git(self.top, *verify, f"{name}^{{commit}}").stdout.strip()

    def commit(self, name: str) -> str:
        if not (commit := self.found(name)):
            raise UsageError(f"{self.top} has no commit {name!r}" + self.shallowness())
        return commit

    def shallowness(self) -> str:
        is_shallow = said(self.top, "rev-parse", "--is-shallow-repository") == "true"
        return ". It is a shallow clone, and `git fetch --unshallow` gets the rest" * is_shallow

    def title(self, commit: str) -> str:
        return said(self.top, "log", "-1", "--no-show-signature", "--format=%h %s", commit)

    def parents(self, commit: str) -> list[str]:
        return said(self.top, "rev-list", "--parents", "-1", commit).split()[1:]

    def line(self, newest: str, oldest: str | None = None) -> list[str]:
        """By first parents and from the oldest on, which is the last one that `oldest` has too."""
        commits = said(
            self.top, "rev-list", "--first-parent", "--reverse", newest, *[f"^{oldest}"] * bool(oldest)
        )
        row = commits.split()
        return [*(self.parents(row[0])[:1] if row else [newest]), *row] if oldest else row

    def _listed(self, command: str, *arguments: str) -> list[str]:
        return said(self.top, command, "-z", *arguments).split("\0")[:-1]

    def python_files(self, commit: str) -> list[Path]:
        names = self._listed("ls-tree", "-r", "--name-only", commit)
        return [self.top / name for name in names if name.endswith(".py")]

    def former_names(self, commit: str) -> dict[Path, Path]:
        """Of the files that have been renamed since, by today's."""
        words = self._listed("diff-index", "-M", "--diff-filter=R", "--name-status", commit)
        return {self.top / new: self.top / old for old, new in zip(words[1::3], words[2::3], strict=True)}

    def code_changed_since(self, commit: str) -> list[Path]:
        listing = self._listed("diff-index", "--numstat", "--no-renames", "--diff-filter=d", commit)
        rows = (row.split("\t", 2) for row in listing)
        names = (Path(name) for added, removed, name in rows if (added, removed) != ("0", "0"))
        return [
            self.top / name
            for name in names
            if not (name.suffix in _NOT_CODE or name.name == ENTRY_FILE or name.parts[0].startswith("."))
        ]
