"""What has been fixed since an earlier run. Not meeting a bug again proves nothing, so its case is run."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cubesmith.compilers.judge import failures
from cubesmith.harness.records.folder import campaigns_in
from cubesmith.harness.records.summary import (
    FIXED,
    NOT_CHECKED,
    STILL_FAILS,
    SUMMARY_FILE,
    EarlierFinding,
    Summary,
    file_of,
)
from cubesmith.language.errors import CaseError, UsageError
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.storage import load


def _last_run_in(folder: Path) -> Path | None:
    """None on the first night."""
    if (folder / SUMMARY_FILE).is_file():
        return folder
    if folder.is_dir() and (newest := next(iter(campaigns_in(folder)), None)):
        return newest
    if folder.is_file() or any(not file.name.startswith(".") for file in folder.glob("*")):
        raise UsageError(
            f"--since takes the folder of a campaign or a report, and {folder} has no {SUMMARY_FILE}"
        )
    return None


def findings_before(given: Path, notify: Notify) -> tuple[EarlierFinding, ...] | None:
    """Those of the run in the folder, and those that it had itself carried over."""
    if (folder := _last_run_in(given)) is None:
        notify(f"There is no earlier run in {given} yet, so nothing is checked for fixes")
        return None
    summary = load(folder / SUMMARY_FILE, Summary)
    latest = [
        EarlierFinding(
            status=NOT_CHECKED,
            reason="",
            unchecked=[],
            id=finding.id,
            kind=finding.kind,
            known=finding.known,
            stage=finding.stage,
            message=finding.message,
            fails_on=finding.fails_on,
            case_text=file_of(folder, finding).read_text(encoding="utf-8-sig", errors="replace"),
        )
        for finding in summary.findings
        if finding.fails_on and not finding.flaky  # one pass would say nothing
    ]
    carried: dict[tuple[str, str], EarlierFinding] = {}
    for finding in [*(old for old in summary.earlier or () if old.status != FIXED), *latest]:
        fails_on = finding.fails_on | carried.get(_key(finding), finding).fails_on
        carried[_key(finding)] = replace(
            finding,
            status=NOT_CHECKED,
            reason="the run ended before its turn",
            fails_on=fails_on,
            unchecked=list(fails_on),
        )
    return tuple(carried.values())


def _key(finding: EarlierFinding) -> tuple[str, str]:
    return finding.known or finding.kind, finding.case_text


def _with_unchecked(finding: EarlierFinding, unchecked: list[str]) -> EarlierFinding:
    reason = f"its case could not be run on {', '.join(unchecked)} with the same device" if unchecked else ""
    return replace(finding, status=NOT_CHECKED if unchecked else FIXED, reason=reason, unchecked=unchecked)


def rechecked(findings: Iterable[EarlierFinding], examiner: Examiner) -> list[EarlierFinding]:
    return [_rechecked(finding, examiner) for finding in findings]


def _rechecked(finding: EarlierFinding, examiner: Examiner) -> EarlierFinding:
    alike = [
        name
        for name, target in examiner.judge.targets.items()
        if finding.fails_on.get(str(name)) == target.device
    ]
    try:
        verdicts = examiner.examine(validated(read_case(finding.case_text)), alike).verdicts
    except CaseError as error:
        return replace(finding, status=NOT_CHECKED, reason=f"its case is not valid: {error.cause}")
    if failures(verdicts):
        return replace(finding, status=STILL_FAILS, reason="")
    passed = [str(target) for target, verdict in verdicts.items() if verdict is None]
    return _with_unchecked(finding, [name for name in finding.fails_on if name not in passed])


def combined(findings: Iterable[EarlierFinding]) -> list[EarlierFinding]:
    """Several machines' views of the same cases. Each may check other targets, and a failure counts most."""
    views: dict[tuple[str, str], list[EarlierFinding]] = {}
    for finding in findings:
        views.setdefault(_key(finding), []).append(finding)
    return [
        next((view for view in same if view.status == STILL_FAILS), None)
        or _with_unchecked(
            same[0], [name for name in same[0].unchecked if all(name in v.unchecked for v in same)]
        )
        for same in views.values()
    ]
