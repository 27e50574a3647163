"""Draws a whole case."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cubesmith.generators.cooperation import sharing, tickets
from cubesmith.generators.core.choices import Choices, SeededChoices, Table
from cubesmith.generators.core.draft import Draft
from cubesmith.generators.core.focus import profile_for
from cubesmith.generators.core.profiles import INJECTIVE, LONG_LOOP, REDUCE, Profile
from cubesmith.generators.core.scope import Tile, Variable
from cubesmith.generators.core.swarm import Swarm
from cubesmith.generators.core.weights import ATOMICS, PLANES, SHARED_MEMORY, TAPES, TENSORS
from cubesmith.generators.expressions.kinds import draw_expression
from cubesmith.generators.expressions.leaves import LEAVES
from cubesmith.generators.expressions.observation import close_block
from cubesmith.generators.gradients import tapes
from cubesmith.generators.gradients.injective import draw_injective_case, draw_seeds
from cubesmith.generators.gradients.long_loops import draw_long_loop
from cubesmith.generators.launches.settings import Variations, first_settings, varied
from cubesmith.generators.launches.signature import draw_signature
from cubesmith.generators.launches.tensors import draw_tensors, read_tensors, with_new_tensors, write_result
from cubesmith.generators.problems import draw_problem
from cubesmith.generators.spellings import draw_spellings, violations_for
from cubesmith.generators.statement_kinds import add_statement
from cubesmith.generators.statements.float_range import store_wide_floats
from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.case import DEFAULT_SLAB_SIZE, Case, Launch
from cubesmith.language.checks.launches import check_launches
from cubesmith.language.errors import CaseError
from cubesmith.language.features import NOT_IN_LANGUAGE, WIDE, Features, features_of
from cubesmith.language.problem import AnyCase
from cubesmith.language.spellings import IDIOMS, NO_IDIOMS
from cubesmith.language.traversal import used_helpers
from cubesmith.language.types import INDICES, OPTIONAL_SCALARS, U32, VOID, Buffer, Type, byte_count
from cubesmith.language.uniformity import check_uniformity
from cubesmith.oracles.expectation import PLANE_SIZES, Expectation, concatenated, expect, expectation_after
from cubesmith.oracles.gradients.duals import DualInterpreter
from cubesmith.oracles.interpreter.interpreter import Interpreter

STATEMENTS = 40
# What a target of `direct`'s source may do without.
_LACKED_BY_DIRECT = WIDE.union(map(str, OPTIONAL_SCALARS), *NOT_IN_LANGUAGE.values())
_MOST_DRAWS_FOR_A_FOCUS = 5
_DEFAULT_TAPE_ROOM = 512  # elements for each unit, where the depth is not known beforehand


@dataclass(frozen=True, slots=True)
class Drawn:
    """A kernel is run as it is written, so its meaning is mostly known without another run."""

    case: AnyCase
    expectations: Mapping[int, Expectation] = field(default_factory=dict)  # by plane size


def seeded_draw(
    seed: int, profile: str, program: int = 0, attempt: int = 0, absent: Features = frozenset()
) -> Drawn:
    """Program number `program` of the campaign with this seed."""
    choices = SeededChoices(f"{seed}/{program}/{attempt}")
    statements = choices.between(STATEMENTS // 2, STATEMENTS * 3 // 2)
    leaning = profile_for(profile, absent)
    for _ in range(_MOST_DRAWS_FOR_A_FOCUS * bool(leaning.wanted)):
        case = (drawn := draw_kernel(choices, leaning, statements)).case
        # A later launch may be one that is refused.
        first = replace(case, launches=case.launches[:1]) if isinstance(case, Case) else case
        if leaning.wanted <= features_of(first):
            break
    else:
        drawn = draw_kernel(choices, leaning, statements)
    return invalid_if_due(drawn, seed, program, absent)


def draw_kernel(choices: Choices, profile: Profile, statements: int) -> Drawn:
    """About `statements` statements, and then the stores that make their results visible.

    It nearly always keeps within the profile's features. Where it cannot, it may raise DeadEnd or CaseError.
    """
    if profile.mix:
        profile = choices.weighted(Table((own, own.share) for own in profile.mix))
    if profile.name == REDUCE:
        problem = draw_problem(choices, profile.absent)
        # A plug-in takes every address type, and `direct` needs its target to have it.
        lacks_address = str(problem.address) in profile.absent <= _LACKED_BY_DIRECT
        return Drawn(replace(problem, address=U32) if lacks_address else problem)
    if profile.name == INJECTIVE:
        return Drawn(
            with_spellings(
                draw_injective_case(choices, has_lines="lines" not in profile.absent), choices, profile.absent
            )
        )
    if profile.name == LONG_LOOP:
        return Drawn(with_spellings(draw_long_loop(choices), choices, profile.absent))
    swarm, statements = Swarm(choices, profile), round(statements * profile.size)
    variables, launch = draw_signature(choices, swarm, statements)
    tensors = draw_tensors(choices, swarm) if TENSORS in swarm.families else []
    variations = Variations(choices, choices.shuffled([*variables, *tensors]), profile.absent)
    if tensors:
        length = launch.units - choices.pick((0, 0, 1, launch.units // 4))
        launch = first_settings(variations, with_new_tensors(choices, tensors, launch, length))
    if profile.is_gradient or TAPES in swarm.families:
        slab_size = choices.pick((1, 2, 3, 4, 4, 7, 8, DEFAULT_SLAB_SIZE))
        launch = replace(launch, slab_size=slab_size, tape_slabs=_DEFAULT_TAPE_ROOM // slab_size)
    parameters = tuple(s.Parameter(variable.name, variable.type) for variable in variations.parameters)
    plane_sizes = PLANE_SIZES if PLANES in swarm.families else PLANE_SIZES[:1]
    with np.errstate(all="ignore"):
        start = partial(DualInterpreter, pooled=True) if profile.is_gradient else Interpreter
        runs: list[Interpreter] = [start((), parameters, launch, size) for size in plane_sizes]
        for run in runs:
            run.undefined_edges = profile.absent
        interpreter = runs[0]
        draft = Draft(choices, swarm, interpreter, variations.parameters, add_statement, draw_expression)
        draft.other_runs = runs[1:]
        _write_body(draft, tensors, statements)
    kernel = s.Function("main", parameters, VOID, tuple(draft.block.statements))
    if profile.is_gradient:
        launch = replace(launch, seeds=draw_seeds(choices))
    elif interpreter.tapes:  # a pool that just suffices, and now and then one that does not
        needed = math.ceil(max(tape.deepest for tape in interpreter.tapes.values()) / launch.slab_size)
        launch = replace(launch, tape_slabs=max(needed + choices.pick((0, 0, 0, 0, 1, 1, 5, -1)), 1))
    case = Case(used_helpers(kernel, interpreter.helpers.values()), kernel, (launch,), profile.is_gradient)
    later = []
    for _ in range(choices.between(1, 4) if tensors else choices.chance(0.25)):
        another = varied(variations, choices.pick(case.launches))
        if another not in case.launches and (
            found := _expect_launch(case, another, plane_sizes, profile.absent)
        ):
            case = replace(case, launches=(*case.launches, another))
            later.append(found)
    case = with_spellings(case, choices, profile.absent)
    if profile.is_gradient:  # its inputs were pooled
        return Drawn(case)
    with np.errstate(all="ignore"):
        first = [expectation_after(run, case, launch) for run in runs]
    whole = zip(plane_sizes, map(concatenated, zip(first, *later, strict=True)), strict=True)
    return Drawn(case, {size: meaning for size, meaning in whole if meaning.steps <= limits.STEPS})


def with_spellings(case: Case, choices: Choices, absent: Features) -> Case:
    """Spellings would only be noise in a case that is meant for a plug-in."""
    if NO_IDIOMS in absent:
        return replace(case, spellings=draw_spellings(choices, IDIOMS))
    if not absent <= _LACKED_BY_DIRECT:
        return case
    return replace(case, spellings=draw_spellings(choices))


def invalid_if_due(drawn: Drawn, seed: int, program: int, absent: Features) -> Drawn:
    """Some of a campaign's programs are printed so that a compiler of the source must refuse them."""
    case, rules = drawn.case, violations_for(seed, program)
    if not (rules and isinstance(case, Case) and absent <= _LACKED_BY_DIRECT):
        return drawn
    return replace(drawn, case=replace(case, spellings={**case.spellings, **rules}))


