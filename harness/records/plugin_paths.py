"""The paths in a `--plugin`, as they are on this machine and as they are in any copy of the project."""

import os
from dataclasses import dataclass
from pathlib import Path

from cubesmith.compilers.catalog import with_paths
from cubesmith.harness.project.settings import Project, folders_from, project_at
from cubesmith.harness.records.finding_file import FINDING_FILE
from cubesmith.harness.records.summary import SUMMARY_FILE


def top_of(start: Path) -> Path | None:
    """The folder of the nearest settings, or else the top of the repository."""
    if project := project_at(start):
        return project.folder
    *_, last = folders_from(start.absolute())
    return last if (last / ".git").exists() else None


def absolute(option: str, folder: Path) -> str:
    return with_paths(
        option, lambda path: (folder / path).resolve() if not path.is_absolute() else path, folder
    )


def relative(option: str, folder: Path) -> str:
    return with_paths(
        option, lambda path: path.relative_to(folder) if path.is_relative_to(folder) else path, folder
    )


def plugins_of(project: Project) -> dict[str, str]:
    """Each as a value of `--plugin`, by its name."""
    plugins = project.settings.plugins
    return {name: absolute(f"{name}={what}", project.folder) for name, what in plugins.items()}


def as_given_here(option: str) -> str:
    """In a folder of results, a path is one of the project above it. So a report's commands work there."""
    here = Path.cwd()
    if not any((here / name).is_file() for name in (SUMMARY_FILE, FINDING_FILE)):
        return option
    folders = [top] if (top := top_of(here)) else here.parents
    return next((found for folder in folders if (found := absolute(option, folder)) != option), option)


@dataclass(frozen=True, slots=True)
class ProjectPaths:
    top: Path
    settled: frozenset[str]  # the plug-ins that the settings have

    @staticmethod
    def here() -> "ProjectPaths":
        project = project_at(here := Path.cwd())
        return ProjectPaths(top_of(here) or here, frozenset(plugins_of(project).values() if project else ()))

    def marker_from(self, folder: Path) -> tuple[str, Path] | None:
        """What marks the top of the project that holds this folder: the way there, and its whole path."""
        marker = project.file if (project := project_at(self.top)) else self.top / ".git"
        if not (marker.exists() and folder.resolve().is_relative_to(self.top)):
            return None
        return os.path.relpath(marker, folder.resolve()), marker.absolute()

    def for_any_copy(self, options: list[str], folder: Path) -> list[str]:
        """Those that a command in that folder needs, wherever the project is copied to."""
        if not folder.resolve().is_relative_to(self.top):
            return options
        return [relative(option, self.top) for option in options if option not in self.settled]
