"""Makes a corpus entry from a case, by running it and recording what happens."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.judge import Judge
from cubesmith.harness.corpus.message_sites import tied_to_sites
from cubesmith.harness.corpus.replay import outcome_of
from cubesmith.language.errors import UsageError
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.corpus import SHIPPED
from cubesmith.triage.corpus_entry import ENTRY_FILE, OWN, PASS, SEEDED, TOOLCHAIN, Entry, is_version
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.reduction.reducer import DEFAULT_BUDGET
from cubesmith.triage.respelling.checking import check_rule_against
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.symptoms import BACK_END


@dataclass(frozen=True, slots=True)
class Description:
    """What only a person can say. An empty class or origin is worked out from the run."""

    cause: str
    bug_class: str = ""
    origin: str = ""
    upstream: str = ""


def new_entry_folder(corpus: Path, name: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise UsageError(f"an entry's name takes letters, digits, dots and dashes, not {name!r}")
    for taken in (folder for folder in [corpus / name, *corpus.glob(f"*/{name}")] if folder.exists()):
        raise UsageError(f"{taken} exists already; choose another --name")
    return corpus / name


def unused_name(corpus: Path, wish: str) -> str:
    """An entry with the name of a shipped one would replace it."""
    stem = re.sub(r"[^A-Za-z0-9.]+", "-", wish).strip("-.")[:90] or "case"
    taken = {file.parent.name for home in (corpus, SHIPPED) for file in home.rglob(ENTRY_FILE)}
    names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
    return next(name for name in names if name not in taken and not (corpus / name).exists())


def entry_for(
    folder: Path,
    valid: ValidCase,
    faults: Sequence[str],
    description: Description,
    judge: Judge,
) -> Entry:
    examiner = Examiner(judge.with_faults(faults))
    evidence = examiner.examine(valid)
    expected = {str(target): outcome_of(verdict) for target, verdict in evidence.verdicts.items()}
    entry = Entry(
        folder, description.bug_class or "regression", description.cause, OWN, dict.fromkeys(expected, PASS)
    )
    if not evidence.symptoms:
        if faults or description.origin != OWN:
            raise UsageError(
                f"the case passes on every target; to keep it as a fixed bug, give --origin {OWN}"
            )
        return entry
    target, symptom = next(iter(evidence.symptoms.items()))
    entry = replace(entry, bug_class=description.bug_class or evidence.failure(target).kind)
    if faults:
        if Examiner(judge).examine(valid).symptoms:
            raise UsageError("the case also fails without the fault, so it does not show the fault")
        return replace(entry, origin=SEEDED, faults=tuple(faults), expected=expected)
    stage = examiner.blame(evidence, target)
    found = judge.target(target)
    at_fault = found.versions_at_fault(stage)
    if (description.origin or (TOOLCHAIN if at_fault else OWN)) == OWN:
        return entry
    if symptom.stage not in (BACK_END, target.compiler):
        raise UsageError(f"the case goes wrong in the stage `{stage}`, before any toolchain sees it")
    toolchain = at_fault or found.versions
    entry = replace(
        entry,
        origin=TOOLCHAIN,
        expected=expected,
        upstream=description.upstream,
        versions={
            name: f">={Version(version).public}" for name, version in toolchain.items() if is_version(version)
        }
        or dict.fromkeys(toolchain, "*"),
        rule=_rule_for(examiner, evidence, target),
        messages={str(t): _as_one_text(seen.detail) for t, seen in evidence.symptoms.items() if seen.detail},
    )
    with suppress(ValueError):  # a condition that was seen in another case may not fit this one's types
        tied = tied_to_sites(entry, examiner, target)
        check_rule_against(tied.rule or Rule(), valid)
        return tied
    return entry


def _rule_for(examiner: Examiner, evidence: Evidence, target: TargetName) -> Rule:
    """From the case once it is reduced, since a rule asks for all that its case has."""
    if evidence.failure(target).kind != "timeout":
        reduced = examiner.examine(
            examiner.valid(examiner.reduce(evidence, target, DEFAULT_BUDGET).case), [target]
        )
        if reduced.symptoms:
            rule = examiner.derive(reduced, target).rule
            with suppress(ValueError):  # the reduction may have ended in another bug of the same case
                check_rule_against(rule, examiner.valid(evidence.case))
                return rule
    return examiner.derive(evidence, target).rule


def _as_one_text(gist: str) -> str:
    """In an entry, `|` separates alternatives, and a short one would match other bugs."""
    return max(gist.split("|"), key=len)


def rule_in_words(entry: Entry) -> Iterator[str]:
    rule = entry.rule or Rule()
    yield "Campaigns know it by:"
    yield from (f"  the message: {message}" for message in dict.fromkeys(entry.messages.values()))
    for site in rule.sites if rule.only_at_sites else ():
        when, gives = (
            f", when {site.when}" * bool(site.when),
            f", which gives {site.gives}" * bool(site.gives),
        )
        yield f"  the site: {site.at}{when}{gives}"
    if entry.messages and not rule.only_at_sites:
        yield "  nothing else, since no few sites account for it: another bug with these words is hidden"
    if rule.shape or not (rule.sites or entry.messages):
        yield f"  a reduced case that has: {'; '.join(rule.shape) or 'no operation or construct to blame'}"
