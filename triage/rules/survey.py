"""Finds the nodes of one case that a rule speaks of."""

from copy import copy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.errors import CaseError
from cubesmith.language.features import SPECIAL_FLOATS
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.language.traversal import unshared
from cubesmith.language.types import BOOL, scalar_of
from cubesmith.oracles.arithmetic.masks import Mask
from cubesmith.oracles.arithmetic.values import Values, from_numbers, numbers_of
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.rules.folding import add_folding_tags
from cubesmith.triage.rules.recording import Recording, record
from cubesmith.triage.rules.rule import Rule, Selector, Site
from cubesmith.triage.rules.tagging import Tagged, tagged, tags_of_whole
from cubesmith.triage.rules.templates import as_operation, evaluated, read_template
from cubesmith.triage.rules.vocabulary import DYNAMIC, FOLDING, OF_CASES, OPERANDS, SPELLING


def template_at(found: Tagged, text: str) -> s.Expression:
    """Raises CaseError if the text does not fit the node's types."""
    node, types = as_operation(found.node) or found.node, [operand.type for operand in found.operands]
    if not types:
        raise CaseError("an expression needs a site that has operands")
    result = node.type if isinstance(node, s.Expression) else types[0]
    return read_template(text, result, types, node.name if isinstance(node, s.Operation) else "")


def on_parameters(found: Tagged) -> s.Expression:
    """An operation or a literal, as a template."""
    places = tuple(
        s.Place(operand.type, name) for operand, name in zip(found.operands, OPERANDS, strict=False)
    )
    operation = as_operation(found.node)
    return replace(operation, operands=places) if operation else places[0]


class _Facts:
    """Each is worked out when it is first needed. A rule on spellings needs none."""

    def __init__(self, case: AnyCase, plane_size: int) -> None:
        self.given, self.plane_size = case, plane_size
        self.met: dict[Site, list[Tagged]] = {}
        self._matching: dict[Selector, list[Tagged]] = {}
        self._is_folded = False

    @cached_property
    def case(self) -> AnyCase:
        """The generator uses one object in several places."""
        return unshared(self.given) if isinstance(self.given, Case) else self.given

    @cached_property
    def nodes(self) -> list[Tagged]:
        return [] if isinstance(self.case, Problem) else tagged(self.case)

    def matching(self, selector: Selector) -> list[Tagged]:
        """Steering asks this of every program, many times over."""
        if selector not in self._matching:
            wanted = selector.tags
            if wanted & FOLDING and not self._is_folded and isinstance(self.case, Case):
                add_folding_tags(self.case, self.nodes)
                self._is_folded = True
            near = (found for found in self.nodes if not wanted.isdisjoint(found.tags))
            self._matching[selector] = [found for found in near if selector.matches(found.tags)]
        return self._matching[selector]

    @cached_property
    def recording(self) -> Recording:
        recording = Recording() if isinstance(self.case, Problem) else record(self.case, self.plane_size)
        for found in self.nodes:
            place = found.node.place if isinstance(found.node, s.Assign) else found.node
            found.tags |= recording.tags.get(id(place), set())
        return recording


class Survey:
    def __init__(self, case: AnyCase, plane_size: int) -> None:
        """The case must be valid for that size."""
        self.given, self.plane_size = case, plane_size
        self.predictions: dict[object, ValidCase] = {}  # several targets may ask for one
        self._facts = _Facts(case, plane_size)
        self._whole = Tagged(s.Node(), tags_of_whole(case))

    @property
    def case(self) -> AnyCase:
        """The copy that has the nodes which this survey gives."""
        return self._facts.case

    def without_spellings(self) -> "Survey":
        """For a compiler that ignores them."""
        other = copy(self)
        other._whole = Tagged(s.Node(), {tag for tag in self._whole.tags if not tag.startswith(SPELLING)})
        return other

    def select(self, text: str) -> list[Tagged]:
        selector = Selector.parse(text)
        if selector.tags & DYNAMIC:
            _ = self._facts.recording
        nodes = [] if selector.tags.issubset(OF_CASES) else self._facts.matching(selector)
        selected = [self._whole] * selector.matches(self._whole.tags) + nodes
        return selected if len(selected) >= selector.least else []

    def met(self, site: Site) -> list[Tagged]:
        """The site's nodes at which the bug strikes in some execution."""
        if not (site.when or site.gives):
            return self.select(site.at)
        if site not in self._facts.met:
            self._facts.met[site] = [found for found in self.select(site.at) if self._strikes(site, found)]
        return self._facts.met[site]

    def has_shape(self, rule: Rule) -> bool:
        return all(map(self.select, rule.shape))

    def meets(self, rule: Rule) -> bool:
        return any(map(self.met, rule.sites))

    def operand_rows(self, found: Tagged) -> list[Values] | None:
        """A row for each execution. A compiler sees literals even in code that never runs."""
        literals = [operand for operand in found.operands if isinstance(operand, s.Literal)]
        if len(literals) == len(found.operands):
            return [from_numbers(literal.type, [literal.value]) for literal in literals] or None
        rows = [row for row in map(self._facts.recording.rows, found.operands) if row is not None]
        return rows if len(rows) == len(found.operands) and len(set(map(len, rows))) == 1 else None

    def _strikes(self, site: Site, found: Tagged) -> bool:
        if (rows := self.operand_rows(found)) is None:
            return False
        holds = np.ones((len(rows[0]), 1), bool)
        value_of = partial(evaluated, rows=rows, special_floats=SPECIAL_FLOATS in self._whole.tags)
        try:
            if site.when:
                if scalar_of((when := template_at(found, site.when)).type) is not BOOL:
                    return False
                holds = value_of(when).reshape(len(holds), -1)
            if site.gives:
                wrong, right = template_at(found, site.gives), on_parameters(found)
                if wrong.type != right.type:
                    return False
                unlike = self._differ(value_of(wrong), value_of(right))
                holds = holds & unlike.reshape(len(holds), -1)
        except InvalidCase:  # a float is too near the condition's edge to tell
            return True
        except CaseError:
            return False
        return bool(holds.any())

    def _differ(self, wrong: Values, right: Values) -> Mask:
        """Of a float, a looser bound counts too."""
        unlike: Mask = wrong != right
        if wrong.dtype.kind != "f":
            return unlike
        unlike = np.asarray(unlike.any(axis=-1))
        if SPECIAL_FLOATS in self._whole.tags:
            wrong, right = numbers_of(wrong), numbers_of(right)
            unlike |= np.signbit(wrong) != np.signbit(right)
            unlike &= ~(np.isnan(wrong) & np.isnan(right))
        return unlike
