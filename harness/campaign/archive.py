"""A campaign's `findings` folder: each finding's case, its generated source, and how to run it again."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import plugin_options
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.records import commands
from cubesmith.harness.records.finding_file import StoredFinding, write_finding
from cubesmith.harness.records.folder import (
    FINDINGS,
    PROGRAMS,
    finding_folders,
    remove_finding,
    remove_partial_files,
)
from cubesmith.harness.records.plugin_paths import ProjectPaths
from cubesmith.harness.records.summary import FindingRecord, file_of
from cubesmith.harness.version import VERSION
from cubesmith.language.problem import AnyCase
from cubesmith.language.text.reader import load_case
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import statements
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.audit import Tally
from cubesmith.triage.bug_report import write_report
from cubesmith.triage.corpus_entry import CASE_FILE
from cubesmith.triage.finding import Finding, Programs
from cubesmith.triage.respelling.checking import check_rule
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.rules.triggers import rule_of_trigger, untyped
from cubesmith.triage.storage import write_atomically


class FolderArchive:
    def __init__(self, plan: Plan, judge: Judge, on_change: Callable[[], None] = lambda: None) -> None:
        self.plan = plan
        self.on_change = on_change
        self.judge = judge
        self.in_base: set[str] = set()  # the numbers of findings
        self._paths = ProjectPaths.here()

    def case_path(self, finding: Finding) -> Path:
        return self.plan.out / FINDINGS / finding.id / CASE_FILE

    def options(self, finding: Finding, folder: Path | None = None) -> list[str]:
        """For a command in that folder, in any copy of the project. With none, for any folder here."""
        faults = [word for fault in self.plan.faults for word in ("--inject", fault)]
        targets = finding.fails_on or finding.targets
        used = plugin_options(map(self.judge.target, targets))
        used = self._paths.for_any_copy(used, folder) if folder else used
        plugins = [word for option in used for word in ("--plugin", option)]
        return ["--targets", ",".join(map(str, targets)), *faults, *plugins]

    def record(self, finding: Finding) -> FindingRecord:
        case = str(self.case_path(finding).absolute())
        return FindingRecord(
            id=finding.id,
            kind=finding.failure.kind,
            target=str(finding.target),
            count=finding.programs.count,
            first_program=finding.first_program,
            last_program=finding.programs.last,
            statements=len(statements(finding.case)),
            case=self.case_path(finding).relative_to(self.plan.out).as_posix(),
            known=finding.known,
            seed=self.plan.seed,
            programs=list(finding.programs.listed),
            stage=finding.stage,
            message=finding.failure.message,
            differences=list(finding.failure.differences),
            targets=list(map(str, finding.targets)),
            fails_on={str(target): self.plan.targets[target].device for target in finding.fails_on},
            trigger=list(finding.needs),
            cured_by=finding.cured_by,
            flaky=finding.flaky,
            reduced=finding.reduced,
            candidates=finding.candidates,
            seconds_to_find=round(finding.seconds_to_find, 3),
            seconds_to_reduce=round(finding.seconds_to_reduce, 3),
            command=commands.joined([*commands.this_program(), "run", case, *self.options(finding)]),
            options=commands.joined(self.options(finding, self.plan.out)),
            in_base=finding.id in self.in_base,
            symptoms=sorted(finding.symptoms, key=repr),
            merges=finding.merges,
            rule=finding.rule if finding.reduced and not finding.known else None,
            not_a_bug=finding.not_a_bug,
            grounds=dict(finding.tally.claimed),
            checked=dict(finding.tally.checked),
            audit_candidates=finding.tally.candidates,
            audited_on=sorted(finding.tally.targets),
            audit_seconds=round(finding.tally.seconds, 3),
        )

    def restore(self, records: Sequence[FindingRecord]) -> list[Finding]:
        """Clears away what was written after these were recorded. The campaign is about to write it again."""
        out, numbers = self.plan.out, {record.id for record in records}
        findings = [restored(record, file_of(out, record)) for record in records]
        for folder in finding_folders(out):
            if folder.name not in numbers:
                remove_finding(folder, map(str, self.plan.targets))
        remove_partial_files(out)
        for finding in findings:
            self._save_record(finding)  # whatever stopped the campaign may have damaged it
        return findings

    def save_beside(self, finding: Finding, name: str, case: AnyCase) -> None:
        write_atomically(self.case_path(finding).with_stem(name), write_case(case))

    def save_program(self, finding: Finding, number: int, case: AnyCase) -> None:
        write_atomically(self.case_path(finding).parent / PROGRAMS / f"{number}.case", write_case(case))

    def save(self, finding: Finding) -> None:
        write_atomically(self.case_path(finding), write_case(finding.case))
        if finding.reduced or finding.flaky:  # compiling again at every step of a reduction would slow it
            self._save_sources_and_report(finding)
        self._save_record(finding)
        if not finding.known:
            self.on_change()

    def _save_record(self, finding: Finding) -> None:
        path, plan = self.case_path(finding), self.plan
        toolchains = {str(name): plan.targets[name].versions for name in finding.targets}
        record, marker = self.record(finding), self._paths.marker_from(path.parent)
        script = commands.script_for(record, self.options(finding), marker)
        write_finding(
            path.parent,
            record,
            StoredFinding(plan.profile, list(plan.faults), toolchains),
            script,
        )

    def _save_sources_and_report(self, finding: Finding) -> None:
        trial, workers, folder = (
            Trial(ValidCase(finding.case)),
            self.judge.workers,
            self.case_path(finding).parent,
        )
        sources: dict[str, str] = {}
        for name in dict.fromkeys([*finding.fails_on, *finding.targets]):
            sources = self.judge.target(name).sources(trial, workers) | sources
        for file, text in sources.items():
            write_atomically(folder / file, text)
        target = self.judge.target(finding.target)
        if finding.known is None and target.versions_at_fault(finding.stage) and not self.plan.faults:
            write_report(folder / "report", trial, target, finding.failure, workers, VERSION)

    def discard(self, finding: Finding) -> None:
        self.on_change()
        remove_finding(self.case_path(finding).parent, map(str, self.plan.targets))


def _rule_in(record: FindingRecord) -> Rule:
    """A record may have only a trigger, with the one type that its case happened to have."""
    try:
        if record.rule is not None:
            check_rule(record.rule)
            return record.rule
        return rule_of_trigger(tuple(map(untyped, record.trigger)))
    except ValueError:  # only a later release knows its words
        return Rule()


def restored(record: FindingRecord, case: Path) -> Finding:
    return Finding(
        id=record.id,
        target=parse_target(record.target),
        failure=Failure(record.kind, record.message, differences=tuple(record.differences)),
        case=load_case(case),
        first_program=record.first_program,
        seconds_to_find=record.seconds_to_find,
        stage=record.stage,
        programs=Programs(record.count, list(record.programs), record.last_program),
        targets=list(map(parse_target, record.targets)),
        fails_on=list(map(parse_target, record.fails_on)),
        symptoms=set(record.symptoms),
        rule=_rule_in(record),
        needs=list(record.trigger),
        not_a_bug=record.not_a_bug,
        tally=Tally(
            dict(record.grounds),
            dict(record.checked),
            record.audit_candidates,
            record.audit_seconds,
            set(record.audited_on),
        ),
        cured_by=record.cured_by,
        known=record.known,
        flaky=record.flaky,
        reduced=record.reduced,
        candidates=record.candidates,
        seconds_to_reduce=record.seconds_to_reduce,
        merges=record.merges,
    )
