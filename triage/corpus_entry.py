"""One corpus entry: a folder with `kernel.case` and `entry.json`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.core.names import TargetName, parse_target
from cubesmith.language.errors import UsageError
from cubesmith.language.problem import AnyCase
from cubesmith.oracles.valid_case import load_valid_case
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.respelling.checking import check_rule
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.rules.triggers import rule_of_trigger
from cubesmith.triage.storage import FORMAT, load, store, write_atomically
from cubesmith.triage.symptoms import BACK_END, Symptom

CASE_FILE = "kernel.case"
ENTRY_FILE = "entry.json"

SEEDED, OWN, TOOLCHAIN = "seeded-fault", "own-bug", "toolchain"
PASS = "pass"
_OUTCOMES = (PASS, "wrong-result", "rejected", "accepted-invalid", "race", "crash", "timeout")


class _Seeded(msgspec.Struct, tag_field="kind", tag=SEEDED):
    faults: tuple[str, ...] = ()


class _Own(msgspec.Struct, tag_field="kind", tag=OWN):
    pass


class _InToolchain(msgspec.Struct, tag_field="kind", tag=TOOLCHAIN):
    versions: Mapping[str, str] = {}
    open: bool = True
    upstream: str = ""
    trigger: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    messages: Mapping[str, str] = {}
    rule: Rule | msgspec.UnsetType = msgspec.UNSET
    also_in: Mapping[str, str] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if self.trigger and self.rule is not msgspec.UNSET:
            raise ValueError("it has both a trigger and a rule; keep the rule")
        rule_of_trigger(self.trigger or ())
        for wanted in filter(_is_range, [*self.versions.values(), *(self.also_in or {}).values()]):
            SpecifierSet(wanted)


class _EntryFile(msgspec.Struct, rename={"bug_class": "class"}, omit_defaults=True):
    format: int
    bug_class: str
    cause: str
    origin: _Seeded | _Own | _InToolchain
    expected: Mapping[str, str]
    not_a_bug: Literal["", "allowed", "unimplemented"] = ""
    counted_under: str = ""

    def __post_init__(self) -> None:
        for outcome in sorted(set(self.expected.values()).difference(_OUTCOMES)):
            raise ValueError(f"an expected outcome is one of {', '.join(_OUTCOMES)}, not {outcome!r}")


@dataclass(frozen=True)
class Entry:
    folder: Path
    bug_class: str
    cause: str
    origin: str
    expected: Mapping[str, str]  # by target: the outcome while the bug is there
    faults: tuple[str, ...] = ()
    # The rest is for bugs in outside toolchains.
    versions: Mapping[str, str] = field(default_factory=dict)
    also_in: Mapping[str, str] = field(default_factory=dict)  # each may stand for the first of `versions`
    is_open: bool = True
    upstream: str = ""
    rule: Rule | None = None
    trigger: tuple[str, ...] = ()  # what an entry with no rule has instead
    messages: Mapping[str, str] = field(default_factory=dict)  # by target: the gist of a refusal or a crash
    not_a_bug: str = ""  # why the toolchain's own rules excuse it
    counted_under: str = ""  # another entry that shows the same bug

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def bug(self) -> str:
        """The name that all entries of one bug share."""
        return self.counted_under or self.name

    @property
    def is_flaky(self) -> bool:
        return self.rule is not None and self.rule.flaky

    @cached_property
    def case(self) -> AnyCase:
        return load_valid_case(self.folder / CASE_FILE).case

    @cached_property
    def _failing(self) -> list[tuple[str, TargetName]]:
        """The targets on which its case fails, each with its name as written."""
        named = ((name, named_target(name)) for name, outcome in self.expected.items() if outcome != PASS)
        return [(name, target) for name, target in named if target]

    @property
    def compilers(self) -> set[str]:
        """Those through which its case fails."""
        return {target.compiler for _, target in self._failing}

    @property
    def _at_fault(self) -> list[str]:
        """The first component is the one at fault."""
        return [*list(self.versions)[:1], *self.also_in]

    def _failing_like(self, target: TargetName) -> str | None:
        """The closest target on which the entry's own case fails.

        A toolchain's bug does not depend on which compiler wrote the source, and a driver's bug not on
        the runtime, so long as the versions say which driver it is. A compiler's own bug that shows through
        two of its back ends lies before them, so any other may have it. A compiler's own runtime has the
        bugs of what it is built on.
        """
        own = {
            other.language or other.runtime for _, other in self._failing if other.compiler == target.compiler
        }
        is_unlisted, is_its_own = str(target) not in self.expected, target.compiler in self._at_fault
        is_early = len(own) > 1 and is_unlisted and is_its_own
        is_underneath = bool(self.versions) and is_unlisted and not (is_its_own or target.language)
        has_sibling = bool(target.language) and target.language in own
        likenesses: list[Callable[[TargetName], bool]] = [
            lambda other: other == target,
            lambda other: other.family == target.family,
            lambda other: other.compiler == target.compiler and is_early and not has_sibling,
            lambda other: other.language == target.language and bool(target.language and self.versions),
            lambda other: is_underneath and self._at_fault[0] != other.compiler,
        ]
        known = sorted(self._failing, key=lambda pair: pair[1].compiler != target.compiler)
        return next((name for alike in likenesses for name, t in known if alike(t)), None)

    def affects(self, target: TargetName, found: Mapping[str, str]) -> bool:
        """Whether this toolchain bug can show on a target with these versions."""
        first, *others = list(self.versions.items()) or [("", "")]

        def is_there(pair: tuple[str, str]) -> bool:
            return pair[0] in found and _allows(pair[1], found[pair[0]])

        has_it = not self.versions or any(map(is_there, [first, *self.also_in.items()]))
        return (
            self.origin == TOOLCHAIN
            and has_it
            and all(map(is_there, others))
            and bool(self._failing_like(target))
        )

    def is_in(self, compiler: Compiler) -> bool:
        """Whether it is that compiler's bug, and not a runtime's."""
        return not compiler.versions.keys().isdisjoint(self._at_fault)

    def message_on(self, target: TargetName) -> str:
        return self.messages.get(self._failing_like(target) or "", "")

    def shows_as(self, target: TargetName, symptom: Symptom) -> bool:
        if symptom.stage not in (BACK_END, target.compiler) or not (like := self._failing_like(target)):
            return False
        if message := self.messages.get(like):
            return any(part in symptom.detail for part in message.split("|"))
        # A wrong value may also end as a stray index or an endless loop, and a compiler that folds a constant
        # wrongly may itself trip over the result.
        stops_its_compiler = symptom.kind in ("crash", "timeout") and like.startswith(f"{symptom.stage}:")
        if symptom.stage == BACK_END and symptom.is_a_panic and self.expected[like] == "wrong-result":
            return False  # it came before anything ran, and names a cause of its own
        return symptom.kind != "rejected" and (symptom.stage == BACK_END or stops_its_compiler)

    def failure(self, target: TargetName) -> Failure:
        return Failure(self.expected[self._failing_like(target) or str(target)], self.cause)

    def save(self, case_text: str) -> None:
        origin: _Seeded | _Own | _InToolchain = _Seeded(self.faults) if self.origin == SEEDED else _Own()
        if self.origin == TOOLCHAIN:
            trigger, rule = (self.trigger, msgspec.UNSET) if self.rule is None else (msgspec.UNSET, self.rule)
            origin = _InToolchain(
                self.versions,
                self.is_open,
                self.upstream,
                trigger,
                self.messages,
                rule,
                self.also_in or msgspec.UNSET,
            )
        write_atomically(self.folder / CASE_FILE, case_text)
        store(self.folder / ENTRY_FILE, _EntryFile(FORMAT, self.bug_class, self.cause, origin, self.expected))


def named_target(name: str) -> TargetName | None:
    """None for one that only another release of cubesmith knows."""
    try:
        return parse_target(name)
    except UsageError:
        return None


def is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return True


def _is_range(text: str) -> bool:
    return text.startswith(("<", ">", "=", "!", "~"))


def _allows(wanted: str, found: str) -> bool:
    if _is_range(wanted):
        return is_version(found) and SpecifierSet(wanted).contains(found, prereleases=True)
    return wanted in ("*", found)


def load_entry(folder: Path) -> Entry:
    stored = load(folder / ENTRY_FILE, _EntryFile)
    entry = Entry(folder, stored.bug_class, stored.cause, OWN, stored.expected)
    match stored.origin:
        case _Seeded(faults):
            return replace(entry, origin=SEEDED, faults=faults)
        case _InToolchain(versions, is_open, upstream, trigger, messages, rule, also_in):
            try:
                if rule is not msgspec.UNSET:
                    check_rule(rule, may_be_empty=bool(messages) or not is_open)
            except ValueError as error:
                raise UsageError(f"{folder / ENTRY_FILE}: in its rule, {error}") from None
            return replace(
                entry,
                origin=TOOLCHAIN,
                versions=versions,
                also_in=also_in or {},
                is_open=is_open,
                upstream=upstream,
                rule=None if rule is msgspec.UNSET else rule,
                trigger=trigger or (),
                messages=messages,
                not_a_bug=stored.not_a_bug,
                counted_under=stored.counted_under,
            )
    return entry
