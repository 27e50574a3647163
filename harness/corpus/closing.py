"""Turns a fixed bug into an entry that must pass."""

import json
import shutil
from pathlib import Path

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, Verdicts, failures
from cubesmith.harness.records.subject import Subject
from cubesmith.language.errors import UsageError
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.corpus_entry import CASE_FILE, ENTRY_FILE, PASS, TOOLCHAIN, Entry
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.storage import store


def verdicts_before_closing(subject: Subject, valid: ValidCase, judge: Judge) -> Verdicts:
    """Raises UsageError if there is no failure, and no pass that says anything either."""
    verdicts = judge.until_failure(Trial(valid), judge.targets, is_flaky=subject.is_flaky)
    telling = [
        name
        for name, verdict in verdicts.items()
        if verdict is None
        and (judge.target(name).executes or subject.failing.get(str(name), "wrong-result") != "wrong-result")
    ]
    if not (telling or failures(verdicts)):
        raise UsageError(
            f"the case was run on none of {', '.join(map(str, verdicts))}, so it is not seen to pass"
        )
    return verdicts


def entry_with(valid: ValidCase, corpus: Path) -> Path | None:
    text = write_case(valid.case).encode()
    cases = (file.with_name(CASE_FILE) for file in corpus.rglob(ENTRY_FILE))
    return next((case.parent for case in cases if case.is_file() and case.read_bytes() == text), None)


def close_entry(entry: Entry, folder: Path, passing: list[str]) -> None:
    """Into `folder`, which may be its own. Keys that only a person or a later release knows are kept."""
    fields = json.loads((entry.folder / ENTRY_FILE).read_bytes())
    fields["origin"]["open"] = False
    fields["expected"] = dict.fromkeys(passing, PASS) | fields["expected"]
    if folder.resolve() != entry.folder.resolve():
        folder.mkdir(parents=True)
        shutil.copyfile(entry.folder / CASE_FILE, folder / CASE_FILE)
    store(folder / ENTRY_FILE, fields)


def new_closed_entry(
    folder: Path, subject: Subject, valid: ValidCase, cause: str, passing: list[str]
) -> None:
    kind = next(iter(subject.failing.values()), "regression")
    expected = dict.fromkeys(passing, PASS) | subject.failing
    rule = Rule(flaky=True) if subject.is_flaky else None
    Entry(folder, kind, cause, TOOLCHAIN, expected, is_open=False, rule=rule).save(write_case(valid.case))
