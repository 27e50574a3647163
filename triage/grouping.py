"""Groups failures by cause, in program order. It reduces those that nothing explains, and audits the rest."""

import time
from collections.abc import Callable, Mapping, Sequence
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
from cubesmith.triage.explaining import REDUCTION, RESPELLING, Cause, Claim, Explainer, Explanation
from cubesmith.triage.finding import Finding
from cubesmith.triage.forecast import Forecast
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.ledger import Archive, Ledger
from cubesmith.triage.presuming import presumed
from cubesmith.triage.screening import Screened, causes_for, known_races
from cubesmith.triage.second_look import SecondLook, distinct_targets, explained, is_gone, second_look
from cubesmith.triage.symptoms import Symptom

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
        self.failures += [(evidence, target) for target in distinct_targets(evidence)]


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
        return Forecast(
            self._is_due,
            {name: tally.copy() for name, tally in self.ledger.tallies.items()},
            tuple(finding.as_cause() for finding in self.ledger.studied),
            tuple(self.known),
            self.limit is not None and len(self.ledger.new) + 1 >= self.limit,
        )

    def second_look(self, screened: Screened) -> SecondLook:
        if not (findings := self.ledger.studied):
            return SecondLook()
        # With a finding the campaign is red already, so a claim is not worth running past its time for.
        is_late = self.auditor.is_late()
        return second_look(self.examiner, screened, findings, self.known, doubts_claims=not is_late)

    def count(self, program: int, screened: Screened, look: SecondLook) -> Screened:
        """Counts each failure that needs no further experiment, and returns the rest."""
        doubted, rest = [], screened.unexplained
        for at, claim in enumerate(screened.claims):
            explanation = look.claims.get(at)
            if not (explanation or self._needs_explaining_again(claim)):
                explanation = Explanation(None, [claim])
            if not (explanation and self._count_if_plain(program, explanation, claim.target)):
                doubted.append(claim)
        for target, explanation in look.failures.items():
            if self._count_if_plain(program, explanation, target):
                symptom = rest.symptoms[target]
                rest = rest.excusing(other for other, own in rest.symptoms.items() if own == symptom)
        return Screened(rest, doubted, screened.flaky)

    def _count_if_plain(self, program: int, explanation: Explanation, target: TargetName) -> bool:
        guess, tallies = self._presumed(explanation, target), self.ledger.tallies
        claims = [*explanation.claims, *filter(None, [guess])]
        if (explanation.rest and not guess) or any(self._is_due(program, claim, tallies) for claim in claims):
            return False
        for claim in claims:
            self.ledger.count(program, claim)
        return True

    def _presumed(self, explanation: Explanation, target: TargetName) -> Claim | None:
        return presumed(explanation, target, self.ledger.studied, self.ledger.tallies, self.known)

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
        return causes_for(target, self.ledger.studied, self.known)

    def _is_due(self, program: int, claim: Claim, tallies: Mapping[str, Tally]) -> bool:
        own, every = tallies.get(claim.cause, Tally()), list(tallies.values())
        can_be = self.budget > 0 and not claim.is_hang and not self.is_full
        if claim.kills_a_worker and claim.grounds == RESPELLING and self._is_known_to_crash(claim):
            can_be &= self.auditor.can_afford_a_costly_one(program, every, own.checked.get(RESPELLING, 0))
        return can_be and self.auditor.is_due(program, claim, own, every)

    def _is_known_to_crash(self, claim: Claim) -> bool:
        return any(
            bug.name == claim.cause and bug.entry.failure(claim.target).kind == "crash" for bug in self.known
        )

    def _needs_explaining_again(self, claim: Claim) -> bool:
        may_be_a_finding = bool(self.ledger.studied) and not self.auditor.is_late()
        return is_gone(self.examiner, claim, self.known) or (may_be_a_finding and claim.may_hide_a_finding)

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
        explanation = explained(self.examiner, evidence, target, self._causes(target))
        for claim in explanation.claims:
            self._take(program, claim)
        if (rest := explanation.rest) is None or self.is_full:
            return
        if guess := self._presumed(explanation, target):
            self._take(program, guess)
        elif target not in program.scouted and (milder := self.examiner.as_wrong_result(rest, target)):
            program.scouted.add(target)
            program.failures[:0] = [(milder, target), (evidence, target)]  # its finding may explain this too
        elif (rest := self.examiner.confirmed(rest, target)).symptoms:
            self._study(program, rest, target, explanation.alike)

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
