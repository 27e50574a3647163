"""An open corpus entry, as a cause that may explain failures on the targets of one run."""

from dataclasses import dataclass, field, replace

from cubesmith.compilers.core.names import TargetName
from cubesmith.triage.corpus_entry import Entry
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.rules.triggers import narrowed, rule_of_trigger
from cubesmith.triage.symptoms import Symptom


@dataclass(frozen=True, slots=True)
class KnownBug:
    entry: Entry
    targets: frozenset[TargetName]  # those whose versions here are in the entry's range
    is_trusted: bool = False  # somebody else checks that its case still fails
    _rules: dict[TargetName, Rule | None] = field(default_factory=dict, compare=False)
    _passed_on: set[TargetName] = field(default_factory=set, compare=False)

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def rule(self) -> Rule:
        return rule_of_trigger(self.entry.trigger) if self.entry.rule is None else self.entry.rule

    @property
    def may_predict(self) -> bool:
        return self.entry.rule is None or any(site.gives for site in self.rule.sites)

    def shows_as(self, target: TargetName, symptom: Symptom, rule: Rule) -> bool:
        if target not in self.targets or not self.entry.shows_as(target, symptom):
            return False
        kind = self.entry.failure(target).kind
        is_alike = symptom.kind == kind or (kind == "wrong-result" and symptom.may_follow_a_wrong_value)
        if symptom.kind == "timeout" and not is_alike:  # each experiment would cost the whole time limit
            return False
        return bool(rule.sites or is_alike or self.entry.message_on(target))

    def is_named_by(self, target: TargetName, symptom: Symptom) -> bool:
        return symptom.names_its_cause and bool(self.entry.message_on(target))

    def trusted(self) -> "KnownBug":
        return KnownBug(self.entry, self.targets, is_trusted=True)

    def rule_on(self, examiner: Examiner, target: TargetName) -> Rule | None:
        """Runs the entry's own case, once. An entry that has no rule gets one from that case."""
        if target not in self._rules:
            skips_check = (self.is_trusted or self.rule.flaky) and self.entry.rule is not None
            rule = self.rule if skips_check else self._checked_rule(examiner, target)
            own = rule and rule.through(target.compiler)
            self._rules[target] = None if rule and own and rule.sites and not own.sites else own
        return self._rules[target]

    def is_worth_avoiding(self, examiner: Examiner, target: TargetName) -> bool:
        """Not if the entry's own case passes, even where `rule_on` gives it the benefit of the doubt."""
        return self.rule_on(examiner, target) is not None and target not in self._passed_on

    def _checked_rule(self, examiner: Examiner, target: TargetName) -> Rule | None:
        judge, entry = examiner.judge, self.entry
        at_hand = {*judge.targets, *judge.second_opinions(target)}
        listed = sorted({replace(target, compiler=name) for name in entry.compilers} & at_hand, key=str)
        valid, has_passed = examiner.valid(entry.case), False
        for name in dict.fromkeys([*listed, target]):
            evidence = examiner.examine(valid, [name])
            if symptom := evidence.symptoms.get(name):
                is_derived = entry.rule is None and not symptom.names_its_cause
                return narrowed(self.rule, examiner.derive(evidence, name).rule) if is_derived else self.rule
            can_tell = judge.target(name).executes or entry.failure(target).kind != "wrong-result"
            has_passed |= evidence.verdicts[name] is None and can_tell
        if has_passed:
            self._passed_on.add(target)
        # A driver's bug may need the very source of a compiler that is not here.
        is_elsewhere = not listed and not entry.is_in(judge.target(target).compiler)
        return None if has_passed and not is_elsewhere else self.rule
