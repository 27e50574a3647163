"""What has been fixed since an earlier run. Not meeting a bug again proves nothing, so its case is run."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from harness.artifact import Failure
from harness.campaign.records import (
    FIXED,
    NOT_CHECKED,
    STILL_FAILS,
    SUMMARY_FILE,
    EarlierFinding,
    Summary,
    file_of,
    load,
)
from harness.errors import UsageError
from harness.subjects import vetted
from harness.triage.examiner import Examiner
from kernel_language.errors import CaseError
from kernel_language.text.reader import read_case

_BY_WEIGHT = (NOT_CHECKED, FIXED, STILL_FAILS)


def findings_before(folder: Path) -> tuple[EarlierFinding, ...]:
    """Those of the run in the folder, and those that it had itself carried over."""
    if not (folder / SUMMARY_FILE).is_file():
        raise UsageError(
            f"--since takes the folder of a campaign or a report, and {folder} has no {SUMMARY_FILE}"
        )
    summary = load(folder / SUMMARY_FILE, Summary)
    own = [
        EarlierFinding(
            status=NOT_CHECKED,
            reason="",
            kind=finding.kind,
            known=finding.known,
            stage=finding.stage,
            message=finding.message,
            fails_on=finding.fails_on,
            case_text=file_of(folder, finding).read_text(encoding="utf-8-sig", errors="replace"),
        )
        for finding in summary.findings
        if not finding.flaky  # one pass would say nothing
    ]
    unfixed = [finding for finding in summary.earlier or () if finding.status != FIXED]
    return tuple({finding.case_text: finding for finding in [*unfixed, *own]}.values())


def rechecked(findings: Iterable[EarlierFinding], examiner: Examiner) -> list[EarlierFinding]:
    outcomes = [(finding, *_outcome(finding, examiner)) for finding in findings]
    return [replace(finding, status=status, reason=reason) for finding, status, reason in outcomes]


def _outcome(finding: EarlierFinding, examiner: Examiner) -> tuple[str, str]:
    alike = [
        target
        for target, found in examiner.judge.installations.items()
        if finding.fails_on.get(str(target)) == found.device
    ]
    if not alike:
        return NOT_CHECKED, "no target that its case failed on runs here with the same device"
    try:
        verdicts = examiner.examine(vetted(read_case(finding.case_text)), alike).verdicts
    except CaseError as error:
        return NOT_CHECKED, f"its case is not valid: {error.cause}"
    if any(isinstance(verdict, Failure) for verdict in verdicts.values()):
        return STILL_FAILS, ""
    if unsupported := next(filter(None, verdicts.values()), None):
        return NOT_CHECKED, f"its case is unsupported here: {unsupported}"
    return FIXED, ""


def combined(findings: Iterable[EarlierFinding]) -> list[EarlierFinding]:
    """Where shards disagree about a case, a failure outweighs a pass."""
    ordered = sorted(
        findings, key=lambda own: _BY_WEIGHT.index(own.status) if own.status in _BY_WEIGHT else 0
    )
    return list({finding.case_text: finding for finding in ordered}.values())
