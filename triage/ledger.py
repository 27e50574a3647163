"""A campaign's findings: opens, counts, describes and merges them, and keeps their files up to date."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.judge import failures
from cubesmith.language.problem import AnyCase
from cubesmith.triage.audit import Tally
from cubesmith.triage.corpus_entry import PASS, TOOLCHAIN
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.explaining import REDUCTION, Claim
from cubesmith.triage.finding import Finding
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.symptoms import blamed_stage

_MOST_KEPT_BESIDE = 20


class Archive(Protocol):
    def save(self, finding: Finding) -> None: ...

    def save_beside(self, finding: Finding, name: str, case: AnyCase) -> None: ...

    def discard(self, finding: Finding) -> None: ...


class Ledger:
    def __init__(
        self, examiner: Examiner, known: Sequence[KnownBug], archive: Archive, clock: Callable[[], float]
    ) -> None:
        self.examiner, self.known, self.archive, self.clock = examiner, known, archive, clock
        self.findings: list[Finding] = []

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.known is None]

    @property
    def studied(self) -> list[Finding]:
        """The new findings that have a rule. Those with a site go first: an experiment can test them."""
        found = (finding for finding in self.new if finding.reduced and not finding.flaky)
        return sorted(found, key=lambda finding: (not finding.is_on_an_operation, not finding.rule.sites))

    @property
    def tallies(self) -> dict[str, Tally]:
        """A resume may give two findings one name. As for `named`, the first stands for it."""
        return {finding.name: finding.tally for finding in reversed(self.findings)}

    def named(self, name: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.name == name), None)

    def _opened(self, program: int, target: TargetName, evidence: Evidence) -> Finding:
        number, symptom = f"{len(self.findings) + 1:03}", evidence.symptoms[target]
        finding = Finding(number, target, evidence.failure(target), evidence.case, program, self.clock())
        finding.programs.add(program)
        finding.targets = finding.fails_on = list(evidence.symptoms)
        finding.stage = blamed_stage(symptom, evidence.symptoms, evidence.verdicts, self.examiner.judge)
        self.findings.append(finding)
        return finding

    def open(self, program: int, target: TargetName, evidence: Evidence) -> Finding:
        finding = self._opened(program, target, evidence)
        finding.tally.add(program, REDUCTION, is_checked=True)
        self.archive.save(finding)
        self.archive.save_beside(finding, "original", evidence.case)
        return finding

    def withdraw(self, finding: Finding) -> None:
        self.findings.remove(finding)
        self.archive.discard(finding)

    def count(
        self,
        program: int,
        claim: Claim,
        grounds: str = "",
        *,
        is_checked: bool = False,
        beside: AnyCase | None = None,
    ) -> Finding:
        """`grounds` replace the claim's own. `beside` is a reduced case to keep with a new finding."""
        finding = self.named(claim.cause) or self._open_known(program, claim.target, claim.cause)
        finding.tally.add(program, grounds or claim.grounds, is_checked=is_checked or grounds == REDUCTION)
        finding.programs.add(program)
        if finding.known and claim.target not in finding.targets:
            finding.targets.append(claim.target)
            self.archive.save(finding)
        if beside and not finding.known:
            self._keep_beside(finding, beside)
        return finding

    def _bug(self, name: str) -> KnownBug:
        return next(bug for bug in self.known if bug.name == name)

    def recognize(self, finding: Finding, name: str) -> None:
        """It keeps its own case and its files."""
        finding.known = name
        finding.not_a_bug = self._bug(name).entry.not_a_bug
        self.archive.save(finding)

    def _keep_beside(self, finding: Finding, case: AnyCase) -> None:
        if case != finding.case and finding.merges < _MOST_KEPT_BESIDE:
            finding.merges += 1
            self.archive.save_beside(finding, f"also-{finding.merges}", case)

    def _open_known(self, program: int, target: TargetName, name: str) -> Finding:
        """It is shown by its corpus entry's case, which may need another target than this program did."""
        bug = self._bug(name)
        entry, number = bug.entry, f"{len(self.findings) + 1:03}"
        finding = Finding(number, target, entry.failure(target), entry.case, program, self.clock())
        finding.known, finding.not_a_bug, finding.reduced = name, entry.not_a_bug, True
        finding.stage = (
            target.compiler if entry.is_in(self.examiner.judge.target(target).compiler) else TOOLCHAIN
        )
        expected = [t for t in sorted(bug.targets, key=str) if entry.expected.get(str(t), PASS) != PASS]
        finding.fails_on = sorted(expected, key=lambda other: other != target)
        if finding.fails_on and entry.expected[str(finding.fails_on[0])] == "wrong-result":
            verdicts = self.examiner.examine(self.examiner.valid(entry.case), finding.fails_on[:1]).verdicts
            for failure in failures(verdicts).values():
                finding.failure = replace(finding.failure, differences=failure.differences)
        self.findings.append(finding)
        return finding

    def count_flaky(self, program: int, evidence: Evidence) -> None:
        for target, symptom in evidence.symptoms.items():
            finding = next((f for f in self.findings if f.flaky and symptom in f.symptoms), None)
            if finding is None:
                finding = self._opened(program, target, evidence)
                finding.flaky, finding.symptoms = True, {symptom}
                self.archive.save(finding)
            finding.programs.add(program)

    def describe(self, finding: Finding, witness: Evidence) -> None:
        """`witness` is its reduced case on every target."""
        target = finding.target
        finding.failure, finding.targets = witness.failure(target), list(witness.symptoms)
        finding.fails_on = finding.targets
        finding.symptoms |= set(witness.symptoms.values())
        finding.stage = self.examiner.blame(witness, target)
        derived = self.examiner.derive(witness, target)
        finding.rule, finding.needs = derived.rule, derived.needs
        finding.cured_by, finding.reduced = self.examiner.cures(witness.case, target), True

    def replace_case(self, finding: Finding, witness: Evidence, target: TargetName) -> None:
        """The former one is kept beside it."""
        former, finding.case, finding.target = finding.case, witness.case, target
        self.describe(finding, witness)
        self._keep_beside(finding, former)
        self.archive.save(finding)

    def merge(self, earlier: Finding, later: Finding, grounds: str, *, is_wider: bool) -> None:
        """With `is_wider`, the later one's case and rule stand for both from now on."""
        self.withdraw(later)
        earlier.symptoms |= later.symptoms
        earlier.tally.add(later.first_program, grounds, is_checked=True)
        earlier.programs.add(later.first_program)
        other = earlier.case if is_wider else later.case
        if is_wider:
            for name in ("case", "rule", "needs", "target", "failure", "fails_on", "stage", "cured_by"):
                setattr(earlier, name, getattr(later, name))
            earlier.targets = list(dict.fromkeys([*earlier.targets, *later.targets]))
        self._keep_beside(earlier, other)
        self.archive.save(earlier)
