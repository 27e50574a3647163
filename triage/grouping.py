"""Groups failures by cause, in program order. It reduces those that nothing explains, and audits the rest."""

import time
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from cubesmith.compilers.core.names import TargetName
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.triage.audit import (
    Ahead,
    Auditor,
    Tally,
    identified,
    nothing_ahead,
    reduced_claims,
    reduced_for_audit,
    reduced_steadily,
)
from cubesmith.triage.examiner import Evidence, Examiner, Reduced
from cubesmith.triage.explaining import REDUCTION, RESPELLING, SHAPE, Cause, Claim, Explainer
from cubesmith.triage.finding import Finding
from cubesmith.triage.forecast import Forecast
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.ledger import Archive, Ledger
from cubesmith.triage.screening import Screened, known_hang, known_races
from cubesmith.triage.symptoms import MISCOMPILED, Symptom

# After so many reductions have ended in one cause, a failure that has its shape is taken to be it.
_TO_PRESUME_A_STAGE, _TO_PRESUME = 1, 6
_MOST_FRESH_STARTS = 2
# If a message varies with the case in a way that we do not foresee, each reduction meets further "bugs".
_MOST_FINDINGS_OF_A_PROGRAM = 6


@dataclass(slots=True)
class _Program:
    number: int
    failures: list[tuple[Evidence, TargetName]] = field(default_factory=list)  # still to be explained
    settled: set[Symptom] = field(default_factory=set)  # by a reduction
    scouted: set[TargetName] = field(default_factory=set)  # on which a milder failure has been studied first
    reduced: list[tuple[str, AnyCase]] = field(default_factory=list)  # each with the finding that it gave
    findings: int = 0  # new ones, also if they were then merged

    def add(self, evidence: Evidence) -> None:
        """Targets that share a symptom share the stage that has the bug."""
        firsts = {symptom: target for target, symptom in reversed(evidence.symptoms.items())}
        self.failures += [(evidence, target) for target in evidence.symptoms if target in firsts.values()]


