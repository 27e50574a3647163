"""From a reduced case to its rule. Whatever is left in such a case, its bug may need."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.errors import CaseError
from cubesmith.language.features import CORE_OPERATIONS
from cubesmith.language.operations import ATOMICS, SIGNATURES, Form
from cubesmith.language.traversal import substitute
from cubesmith.language.types import scalar_of
from cubesmith.oracles.valid_case import ValidCase, validated
from cubesmith.triage.derivation.bench import Bench
from cubesmith.triage.derivation.isolation import Isolator
from cubesmith.triage.derivation.problems import shape_of
from cubesmith.triage.respelling.variants import respelled
from cubesmith.triage.rules.rule import Rule, Site
from cubesmith.triage.rules.survey import Survey
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.templates import as_operation
from cubesmith.triage.rules.vocabulary import POSITIONS, SPELLING

_MOST_OPERATIONS, _MOST_SUBSTITUTES = 24, 8

# The first of these whose respelling cures a case is its site. The later ones are in nearly every case.
_CONSTRUCTS = (
    "declare shadows",
    "read output|shared after-store|before-store",
    "read reference",
    "read array|struct",
    "read mutable|local",
    "declare",
    "compound",
    "read|store run-time-lane|run-time-element",
    *(
        "short-circuit",
        "conditional",
        "switch",
        "continue",
        "break",
        "return in-loop",
        "return",
        "for",
        "while",
        "if",
        "barrier",
    ),
    "allocation bool",
    "operation",
    *("len", "position", "store", "read argument", "read input", "literal"),
)
# The reducer would have taken these away, if the bug did not need them.
_NEEDED_OF_A_NODE = ("compound", "line", "effects", "stepped", "descends", "offset", "else")
_NEEDED_OF_A_CASE = (
    *("loop", "break", "continue", "call", "barrier", "shared", "atomic-operation", "tape", "tensor"),
    *("array", "struct", "line", "f16", "f64", "i64|u64"),
    *("gradient", "in-place", "line-sizes", "read-as", "special-floats", "several-launches"),
)
_BRANCH = "if|switch|conditional|short-circuit|loop"
_SEVERAL = tuple(f"several-{things}" for things in ("cubes", "units", "inputs", "outputs", "arguments"))


@dataclass(frozen=True, slots=True)
class Derived:
    rule: Rule
    needs: list[str]  # for a reader


class _Operations(NamedTuple):
    """Those of a case that its bug may need."""

    needed: list[str]  # the rarer first
    incurable: list[str]  # needed too, but their other form meets the bug as well, so they can be no site
    unknown: list[str]  # nothing could be learnt of them


def derive(valid: ValidCase, bench: Bench, *, has_message: bool) -> Derived:
    """With a message that names the cause, the sites are only a way past the bug."""
    derived = _Deriver(valid, bench).derived(has_message)
    return replace(derived, rule=Rule(derived.rule.sites, only_at_sites=False)) if has_message else derived


def _substitutes(node: s.Node) -> Iterator[s.Node]:
    """Nodes of the same types that compute something else."""
    if isinstance(node, s.Position):
        yield from (s.Position(name) for name in POSITIONS if name != node.name)
    elif isinstance(node, s.Atomic):
        alike = (name for name, count in ATOMICS.items() if count == len(node.operands))
        yield from (replace(node, name=name) for name in alike if name != node.name)
    elif operation := as_operation(node):
        for name in SIGNATURES:
            with suppress(CaseError):
                other = s.operation(name, *operation.operands, to=operation.type)
                if name != operation.name and other.type == operation.type:
                    yield replace(node, operator=name) if isinstance(node, s.Assign) else other


def _named(found: Tagged) -> str:
    if operation := as_operation(found.node):
        compares = SIGNATURES[operation.name].form is Form.COMPARE
        return f"{operation.name}:{scalar_of(operation.operands[0].type if compares else operation.type)}"
    return found.node.name if isinstance(found.node, s.Atomic) else "literal"


class _Deriver:
    def __init__(self, valid: ValidCase, bench: Bench) -> None:
        self.bench, self.target = bench, bench.target
        self.valid = valid
        self.survey = Survey(valid.case, self.target.plane_size)

    def cures(self, selectors: Sequence[str]) -> dict[str, bool | None]:
        """For those that the case has: whether it passes with that respelled, or None if unknown."""
        present = list(filter(self.survey.select, selectors))
        variants = [respelled(self.survey, [Site(at)], self.target, self.valid) for at in present]
        runs = zip(present, self.bench.run_those_made(variants), strict=True)
        return {at: run.is_cured if run.is_cured or run.fails else None for at, run in runs}

    def substituted(self, found: Tagged, most: int) -> list[tuple[s.Node, bool]]:
        """Each substitute that could be run, and whether the case still fails with it."""
        case = self.survey.case
        assert isinstance(case, Case)
        made: list[tuple[s.Node, ValidCase]] = []
        for other in _substitutes(found.node):
            with suppress(CaseError):
                self.target.expectation(valid := validated(substitute(case, found.node, other)))
                if len(made) < most and not self.target.compiler.lacks(valid, self.target.plane_size):
                    made.append((other, valid))
        runs = zip(made, self.bench.run([valid for _, valid in made]), strict=True)
        return [(other, run.fails) for (other, _), run in runs if run.fails or run.is_cured]

    def operations(self) -> _Operations:
        present = [name for name in (*ATOMICS, *reversed(SIGNATURES)) if self.survey.select(name)]
        present = [name for name in present if name not in ("fill", "compose")][:_MOST_OPERATIONS]
        found = _Operations([], [], [])
        for name, is_cured in self.cures(present).items():
            if is_cured is False and name in CORE_OPERATIONS:
                continue
            tried = [fails for _, fails in self.substituted(self.survey.select(name)[0], _MOST_SUBSTITUTES)]
            if not tried and is_cured is None:
                found.unknown.append(name)
            elif 4 * sum(tried) <= len(tried):  # a few may meet a second bug
                (found.incurable if is_cured is False else found.needed).append(name)
        found.needed.sort(key=lambda name: name in CORE_OPERATIONS)
        return found

    def site_at(self, selector: str) -> Site:
        if selector == "position":
            names = [name for name, is_cured in self.cures(POSITIONS).items() if is_cured] or list(POSITIONS)
            others = self.substituted(self.survey.select("|".join(names))[0], len(POSITIONS))
            failing = (other.name for other, fails in others if fails and isinstance(other, s.Position))
            return Site("|".join(dict.fromkeys([*names, *failing])))
        if selector.startswith(("read", "declare", "store", "literal")):
            return Site(selector)  # which of several such nodes the bug needs is not known
        nodes = self.survey.select(selector)
        shared = (tag for tag in _NEEDED_OF_A_NODE if all(tag in found.tags for found in nodes))
        return Site(" ".join(dict.fromkeys([*selector.split(), *shared])))

    def shape(self) -> list[str]:
        found = list(filter(self.survey.select, _NEEDED_OF_A_CASE))
        if "loop" not in found and self.survey.select(_BRANCH):
            found.append(_BRANCH)
        return found + ["return in-kernel"] * bool(self.survey.select("return in-kernel"))

    def derived(self, has_message: bool) -> Derived:
        if not isinstance(case := self.survey.case, Case):
            return Derived(Rule(shape=shape_of(case, self.bench)), [])
        spellings = [SPELLING + name for name in case.spellings if self.target.compiler.keeps_source_form]
        spellings = [name for name, is_cured in self.cures(spellings).items() if is_cured]
        if sites := [] if has_message and spellings else Isolator(self.survey, self.bench).sites():
            needs = [_named(found) for site in sites for found in self.survey.select(site.at)][:1]
            return Derived(Rule(tuple(sites), tuple(spellings)), spellings + needs)
        derived = self.in_context(spellings)
        return replace(derived, rule=structs.replace(derived.rule, needs_context=True))

    def in_context(self, spellings: list[str]) -> Derived:
        needed, incurable, unknown = self.operations()
        needs = spellings + [_named(self.survey.select(name)[0]) for name in (*needed, *incurable)]
        shape = (*spellings, *needed[1:], *incurable, *self.shape())
        if needed:
            return Derived(Rule((self.site_at(needed[0]),), shape), needs)
        if spellings:
            return Derived(Rule((Site(spellings[0]),), shape[1:]), needs)
        cures, unless = self.cures(_CONSTRUCTS), list[str]()
        for selector in _CONSTRUCTS:
            if cures.get(selector) and selector != "operation":
                return Derived(
                    Rule((site := self.site_at(selector),), shape, tuple(unless)), [site.at, *needs]
                )
            unless += [selector] * (cures.get(selector, False) is False)
        if unknown:
            needs += [_named(self.survey.select(name)[0]) for name in unknown]
            return Derived(Rule((self.site_at(unknown[0]),), (*unknown[1:], *shape)), needs)
        return Derived(Rule((), (*shape, *filter(self.survey.select, _SEVERAL)), tuple(unless)), needs)
