"""Ties a bug's message to the sites that give it, since another bug may come to give the same words."""

from dataclasses import replace

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.selection import absent_in
from cubesmith.generators.programs import generated
from cubesmith.triage.audit import identified
from cubesmith.triage.corpus_entry import Entry
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.explaining import Explainer
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.reduction.reducer import DEFAULT_BUDGET
from cubesmith.triage.rules.rule import Rule

_SEED, _PROGRAMS, _MOST_REDUCTIONS = 0, 40, 6


def tied_to_sites(entry: Entry, examiner: Examiner, target: TargetName) -> Entry:
    """It stays as it is if no few sites account for its message in a sample of programs."""
    if not (rule := entry.rule) or rule.only_at_sites or not rule.sites or not entry.message_on(target):
        return entry
    absent, tied, reductions = absent_in(examiner.judge.targets), Rule(rule.sites), 0

    def as_known() -> list[KnownBug]:
        return [KnownBug(replace(entry, rule=tied), frozenset([target]), is_trusted=True)]

    def left_of(evidence: Evidence) -> Evidence | None:
        rest = Explainer(examiner, target, as_known()).explain(evidence).rest
        return rest if rest and entry.shows_as(target, rest.symptoms[target]) else None

    trials = [Trial(generated(_SEED, "default", number, absent=absent)[0]) for number in range(_PROGRAMS)]
    for trial, verdicts in zip(trials, examiner.hurried().judge.judge(trials, [target]), strict=True):
        evidence = examiner.evidence_from(trial, verdicts)
        while rest := left_of(evidence):
            if (reductions := reductions + 1) > _MOST_REDUCTIONS:
                return entry
            reduced = examiner.reduce(rest, target, DEFAULT_BUDGET)
            if identified(examiner, reduced.case, target, as_known(), reduced.is_complete) != []:
                break
            witness = examiner.examine(examiner.valid(reduced.case), [target])
            sites = examiner.derive(witness, target).rule.sites if witness.symptoms else ()
            if set(sites) <= set(tied.sites):
                return entry
            tied = Rule(tuple(dict.fromkeys([*tied.sites, *sites])))
    return replace(entry, rule=tied)
