"""Checks a rule that a person may have written. A mistake in one would otherwise only make it never match."""

import ast

from cubesmith.compilers.core.target import Target
from cubesmith.language.errors import CaseError
from cubesmith.language.operations import SIGNATURES
from cubesmith.language.text.spelling import NAMED_TYPES
from cubesmith.language.types import BOOL, scalar_of
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.respelling.catalog import RESPELLINGS
from cubesmith.triage.respelling.variants import respelled
from cubesmith.triage.rules.rule import Rule, Site
from cubesmith.triage.rules.survey import Survey, on_parameters, template_at
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.templates import WORDS, as_operation
from cubesmith.triage.rules.vocabulary import OPERANDS, check_selector

_NAMES = {*OPERANDS, *WORDS, *NAMED_TYPES, *SIGNATURES}


def _expressions(site: Site) -> dict[str, str]:
    texts = {
        "when": site.when,
        "gives": site.gives,
        "respell": "" if site.respell in RESPELLINGS else site.respell,
    }
    return {key: text for key, text in texts.items() if text}


def check_rule(rule: Rule, *, may_be_empty: bool = True) -> None:
    """Raises ValueError."""
    if not may_be_empty and not (rule.only_at_sites and (rule.sites or rule.shape or rule.unless)):
        raise ValueError("nothing tells this bug from another: with no message, it needs sites or a shape")
    if rule.avoid and not rule.avoided:
        raise ValueError("`avoid` is true, and there are no sites; give it a list of the sites to avoid")
    sites, beside = (*rule.sites, *rule.avoided), [text for site in rule.avoided for text in site.beside]
    for selector in (*rule.shape, *rule.unless, *beside, *(site.at for site in sites)):
        check_selector(selector)
    for key, text in (pair for site in sites for pair in _expressions(site).items()):
        try:
            tree = ast.parse(text.strip(), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise ValueError(f"`{key}` is no expression: {text!r}") from None
        for name in sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - _NAMES):
            others = f"; the named respellings are {', '.join(RESPELLINGS)}" * (key == "respell")
            raise ValueError(f"`{name}` in {text!r} is no operand, type or operation{others}")


def _misfit(found: Tagged, key: str, text: str) -> str:
    try:
        type_ = template_at(found, text).type
    except CaseError as error:
        return error.cause
    if key == "when":
        return "" if scalar_of(type_) is BOOL else f"it gives {type_}, and not a bool"
    if not (as_operation(found.node) or "literal" in found.tags):
        return "only an operation or a literal can have it"
    return "" if type_ == (wanted := on_parameters(found).type) else f"it gives {type_}, and not {wanted}"


def check_rule_against(rule: Rule, valid: ValidCase) -> None:
    """Raises ValueError unless the rule speaks of this case, which is its entry's own."""
    survey = Survey(valid.case, valid.plane_size)
    for site in rule.sites:
        for key, text in _expressions(site).items():
            misfits = [_misfit(found, key, text) for found in survey.select(site.at)]
            if misfits and all(misfits):
                raise ValueError(f"`{key}` does not fit the entry's case: {text!r}: {misfits[0]}")
    for selector in rule.shape:
        if not survey.select(selector):
            raise ValueError(f"the entry's case lacks {selector!r}, which is in its rule's shape")
    if rule.sites and not survey.meets(rule):
        raise ValueError("the entry's case meets none of its rule's sites")
    if rule.avoid and not any(map(survey.met, rule.avoided)):
        raise ValueError("the entry's case meets none of the sites in `avoid`")


def check_respellings(rule: Rule, valid: ValidCase, target: Target) -> None:
    """Raises ValueError if one that the rule spells out cannot be used on its entry's case."""
    if isinstance(valid.on(target.plane_size), CaseError) or target.compiler.lacks(valid, target.plane_size):
        return
    survey = Survey(valid.case, target.plane_size)
    for site in rule.sites:
        if site.respell and survey.met(site) and not respelled(survey, [site], target, valid):
            raise ValueError(
                f"the respelling {site.respell!r} changes what the entry's case computes, does nothing, "
                f"or needs what {target.name} lacks"
            )
