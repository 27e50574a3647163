"""`cubesmith.toml`, or `[tool.cubesmith]` in `pyproject.toml`."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec

from cubesmith.language.errors import UsageError

SETTINGS_FILE, PYPROJECT = "cubesmith.toml", "pyproject.toml"

_Count = Annotated[int, msgspec.Meta(ge=1)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]
_Text = Annotated[str, msgspec.Meta(min_length=1)]


class Settings(msgspec.Struct, frozen=True, rename="kebab"):
    """Each is named as the option that it stands for."""

    targets: Annotated[list[_Text], msgspec.Meta(min_length=1)] | _Text | None = None
    plugins: dict[str, _Text] = {}
    corpus: _Text | None = None
    build: _Text | None = None
    profile: _Text | None = None
    time: _Text | _Seconds | None = None
    programs: _Count | None = None
    jobs: _Count | None = None
    timeout: _Text | _Seconds | None = None
    reduce_budget: Annotated[int, msgspec.Meta(ge=0)] | None = None
    system_toolchains: bool | None = None

    @property
    def target_names(self) -> list[str] | None:
        return self.targets.split(",") if isinstance(self.targets, str) else self.targets


@dataclass(frozen=True, slots=True)
class Project:
    file: Path
    settings: Settings

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def corpus(self) -> Path:
        from cubesmith.triage.corpus import DEFAULT_FOLDER  # pytest reads settings in projects that have none

        return self.folder / Path(self.settings.corpus or DEFAULT_FOLDER).expanduser()

    def check_corpus(self) -> None:
        """Before it is run, or a misspelt one would pass."""
        if self.settings.corpus and not self.corpus.is_dir():
            raise UsageError(f"{self.file}: `corpus` names {self.corpus}, and there is no such folder")


def folders_from(start: Path) -> Iterator[Path]:
    """It and those above it, up to the top of its repository."""
    for folder in (start, *start.parents):
        yield folder
        if (folder / ".git").exists():
            return


def _table_in(file: Path) -> Any:
    """A `pyproject.toml` that does not mention us is none of our business, however it is written."""
    data = file.read_bytes()
    if file.name == PYPROJECT and not re.search(
        rb"tool\W+cubesmith|^\s*cubesmith\s*[.=]", data, re.MULTILINE
    ):
        return None
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8, as TOML must be; save it so") from None
    except tomllib.TOMLDecodeError as error:
        hint = ". Write a path with `/`, or in single quotes" * bool(
            re.search("escape|hex", str(error), re.I)
        )
        raise UsageError(f"{file}: {error}{hint}") from None
    # People copy the table from one file to the other.
    tools = table.get("tool")
    nested = tools.get("cubesmith") if isinstance(tools, dict) else None
    return table if file.name == SETTINGS_FILE and (nested is None or len(table) > 1) else nested


def _settings_from(table: Any, file: Path) -> Settings:
    names = Settings.__struct_encode_fields__
    for key in (key for key in table if key not in names) if isinstance(table, dict) else ():
        hint = "".join(f"is it {close!r}?" for close in get_close_matches(key, names, 1))
        raise UsageError(f"{file}: {key!r} is no setting; {hint or 'they are ' + ', '.join(names)}")
    plugins = table.get("plugins") if isinstance(table, dict) else None
    for key in (key for key in names if key in plugins) if isinstance(plugins, dict) else ():
        raise UsageError(f"{file}: {key!r} stands under [plugins]; move it above that line")
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"{file}: {str(error).replace('`$.', '`')}") from None


def project_at(start: Path) -> Project | None:
    """That of the nearest settings."""
    for folder in folders_from(start.absolute()):
        files = [file for name in (SETTINGS_FILE, PYPROJECT) if (file := folder / name).is_file()]
        tables = {file: table for file in files if (table := _table_in(file)) is not None}
        if len(tables) > 1:
            raise UsageError(f"{folder} has settings in both {SETTINGS_FILE} and {PYPROJECT}; keep one")
        for file, table in tables.items():
            return Project(file, _settings_from(table, file))
    return None
