"""Keeps most of a campaign's programs clear of the known bugs that they would often meet."""

import random
from collections.abc import Sequence
from dataclasses import replace

from cubesmith.compilers.core.names import TargetName
from cubesmith.generators.kernels import Drawn
from cubesmith.language.features import Features
from cubesmith.language.problem import AnyCase
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.respelling.variants import switched_off, unchecked
from cubesmith.triage.rules.rule import Avoided

# These go on testing what the others avoid, where a second bug could otherwise hide.
_SHARE_LEFT_ALONE = 1 / 8


def is_steered(seed: int, program: int) -> bool:
    """The first program is not, so that the first verdict waits for no entry's case."""
    return program > 0 and random.Random(f"{seed}/{program}").random() >= _SHARE_LEFT_ALONE


class Steering:
    """What it does depends only on the case and on which bugs the targets still have."""

    def __init__(self, examiner: Examiner, known: Sequence[KnownBug], absent: Features) -> None:
        self._examiner, self._absent = examiner, absent
        self._lacking: set[tuple[str, TargetName]] = set()  # bugs that a target turned out not to have
        avoided = (bug for bug in known if bug.rule.avoid)
        # No time goes into respelling a program that is then dropped.
        self._bugs = sorted(avoided, key=lambda bug: not any(site.redraw for site in bug.rule.avoided))

    def steered(self, drawn: Drawn) -> tuple[Drawn | None, list[str]]:
        """None if another program must be drawn. With the bugs that were in its way.

        The oracle is slow, so the caller asks it once, of the result. This may raise CaseError before that.
        """
        names = []
        for bug in self._bugs:
            for target in sorted(bug.targets, key=str):
                if sites := self._sites_met(drawn.case, bug, target):
                    names.append(bug.name)
                    if (variant := self._without(drawn, sites, target)) is None:
                        return None, names
                    drawn = variant
                    break
        return drawn, names

    def _sites_met(self, case: AnyCase, bug: KnownBug, target: TargetName) -> list[Avoided]:
        if (bug.name, target) in self._lacking:
            return []
        survey, rule = self._examiner.survey(case, target), bug.rule.through(target.compiler)
        sites = [site for site in rule.avoided if survey.met(site) and all(map(survey.select, site.beside))]
        if not (sites and survey.has_shape(rule)):
            return []
        with self._examiner.judge.workers.stopwatch.timing_only("reduce"):  # it runs the entry's case
            if bug.is_worth_avoiding(self._examiner, target):
                return sites
        self._lacking.add((bug.name, target))
        return []

    def _without(self, drawn: Drawn, sites: Sequence[Avoided], target: TargetName) -> Drawn | None:
        if any(site.redraw for site in sites):
            return None
        survey = self._examiner.survey(drawn.case, target)
        if spelled := switched_off(survey, sites):
            return replace(drawn, case=spelled)
        case = unchecked(survey, sites, self._absent)
        return Drawn(case) if case else None
