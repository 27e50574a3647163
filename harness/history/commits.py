"""The commits of the repository that holds a plug-in. It is only read: they are checked out in the cache."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from cubesmith.compilers.catalog import with_paths
from cubesmith.compilers.plugins.loading import module_of
from cubesmith.harness.history.probe import Setting
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import cache_folder

_LAST_LINES = 12  # of a build that fails


def _outside_any_repository() -> dict[str, str]:
    """A hook of git's gets variables that would point every command at the user's own index."""
    pointers = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in os.environ.items() if name not in pointers}


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    if not shutil.which("git"):
        raise UsageError("there is no `git` on the PATH")
    return subprocess.run(
        ["git", "-C", str(folder), *arguments],
        env=_outside_any_repository(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


def _said(folder: Path, *arguments: str) -> str:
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
    return [path.parent.resolve() / path.name if path.is_file() else path.resolve() for path in found]


def _top_above(path: Path) -> Path | None:
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    done = _git(folder, "rev-parse", "--show-toplevel")
    return None if done.returncode else Path(done.stdout.strip()).resolve()


@dataclass(frozen=True, slots=True)
class Repository:
    top: Path
    plugins: tuple[str, ...]
    build: str | None = None  # a shell command, run at the top
    carried: tuple[Path, ...] = ()  # taken from the working tree, whatever a commit has there

    @staticmethod
    def holding(
        plugins: Sequence[str], build: str | None, carried: Sequence[Path] = ()
    ) -> "Repository | None":
        """The last path of a plug-in counts, since the first may be that of an interpreter."""
        paths = [path for option in plugins for path in _paths_in(option)[::-1]]
        paths = [path for path in paths if "site-packages" not in path.parts]
        if not (top := next(filter(None, map(_top_above, paths)), None)):
            return None
        for path in (
            path for path in map(Path.resolve, carried) if not (path.is_relative_to(top) and path.exists())
        ):
            raise UsageError(f"--carry takes a file or a folder in {top}, and {path} is none")
        repository = Repository(top, tuple(plugins), build, tuple(path.resolve() for path in carried))
        ours = [path for path in paths if path.is_relative_to(top)]
        if not build and all(map(repository.is_ignored, ours)):
            raise UsageError(f"git ignores {ours[0]}, so give --build the command that makes it")
        return repository

    def is_ignored(self, path: Path) -> bool:
        return path != self.top and _git(self.top, "check-ignore", "-q", str(path)).returncode == 0

    def commit(self, name: str) -> str:
        done = _git(self.top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if done.returncode:
            raise UsageError(f"{self.top} has no commit {name!r}" + self.shallowness())
        return done.stdout.strip()

    def shallowness(self) -> str:
        is_shallow = _said(self.top, "rev-parse", "--is-shallow-repository") == "true"
        return ". It is a shallow clone, and `git fetch --unshallow` gets the rest" * is_shallow

    def title(self, commit: str) -> str:
        return _said(self.top, "log", "-1", "--no-show-signature", "--format=%h %s", commit)

    def parents(self, commit: str) -> list[str]:
        return _said(self.top, "rev-list", "--parents", "-1", commit).split()[1:]

    def line(self, newest: str, oldest: str | None = None) -> list[str]:
        """By first parents and from the oldest on, which is the last one that `oldest` has too."""
        commits = _said(
            self.top, "rev-list", "--first-parent", "--reverse", newest, *[f"^{oldest}"] * bool(oldest)
        )
        row = commits.split()
        return [*(self.parents(row[0])[:1] if row else [newest]), *row] if oldest else row

    @contextmanager
    def scratch(self) -> Iterator["Scratch"]:
        """It stays from one command to the next, with whatever a build has left there."""
        folder = cache_folder() / "checkouts" / hashlib.sha256(os.fsencode(self.top)).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            (copy := folder / self.top.name).mkdir(exist_ok=True)
            _said(
                copy,
                "init",
                "--quiet",
                f"--object-format={_said(self.top, 'rev-parse', '--show-object-format')}",
            )
            shared = self.top / _said(self.top, "rev-parse", "--git-common-dir")
            (copy / ".git/objects/info/alternates").write_bytes(os.fsencode((shared / "objects").as_posix()))
            (copy / ".git/shallow").unlink(missing_ok=True)
            if (shared / "shallow").exists():
                shutil.copy(shared / "shallow", copy / ".git")
            yield Scratch(self, copy)


@dataclass(frozen=True, slots=True)
class Scratch:
    repository: Repository
    folder: Path

    def _moved(self, path: Path) -> Path:
        whole, top = path.absolute(), self.repository.top
        whole = whole.parent.resolve() / whole.name if whole.is_file() else whole.resolve()
        return self.folder / whole.relative_to(top) if whole.is_relative_to(top) else whole

    def at(self, commit: str) -> Setting:
        """Raises UsageError if it does not build."""
        repository = self.repository
        _said(
            self.folder,
            "-c",
            f"core.hooksPath={os.devnull}",
            "checkout",
            "--quiet",
            "--force",
            "--detach",
            commit,
        )
        _said(self.folder, "clean", "--quiet", "--force", "-d")
        named = [path for option in repository.plugins for path in _paths_in(option)]
        named = [path for path in named if path.is_relative_to(repository.top)]
        made = [path for path in named if repository.is_ignored(path)]
        # A plug-in is often younger than the compiler that it calls.
        younger = [
            path for path in named if path not in made and path.is_file() and not self._moved(path).exists()
        ]
        for path in (*younger, *repository.carried):
            self._carry(path)
        for path in filter(Path.is_file, map(self._moved, made)):
            path.unlink()  # or a build that makes nothing would leave another commit's
        if repository.build:
            self._build(repository.build)

        def placed(path: Path) -> Path:
            """An interpreter in the project's own environment stays where it is."""
            moved = self._moved(path)
            is_interpreter = (path.absolute().parents[1] / "pyvenv.cfg").exists()
            return path.absolute() if is_interpreter else moved

        homes = (repository.top, repository.top / "src", *map(Path, sys.path))
        python_path = [moved for home in homes if (moved := self._moved(home)).is_relative_to(self.folder)]
        here = self._moved(Path.cwd())
        return Setting(
            [with_paths(option, placed, Path()) for option in repository.plugins],
            here if here.is_dir() and here.is_relative_to(self.folder) else self.folder,
            [folder for folder in dict.fromkeys(python_path) if folder.is_dir()],
        )

    def _carry(self, path: Path) -> None:
        (copy := self._moved(path)).parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, copy, dirs_exist_ok=True, copy_function=shutil.copy)
        else:
            copy.unlink(missing_ok=True)  # it may be a link that leads anywhere
            shutil.copy(path, copy)

    def _build(self, command: str) -> None:
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=_outside_any_repository(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise UsageError("\n".join([f"`{command}` fails", *done.stdout.splitlines()[-_LAST_LINES:]]))
