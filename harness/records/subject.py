"""What a command is given to work on: a case file, a finding or a corpus entry."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cubesmith.harness.records.finding_file import FINDING_FILE, stored_finding
from cubesmith.harness.records.folder import FINDINGS, campaigns_in, finding_folders, out_folder
from cubesmith.harness.records.summary import SUMMARY_FILE, Summary
from cubesmith.language.errors import UsageError
from cubesmith.triage.corpus import DEFAULT_FOLDER, SHIPPED
from cubesmith.triage.corpus_entry import CASE_FILE, ENTRY_FILE, PASS, Entry, load_entry
from cubesmith.triage.storage import load


@dataclass(frozen=True, slots=True)
class Subject:
    case: Path
    failing: dict[str, str] = field(default_factory=dict)  # by target: how it was seen to fail
    faults: tuple[str, ...] = ()
    entry: Entry | None = None
    known: str | None = None  # the entry that a finding was put down to
    cause: str = ""
    name: str = ""  # one that would suit a test of it
    is_flaky: bool = False


def _has_findings(out: Path) -> bool:
    with suppress(UsageError):  # a damaged summary leaves the findings' own files
        return bool(load(out / SUMMARY_FILE, Summary).new)
    return any(not stored_finding(folder).known for folder in finding_folders(out))


def _path_of(given: Path, corpus: Path | None) -> Path:
    if given.exists() or len(given.parts) != 1:
        return given
    if given.name.isdecimal():
        # A green campaign often comes between a fix and its `corpus close`.
        red = (out for out in campaigns_in(out_folder()) if _has_findings(out))
        if not (campaign := next(red, None) or next(iter(campaigns_in(out_folder())), None)):
            raise UsageError(f"there is no campaign in {out_folder()}, so give the folder of finding {given}")
        if not (folder := campaign / FINDINGS / given.name.zfill(3)).is_dir():
            raise UsageError(f"{campaign} has no finding {given}")
        return folder
    entries = (file.parent for home in (corpus or DEFAULT_FOLDER, SHIPPED) for file in home.rglob(ENTRY_FILE))
    return next((folder for folder in entries if folder.name == given.name), given)


def subject_named(given: Path | str, corpus: Path | None = None) -> Subject:
    """By its path, a finding's number, or an entry's name."""
    path = _path_of(Path(given), corpus)
    case = path / CASE_FILE if path.is_dir() else path
    if not (path.exists() or path.suffix):
        raise UsageError(f"there is no file, folder or corpus entry {path}")
    if case.name == CASE_FILE and case.with_name(ENTRY_FILE).is_file():
        entry = load_entry(case.parent)
        failing = {target: kind for target, kind in entry.expected.items() if kind != PASS}
        return Subject(
            case, failing, entry.faults, entry, cause=entry.cause, name=entry.name, is_flaky=entry.is_flaky
        )
    if not case.with_name(FINDING_FILE).is_file():
        return Subject(case, name=case.absolute().parent.name if case.name == CASE_FILE else case.stem)
    found = stored_finding(case.parent)
    needs = "-".join("".join(c if c.isalnum() else "-" for c in need) for need in found.trigger[:2])
    return Subject(
        case,
        dict.fromkeys(found.fails_on or filter(None, [found.target]), found.kind),
        tuple(found.faults),
        known=found.known,
        cause=found.message.partition("\n")[0],
        name=found.known or "-".join(filter(None, [needs, found.kind])),
        is_flaky=found.flaky,
    )