class Grouping:
    def __init__(
        self,
        examiner: Examiner,
        known: Sequence[KnownBug],
        archive: Archive,
        budget: int,
        limit: int | None,
        clock: Callable[[], float] = time.monotonic,
        auditor: Auditor | None = None,
        ahead: Ahead = nothing_ahead,
    ) -> None:
        self.patient = examiner
        self.examiner = examiner.hurried()
        self.known = known
        self.ledger = Ledger(self.examiner, known, archive, clock)
        self.budget = budget
        self.limit = limit  # of new findings
        self.auditor = auditor or Auditor()
        self.ahead = ahead

    @property
    def is_full(self) -> bool:
        return self.limit is not None and len(self.ledger.new) >= self.limit

    def reconsider(self) -> None:
        """For a campaign that goes on, whose findings may have been added to the corpus in the meantime."""
        for finding in self.ledger.studied:
            if claims := identified(
                self.examiner, finding.case, finding.target, self.known, is_complete=False
            ):
                self.ledger.recognize(finding, claims[0].cause)

    def forecast(self) -> Forecast:
        studied = frozenset(symptom for finding in self.ledger.studied for symptom in finding.symptoms)
        return Forecast(self._is_due, deepcopy(self.ledger.tallies), studied)

    def count(self, program: int, claims: Sequence[Claim]) -> list[Claim]:
        """Returns those that need a closer look, and leaves them uncounted."""
        doubted = []
        for claim in claims:
            if self._needs_explaining_again(claim) or self._is_due(program, claim, self.ledger.tallies):
                doubted.append(claim)
            else:
                self.ledger.count(program, claim)
        return doubted

    def add(self, number: int, screened: Screened) -> None:
        program = _Program(number)
        if screened.flaky:
            self._count_flaky(number, screened.flaky)
        program.add(screened.unexplained)
        for claim in screened.claims:
            if not self._needs_explaining_again(claim):
                self._take(program, claim)
            elif (evidence := self._evidence_for(claim)).symptoms:
                program.add(evidence)
        while program.failures and not self.is_full and program.findings < _MOST_FINDINGS_OF_A_PROGRAM:
            evidence, target = program.failures.pop(0)
            if evidence.symptoms[target] not in program.settled:
                self._explain(program, evidence, target)

    def _count_flaky(self, program: int, evidence: Evidence) -> None:
        claims = known_races(self.examiner, evidence, self.known)
        for claim in claims:
            self.ledger.count(program, claim)
        self.ledger.count_flaky(program, evidence.excusing(claim.target for claim in claims))

    def _causes(self, target: TargetName) -> list[Cause]:
        known = sorted(self.known, key=lambda bug: target.compiler not in bug.entry.compilers)
        return [*self.ledger.studied, *known]

    def _is_due(self, program: int, claim: Claim, tallies: Mapping[str, Tally]) -> bool:
        own, every = tallies.get(claim.cause, Tally()), list(tallies.values())
        can_be = self.budget > 0 and not claim.is_hang and not self.is_full
        if claim.kills_a_worker and claim.grounds == RESPELLING and self._is_known_to_crash(claim):
            can_be &= self.auditor.can_afford_a_costly_one(every, own.checked.get(RESPELLING, 0))
        return can_be and self.auditor.is_due(program, claim, own, every)

    def _is_known_to_crash(self, claim: Claim) -> bool:
        return any(
            bug.name == claim.cause and bug.entry.failure(claim.target).kind == "crash" for bug in self.known
        )

    def _needs_explaining_again(self, claim: Claim) -> bool:
        """A job does not check that a known bug is still there, and it knows nothing of the findings."""
        bug = next((bug for bug in self.known if bug.name == claim.cause), None)
        if bug is None or bug.rule_on(self.examiner, claim.target) is None:
            return True
        # With a finding the campaign is red already, so this is not worth running past its time for.
        may_be_a_finding = bool(self.ledger.studied) and not self.auditor.is_late()
        return claim.grounds == RESPELLING and not claim.is_hang and may_be_a_finding

    def _evidence_for(self, claim: Claim) -> Evidence:
        return self.examiner.in_full(claim.case, claim.target)

    def _take(self, program: _Program, claim: Claim) -> None:
        # The reducer is deterministic, so to audit what a finding has just come from would only repeat it.
        is_repeat = any(name == claim.cause and start is claim.case for name, start in program.reduced)
        is_due = not is_repeat and self._is_due(program.number, claim, self.ledger.tallies)
        if is_due and (evidence := self._evidence_for(claim)).symptoms:
            self._audit(program, evidence, claim)
        else:
            self.ledger.count(program.number, claim)

    def _explain(self, program: _Program, evidence: Evidence, target: TargetName) -> None:
        explanation = Explainer(self.examiner, target, self._causes(target)).explain(evidence)
        for claim in explanation.claims:
            self._take(program, claim)
        if (rest := explanation.rest) is None or self.is_full:
            return
        if rest.case is not evidence.case and rest.failure(target).kind in ("crash", "timeout"):
            rest = self.examiner.examine(self.examiner.valid(rest.case), [target])
            if not rest.symptoms:  # the experiment had tried it only once
                return
        is_hang = rest.failure(target).kind == "timeout"
        presumed = [
            f.name
            for f in self.ledger.findings
            if self._may_presume(f, rest.symptoms[target], explanation.alike)
        ]
        if is_hang:
            presumed += [f.name for f in self.ledger.studied if f.name in explanation.alike and f.hangs]
            presumed += [claim.cause for claim in known_hang(explanation, target, self.known)]
        if presumed:
            self._take(program, Claim(presumed[0], target, SHAPE, rest.case, is_hang))
        elif target not in program.scouted and (milder := self.examiner.as_wrong_result(rest, target)):
            program.scouted.add(target)
            program.failures[:0] = [(milder, target), (evidence, target)]  # its finding may explain this too
        elif (rest := self.examiner.confirmed(rest, target)).symptoms:
            self._study(program, rest, target, explanation.alike)

    def _may_presume(self, finding: Finding, symptom: Symptom, alike: Sequence[str]) -> bool:
        reductions = finding.tally.checked.get(REDUCTION, 0)
        if symptom.kind == MISCOMPILED and symptom in finding.symptoms and not finding.is_on_an_operation:
            return reductions >= _TO_PRESUME_A_STAGE + bool(finding.rule.sites) and not finding.flaky
        return finding.name in alike and reductions >= _TO_PRESUME

    def _audit(self, program: _Program, evidence: Evidence, claim: Claim) -> None:
        started, target, causes = time.monotonic(), claim.target, self._causes(claim.target)
        reduced = reduced_for_audit(self.examiner, evidence, target, causes, self.budget, self.ahead)
        claims = identified(self.examiner, reduced.case, target, causes, reduced.is_complete)
        if claims == []:
            finding = self.ledger.open(program.number, target, evidence)
            finding.case, finding.seconds_to_reduce = reduced.case, time.monotonic() - started
            owner = self._settle(program, finding, reduced, evidence, claim)
        else:
            for other in (other for other in claims or () if other.cause != claim.cause):
                self.ledger.count(program.number, other, REDUCTION)
            owner = self.ledger.count(program.number, claim, is_checked=claims is not None)
            for met in reduced.others:
                program.add(met)
        if owner:
            owner.tally.add_audit(claim, reduced.candidates, time.monotonic() - started)

    def _study(self, program: _Program, evidence: Evidence, target: TargetName, alike: Sequence[str]) -> None:
        """A reduction may slip into a bug that the program was seen to fail without. It then starts again."""
        examiner, started, causes = self.examiner, time.monotonic(), self._causes(target)
        finding, avoided = self.ledger.open(program.number, target, evidence), list[Cause]()

        is_problem = isinstance(evidence.case, Problem)  # it has no sites, so a shape is all that can tell

        def keep(better: AnyCase) -> None:
            finding.case = better
            self.ledger.archive.save(finding)

        def is_avoided(candidate: Evidence) -> bool:
            explainer = Explainer(examiner, target, avoided, is_reduced=is_problem)
            return bool(avoided) and explainer.explain(candidate).rest is None

        for _ in range(1 + _MOST_FRESH_STARTS):
            ready = None if avoided else self.ahead(evidence, target)
            reduced = ready or reduced_steadily(examiner, evidence, target, self.budget, keep, is_avoided)
            claims = identified(examiner, reduced.case, target, causes, reduced.is_complete) or []
            names = {claim.cause for claim in claims}.difference(alike, (cause.name for cause in avoided))
            slipped = [cause for cause in causes if cause.name in names and (cause.rule.sites or is_problem)]
            if not slipped:
                break
            avoided += slipped
            if is_avoided(evidence):  # and so would every candidate be
                break
        rules = filter(None, (cause.rule_on(examiner, target) for cause in avoided))
        if not claims and any(map(examiner.survey(reduced.case, target).meets, rules)):
            # The case may only have kept whatever defeats that bug's respelling.
            claims = reduced_claims(examiner, reduced.case, target, avoided, self.budget)
        finding.case, finding.seconds_to_reduce = reduced.case, time.monotonic() - started
        if not claims:
            self._settle(program, finding, reduced, evidence)
            return
        self.ledger.withdraw(finding)
        program.settled.add(evidence.symptoms[target])
        for claim in claims:
            self.ledger.count(program.number, claim, REDUCTION, beside=reduced.case)
        for met in reduced.others:
            program.add(met)

    def _settle(
        self,
        program: _Program,
        finding: Finding,
        reduced: Reduced,
        original: Evidence,
        audited: Claim | None = None,
    ) -> Finding | None:
        """For a reduced case that no rule explains. Returns the finding that it ends up in."""
        examiner, target = self.examiner, finding.target
        symptom, witness = original.symptoms[target], self.patient.examine(examiner.valid(reduced.case))
        for met in reduced.others:
            program.add(met)
        if target not in witness.symptoms:
            self.ledger.withdraw(finding)
            self._count_flaky(program.number, original.excusing(original.symptoms.keys() - {target}))
            return None
        finding.candidates, finding.symptoms = reduced.candidates, {symptom}
        self.ledger.describe(finding, witness)
        program.findings += 1
        for earlier in (other for other in self.ledger.studied if other is not finding):
            is_same = earlier.is_plainly(finding)
            is_wider = earlier.case == finding.case if is_same else self._explains(finding, earlier)
            if is_same or is_wider:
                program.settled |= finding.symptoms
                grounds = audited.grounds if audited and audited.cause == earlier.name else REDUCTION
                self.ledger.merge(earlier, finding, grounds, is_wider=is_wider)
                return earlier
        self.ledger.archive.save(finding)
        if finding.rule.sites and not symptom.names_its_cause:
            program.failures.append((original, target))  # it may hold a second bug behind the same symptom
            if not any(site.gives for site in finding.rule.sites):  # or an audit would keep other values
                program.reduced.append((finding.name, original.case))
        else:
            program.settled |= finding.symptoms
        return finding

    def _explains(self, finding: Finding, earlier: Finding) -> bool:
        """Whether the earlier one was only a special case of this one."""
        target = earlier.target
        if not any(finding.shows_as(target, symptom, finding.rule) for symptom in earlier.symptoms):
            return False
        return bool(identified(self.examiner, earlier.case, target, [finding]))