def _expect_launch(
    case: Case, launch: Launch, plane_sizes: tuple[int, ...], absent: Features
) -> list[Expectation]:
    """Returns one for each plane size, or none: the kernel may be valid only for its first launch."""
    alone = replace(case, launches=(launch,))
    try:
        check_launches(alone)
        check_uniformity(alone)  # the one check of the code that depends on a launch
        expectations = [expect(alone, size, absent=absent) for size in plane_sizes]
    except CaseError:
        return []
    return expectations if not absent or absent.isdisjoint(features_of(alone)) else []


def _write_body(draft: Draft, tensors: list[Variable], statements: int) -> None:
    choices = draft.choices
    loaded = read_tensors(draft, tensors) if tensors else []
    for output in draft.visible():
        if output.base and choices.chance(0.8):
            base = draft.declare(draft.sample(output.base), mutable=False, name=draft.fresh_name("own"))
            base.pinned, base.unread, output.base = True, False, base.place
    for type_ in draft.swarm.types:
        draft.attempt(partial(_load_input, type_))
    tiles = _declare_shared_arrays(draft) if SHARED_MEMORY in draft.swarm.families else []
    stacks = tapes.declare_tapes(draft) if TAPES in draft.swarm.families else []
    draft.add_statements(statements)
    for stack in stacks:
        draft.attempt(partial(tapes.pop_run, tape=stack.place))
    for tile in tiles:
        if tile.unread:
            draft.attempt(partial(sharing.load_into_local, place=sharing.permuted_element(draft, tile)))
    for result in tensors:
        if result.writable:
            draft.attempt(partial(write_result, result, loaded))
    close_block(draft)
    draft.attempt(tickets.in_shared_memory)
    store_wide_floats(draft)


def _load_input(type_: Type, draft: Draft) -> None:
    """Starts the kernel off with a local that differs between units."""
    draft.declare(LEAVES["gather"](draft, type_, 0), mutable=draft.choices.chance(0.6))


def _declare_shared_arrays(draft: Draft) -> list[Variable]:
    choices, units, count = draft.choices, draft.interpreter.timeline.cube_units, draft.choices.between(1, 3)
    tiles = []
    for number in range(count):
        is_atomic = ATOMICS in draft.swarm.families and number == 0
        size = units + choices.pick((0, 0, 1, 3))
        element = choices.pick(INDICES) if is_atomic else draft.local_type()
        if size * byte_count(element) > limits.SHARED_BYTES // (count + 1):
            element = INDICES[0]
        type_ = Buffer(element, writable=True, atomic=is_atomic, shared=size)
        tile = Variable(draft.fresh_name("tile"), type_, writable=True, tile=Tile(units), length=size)
        draft.emit(s.Declare(tile.name, False, s.Allocation(type_)))
        tiles.append(draft.introduce(tile))
        if is_atomic or choices.chance(0.6):
            draft.attempt(partial(sharing.fill, tile=tile))
    return tiles
