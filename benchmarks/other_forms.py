"""Writes the constants of each listed bug's case in other ways. A form that still fails must not be new."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Annotated

import typer

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import choose_targets
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.checks.cases import check_case
from cubesmith.language.errors import CaseError
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import substitute, unshared, walk
from cubesmith.language.types import BOOL, U32
from cubesmith.triage.corpus import known_bugs
from cubesmith.triage.corpus_entry import PASS
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.screening import explainer_for

_MOST_LITERALS = 6  # of one case
_TRUE, _UNKNOWN = s.Literal(BOOL, True), s.Position("UNIT_POS")


def _through(helper: s.Function, case: Case, literal: s.Literal, *arguments: s.Expression) -> Case:
    case = substitute(case, literal, s.Call(literal.type, helper.name, arguments))
    return replace(case, helpers=(helper, *case.helpers))


def _returned(case: Case, literal: s.Literal) -> Case:
    return _through(s.Function("constant", (), literal.type, (s.Return(literal),)), case, literal)


def _passed(case: Case, literal: s.Literal) -> Case:
    type_ = literal.type
    helper = s.Function("same", (s.Parameter("given", type_),), type_, (s.Return(s.Place(type_, "given")),))
    return _through(helper, case, literal, literal)


def _chosen(case: Case, literal: s.Literal) -> Case:
    other = s.operation("cast", _UNKNOWN, to=literal.type)
    if literal.type is BOOL:
        return substitute(case, literal, s.ShortCircuit("or" if literal.value else "and", literal, other))
    return substitute(case, literal, s.Conditional(literal.type, _TRUE, literal, other))


def _selected(case: Case, literal: s.Literal) -> Case:
    other = s.operation("cast", _UNKNOWN, to=literal.type)
    return substitute(case, literal, s.operation("select", _TRUE, literal, other))


def _either(case: Case, literal: s.Literal) -> Case:
    condition = s.operation("cast", _UNKNOWN, to=BOOL)
    return substitute(case, literal, s.operation("select", condition, literal, literal))


def _counted(case: Case, literal: s.Literal) -> Case:
    zero, one = s.Literal(U32, 0), s.Literal(U32, 1)
    counter = s.operation("cast", s.Place(U32, "only_pass"), to=literal.type)
    case = substitute(
        case, literal, s.operation("bit_xor" if literal.type is BOOL else "subtract", literal, counter)
    )
    loop = s.For("only_pass", zero, one, one, case.kernel.body)
    return replace(case, kernel=replace(case.kernel, body=(loop,)))


_WAYS: dict[str, Callable[[Case, s.Literal], Case]] = {
    "a helper's result": _returned,
    "a helper's argument": _passed,
    "a constant choice": _chosen,
    "a constant select": _selected,
    "a choice between equals": _either,
    "a counter of one pass": _counted,
}


def _forms(case: Case) -> Iterator[tuple[str, Case]]:
    case = unshared(case)
    for literal in [node for node in walk(case) if isinstance(node, s.Literal)][:_MOST_LITERALS]:
        for name, way in _WAYS.items():
            with suppress(CaseError):  # the place needs a literal
                check_case(form := way(case, literal))
                yield name, form


def _is_new(examiner: Examiner, form: Case, target: TargetName, known: list[KnownBug]) -> bool | None:
    """None if it does not fail."""
    try:
        evidence = examiner.examine(examiner.valid(form), [target])
    except CaseError:
        return None
    if not evidence.symptoms:
        return None
    explanation = explainer_for(examiner, target, known).explain(evidence)
    return explanation.rest is not None and not explanation.alike


def main(
    targets: str,
    only: Annotated[list[str] | None, typer.Argument(help="Names of entries.")] = None,
    plugin: list[str] | None = None,
    show: Annotated[bool, typer.Option(help="Print a new form of each bug.")] = False,
) -> None:
    chosen = choose_targets(targets.split(","), True, print, plugin or ())
    known, outcomes = [bug.trusted() for bug in known_bugs(None, chosen)], Counter[bool | None]()
    with closing(Judge(chosen)) as judge:
        for bug in (bug for bug in known if not only or bug.name in only):
            failing = (
                own for own in bug.targets if bug.entry.expected.get(str(own), PASS) not in (PASS, "timeout")
            )
            if not ((target := min(failing, key=str, default=None)) and isinstance(bug.entry.case, Case)):
                continue
            new: dict[str, Case] = {}
            for way, form in _forms(bug.entry.case):
                outcomes[is_new := _is_new(Examiner(judge), form, target, known)] += 1
                new |= {way: form} if is_new else {}
            if new:
                print(f"{bug.name} is new on {target} with {', '.join(new)}", flush=True)
                print(write_case(next(iter(new.values()))) * show, end="")
    print(f"{outcomes[True]} of {outcomes[True] + outcomes[False]} forms that fail were new")


if __name__ == "__main__":
    typer.run(main)
