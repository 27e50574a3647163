"""What `--focus` names: words for the generator to lean on, and cases whose neighbours are to be tried."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cubesmith.generators.core.focus import WORDS, name_with
from cubesmith.guidance.recipes import complaint_about
from cubesmith.harness.records.subject import subject_named
from cubesmith.language.errors import UsageError
from cubesmith.language.features import Features
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.valid_case import load_valid_case


@dataclass(frozen=True, slots=True)
class Aim:
    profile: str
    cases: Mapping[Path, str]

    @property
    def neighbours(self) -> tuple[str, ...]:
        return tuple(self.cases.values())

    def check_within(self, absent: Features) -> None:
        for path, text in self.cases.items():
            if complaint := complaint_about(text, absent):
                raise UsageError(f"--focus cannot use {path} on these targets: {complaint}")


def _case_named(text: str, corpus: Path | None) -> Path | None:
    """None for a word, also a misspelt one."""
    if text in WORDS:
        return None
    try:
        return subject_named(text, corpus).case
    except UsageError:
        if text.isdecimal() or Path(text).name != text:
            raise
        return None


def aim_of(profile: str, focus: Iterable[str], corpus: Path | None) -> Aim:
    texts = [part.strip() for text in focus for part in ([text] if Path(text).exists() else text.split(","))]
    if "" in texts:
        raise UsageError("--focus was given an empty name")
    found = {text: _case_named(text, corpus) for text in texts}
    return Aim(
        name_with(profile, (text for text, case in found.items() if case is None)),
        {case: write_case(load_valid_case(case).case) for case in found.values() if case},
    )
