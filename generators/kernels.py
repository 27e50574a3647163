"""Draws a whole case."""

from dataclasses import replace
from functools import partial

import numpy as np

from generators.choices import Choices, SeededChoices
from generators.draft import Draft
from generators.expressions import draw_expression
from generators.leaves import LEAVES
from generators.observation import close_block
from generators.profiles import Profile, profile_named
from generators.signature import another_launch, draw_signature
from generators.statements import add_statement
from generators.swarm import Swarm
from kernel_language import syntax as s
from kernel_language.case import Case
from kernel_language.traversal import used_helpers
from kernel_language.types import VOID, Type
from oracles.expectation import expect
from oracles.interpreter import Interpreter
from oracles.invalid import InvalidCase

STATEMENTS = 37


def seeded_case(seed: int, profile: str, program: int = 0, attempt: int = 0) -> Case:
    """Program number `program` of the campaign with this seed."""
    choices = SeededChoices(f"{seed}/{program}/{attempt}")
    return draw_case(choices, profile_named(profile), choices.between(STATEMENTS // 2, STATEMENTS * 3 // 2))


def _load_input(type_: Type, draft: Draft) -> None:
    """Starts the kernel off with a local that differs between units."""
    draft.declare(LEAVES["gather"](draft, type_, 0), mutable=draft.choices.chance(0.6))


def draw_case(choices: Choices, profile: Profile, statements: int) -> Case:
    """About `statements` statements, and then the stores that make their results visible."""
    swarm = Swarm(choices, profile)
    variables, launch = draw_signature(choices, swarm, statements)
    parameters = tuple(s.Parameter(variable.name, variable.type) for variable in variables)
    with np.errstate(all="ignore"):
        interpreter = Interpreter((), parameters, launch)
        draft = Draft(choices, swarm, interpreter, variables, add_statement, draw_expression)
        for output in variables:
            if output.base and choices.chance(0.8):
                base = draft.declare(draft.sample(output.base), mutable=False, name=draft.fresh_name("own"))
                base.pinned, base.unread, output.base = True, False, base.place
        for type_ in swarm.types:
            draft.attempt(partial(_load_input, type_))
        draft.add_statements(statements)
        close_block(draft)
    kernel = s.Function("main", parameters, VOID, tuple(draft.block.statements))
    case = Case(used_helpers(kernel, interpreter.helpers.values()), kernel, (launch,))
    if choices.chance(0.25):
        # The kernel was written for the first launch's values, so a second launch has to earn its place.
        second = another_launch(choices, variables, launch)
        try:
            expect(replace(case, launches=(second,)))
        except InvalidCase:
            return case
        return replace(case, launches=(launch, second))
    return case
