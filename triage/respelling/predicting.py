"""What a target would give if it had a bug's wrong values. They are written into the case, for the oracle."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from cubesmith.compilers.core.target import Target
from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.checks.cases import check_case
from cubesmith.language.errors import CaseError
from cubesmith.language.invalid import TooLong, Undecided
from cubesmith.language.traversal import rewrite, walk
from cubesmith.language.types import Line, Scalar, scalar_of
from cubesmith.oracles.arithmetic.values import numbers_of
from cubesmith.oracles.expectation import expect
from cubesmith.oracles.valid_case import ValidCase, validated
from cubesmith.triage.reduction.edits import fresh_names
from cubesmith.triage.respelling.editor import Editor
from cubesmith.triage.rules.rule import Site
from cubesmith.triage.rules.survey import Survey, on_parameters, template_at
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.vocabulary import OPERANDS

_FEW = 4
_STEPS_FOR_EACH = 30  # more than it takes to work out a wrong value in the place of one step

_Execution = tuple[Tagged, str]  # a node, and a condition that picks one set of its operands, or all
_Choice = Mapping[Tagged, tuple[Site, ...]]


def executions_of(survey: Survey, nodes: Collection[Tagged]) -> list[_Execution] | None:
    """Those with different operands, or None if there are more than a few."""
    found: list[_Execution] = []
    for node in nodes if len(nodes) <= _FEW else ():
        rows = survey.operand_rows(node) or []
        types = [part.type for part in node.operands]
        is_plain = all(isinstance(type_, Scalar | Line) and not scalar_of(type_).is_float for type_ in types)
        lanes = np.broadcast_arrays(*(numbers_of(row).reshape(len(row), -1) for row in rows if is_plain))
        points = dict.fromkeys(zip(*(column.ravel().tolist() for column in lanes), strict=True))
        # A compiler treats all units alike, but it may fold one pass, call or lane and not another.
        if len(points) <= 1 or not node.tags & {"in-loop", "in-helper", "line"}:
            found.append((node, ""))
            continue
        tests = (zip(OPERANDS, point, strict=False) for point in points)
        found += [(node, " & ".join(f"({name} == {value})" for name, value in test)) for test in tests]
    return found if max(len(nodes), len(found)) <= _FEW else None


def _choices(survey: Survey, met: _Choice, selected: _Choice) -> Iterator[_Choice]:
    """One wrong value may make another node meet a site, so each mix is also tried with those others."""
    others = {node: sites for node, sites in selected.items() if node not in met}
    for mix in _mixes(survey, met):
        yield mix
        yield {**mix, **(others if mix is met else _at_run_time(others))}


def _at_run_time(choice: _Choice) -> _Choice:
    return {node: sites for node, sites in choice.items() if "constant" not in node.tags}


def _mixes(survey: Survey, met: _Choice) -> Iterator[_Choice]:
    """A compiler may get right what it can fold: the nodes on constants, or any mix of a few executions."""
    yield met
    yield _at_run_time(met)
    executions = executions_of(survey, met) or []
    for mix in (mix for size in range(1, len(executions)) for mix in combinations(executions, size)):
        tests = {
            node: " | ".join(f"({test})" for other, test in mix if other is node and test) for node, _ in mix
        }
        yield {node: tuple(_only(site, test) for site in met[node]) for node, test in tests.items()}


def _only(site: Site, test: str) -> Site:
    return replace(site, when=f"({site.when}) & ({test})" if site.when and test else site.when or test)


def _wrong_value(node: Tagged, sites: Sequence[Site]) -> s.Expression:
    value = right = on_parameters(node)
    for site in sites:
        wrong, holds = template_at(node, site.gives), template_at(node, site.when or "True")
        # Where one bug gives the right value, it must leave room for another.
        if any(other.gives != site.gives for other in sites):
            holds = s.operation("bit_and", holds, s.operation("not_equal", wrong, right))
        value = s.operation("select", holds, wrong, value)
    return value


def _with_wrong_values(case: Case, choice: _Choice) -> Case:
    editor = Editor(case, Site(""))
    calls = {
        id(node.node): partial(editor.helper, value=_wrong_value(node, sites))
        for node, sites in choice.items()
    }
    return editor.changed({key: partial(editor.with_operation, make=call) for key, call in calls.items()})


def _by_node(sites: Sequence[Site], nodes_of: Callable[[Site], list[Tagged]]) -> _Choice:
    found: dict[Tagged, tuple[Site, ...]] = {}
    for site in sites:
        for node in nodes_of(site):
            found[node] = (*found.get(node, ()), site)
    return found


def _with_a_helper_for_each_call(case: Case) -> Case:
    originals, names = {helper.name: helper for helper in case.helpers}, fresh_names(case)
    copies: list[s.Function] = []

    def separate(node: s.Node) -> s.Node:
        if not isinstance(node, s.Call):
            return node
        helper = rewrite(originals[node.function], separate)
        # So what is computed from a literal argument counts as constant.
        pairs = zip(helper.parameters, node.arguments, strict=True)
        known = (s.Declare(own.name, False, value) for own, value in pairs if isinstance(value, s.Literal))
        copy = dataclasses.replace(helper, name=next(names), body=(*known, *helper.body))
        copies.append(copy)
        return dataclasses.replace(node, function=copy.name)

    kernel = rewrite(case.kernel, separate)
    return dataclasses.replace(case, kernel=kernel, helpers=tuple(copies))


def predictions(
    survey: Survey, sites: Sequence[Site], target: Target
) -> Iterator[tuple[ValidCase, list[Site]]]:
    """Each with the sites that took part."""
    yield from _predictions(survey, sites, target)
    # A compiler that inlines may fold one call and not another, even where both pass the same values.
    if isinstance(case := survey.case, Case):
        called = [node.function for node in walk(case) if isinstance(node, s.Call)]
        is_in_helper = any("in-helper" in node.tags for site in sites for node in survey.met(site))
        if is_in_helper and len(set(called)) < len(called) <= _FEW:
            yield from _predictions(
                Survey(_with_a_helper_for_each_call(case), survey.plane_size), sites, target
            )


def would_not_end(survey: Survey, sites: Sequence[Site], steps: int) -> bool:
    """Whether the wrong values make a case of so many steps run far longer."""
    if not (isinstance(survey.case, Case) and (met := _by_node(sites, survey.met))):
        return False
    try:
        check_case(case := _with_wrong_values(survey.case, met))
        expect(case, survey.plane_size, limits.STEPS + _STEPS_FOR_EACH * steps)
    except CaseError as error:
        return isinstance(error, TooLong)
    return False


def _predictions(
    survey: Survey, sites: Sequence[Site], target: Target
) -> Iterator[tuple[ValidCase, list[Site]]]:
    met, tried = _by_node(sites, survey.met), set()

    def made(choice: _Choice) -> Iterator[tuple[ValidCase, list[Site]]]:
        if choice.keys().isdisjoint(met) or (key := tuple(choice.items())) in tried:
            return
        tried.add(key)
        try:
            if key not in survey.predictions:
                assert isinstance(survey.case, Case)
                survey.predictions[key] = validated(_with_wrong_values(survey.case, choice))
            target.expectation(survey.predictions[key])  # also for the size of its planes
        except Undecided:  # one site's condition may be in doubt where another's on that node is not
            for site in dict.fromkeys(site for own in choice.values() if len(own) > 1 for site in own):
                yield from made({node: (site,) if site in own else own for node, own in choice.items()})
        except CaseError:  # a wrong index may make the case invalid
            pass
        else:
            yield survey.predictions[key], [site for node in choice for site in met.get(node, ())]

    for choice in _choices(survey, met, _by_node(sites, lambda site: survey.select(site.at))):
        yield from made(choice)
