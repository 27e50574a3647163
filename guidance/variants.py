"""Other programs with the very outputs of a case, so that one run of the oracle serves them all."""

from collections.abc import Callable
from dataclasses import replace

from cubesmith.generators.core.choices import Choices
from cubesmith.guidance.mutation.grafting import Donor, Graft
from cubesmith.guidance.mutation.kernels import values_for
from cubesmith.guidance.mutation.scopes import Rebuilder, Scope
from cubesmith.guidance.mutation.vetting import with_indices_in_range
from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.case import Case, Contents
from cubesmith.language.features import Features
from cubesmith.language.traversal import (
    is_collective,
    rewrite,
    statements,
    tapes_of,
    unshared,
    used_helpers,
    walk,
)
from cubesmith.language.types import Buffer, Scalar, is_minus_zero, is_value
from cubesmith.oracles.interpreter.long_loops import LONG_LOOP
from cubesmith.oracles.interpreter.outputs import Refusal
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.reduction.edits import names_used
from cubesmith.triage.reduction.names import renamed_function, unshadowed
from cubesmith.triage.respelling.control import by_other_constructs
from cubesmith.triage.respelling.editor import Editor, has_effects
from cubesmith.triage.respelling.values import as_arguments
from cubesmith.triage.rules.rule import Site
from cubesmith.triage.rules.tagging import Tagged

_MOST_UNROLLED = 4  # passes


def has_variants(valid: ValidCase) -> bool:
    """A variant takes more steps, and could change what fills a tape, is refused, or shows an order."""
    case, meaning = valid.case, valid.expectation
    if not isinstance(case, Case) or case.is_gradient or tapes_of(case.kernel):
        return False
    is_short = meaning.steps < limits.STEPS / 4 and LONG_LOOP not in meaning.features
    return is_short and not any(
        isinstance(outputs, Refusal) or any(own.orders for own in outputs.values())
        for outputs in meaning.launches
    )


class _Rewriter(Rebuilder):
    def __init__(self, case: Case, choices: Choices, absent: Features) -> None:
        super().__init__(case)
        self.choices, self.absent = choices, absent
        self.editor = Editor(case, Site(""), absent)


class _WithDeadCode(_Rewriter):
    """The case's own statements come again in other places, under a condition that no launch meets."""

    def __init__(self, case: Case, choices: Choices, absent: Features) -> None:
        super().__init__(case, choices, absent)
        self._donor, self._values = Donor(case), values_for(case, choices, absent)

    def statement(self, statement: s.Statement, scope: Scope) -> s.Block:
        if not (self._donor.statements and self.choices.chance(0.12)):
            return (statement,)
        plain = replace(scope, types={name: own for name, own in scope.types.items() if is_value(own)})
        graft = Graft(self._donor, plain, self._values, self.editor.names)
        dead = graft.statement(self.choices.pick(self._donor.statements))
        if scope.in_loop and self.choices.chance(0.4):
            dead += (s.Break() if self.choices.chance(0.5) else s.Continue(),)
        branch = s.If(self.editor.false(), dead)
        return (branch, statement) if self._values.allows(branch) else (statement,)


class _Outlined(_Rewriter):
    """An expression on locals becomes a helper."""

    def __init__(self, case: Case, choices: Choices, absent: Features) -> None:
        super().__init__(case, choices, absent)
        self._made: list[s.Function] = []

    def value(self, expression: s.Expression, scope: Scope) -> s.Expression:
        if not (isinstance(expression, s.Operation) and self.choices.chance(0.15)):
            return expression
        used = [s.Place(scope.types[name], name) for name in sorted(names_used(expression))]
        if (
            has_effects(expression)
            or is_collective(expression)
            or not all(is_value(own.type) for own in used)
        ):
            return expression
        parameters = tuple(s.Parameter(place.root, place.type) for place in used)
        self._made.append(
            s.Function(next(self.editor.names), parameters, expression.type, (s.Return(expression),))
        )
        return s.Call(expression.type, self._made[-1].name, tuple(used))

    def rebuilt(self) -> Case:
        case = super().rebuilt()
        return replace(case, helpers=(*self._made, *case.helpers))


class _Inlined(_Rewriter):
    """A helper's body takes the place of a call that is a statement, or the whole value of a declaration."""

    def statement(self, statement: s.Statement, scope: Scope) -> s.Block:
        call = statement.value if isinstance(statement, s.Declare) else getattr(statement, "call", None)
        if not isinstance(call, s.Call):
            return (statement,)
        helper = renamed_function(self.helpers[call.function], lambda _: next(self.editor.names))
        last = helper.body[-1] if helper.body else None
        result = last.value if isinstance(last, s.Return) else None
        body, before = s.Arm((), helper.body[:-1] if isinstance(last, s.Return) else helper.body), []
        if any(isinstance(node, s.Return) for node in statements(body)):
            return (statement,)
        if result:
            name = statement.name if isinstance(statement, s.Declare) else next(self.editor.names)
            body = s.Arm((), (*body.body, s.Declare(name, getattr(statement, "mutable", False), result)))
        names = {}
        for parameter, argument in zip(helper.parameters, call.arguments, strict=True):
            if not (parameter.is_writable or isinstance(parameter.type, Buffer)):
                before.append(s.Declare(parameter.name, False, argument))
            elif isinstance(argument, s.Place) and not argument.path:
                names[parameter.name] = argument.root
            else:
                return (statement,)

        def renamed(node: s.Node) -> s.Node:
            if isinstance(node, s.Length):
                return s.Length(names[node.buffer])
            return replace(node, root=names.get(node.root, node.root)) if isinstance(node, s.Place) else node

        return *before, *rewrite(body, renamed).body


class _Unrolled(_Rewriter):
    def statement(self, statement: s.Statement, scope: Scope) -> s.Block:
        match statement:
            case s.For(counter, s.Literal(type_, start), s.Literal(_, stop), s.Literal(_, step), body) if (
                step
            ):
                passes = range(int(start), int(stop), int(step))
                jumps = any(isinstance(node, s.Break | s.Continue) for node in statements(statement))
                if len(passes) <= _MOST_UNROLLED and not jumps:
                    copies = ((s.Declare(counter, False, s.Literal(type_, at)), *body) for at in passes)
                    return tuple(s.If(s.Literal(Scalar.BOOL, True), copy) for copy in copies)
        return (statement,)


class _WithInputsAsLiterals(_Rewriter):
    """Where every launch gives the same number."""

    def __init__(self, case: Case, choices: Choices, absent: Features) -> None:
        super().__init__(unshadowed(case), choices, absent)

    def value(self, expression: s.Expression, scope: Scope) -> s.Expression:
        launches = self.case.launches
        if not (
            scope.is_kernel and isinstance(expression, s.Place) and expression.root in launches[0].arguments
        ):
            return expression
        given, memory = launches[0].arguments[expression.root], scope.types[expression.root]
        if any(own.arguments[expression.root] != given or own.in_place or own.line_sizes for own in launches):
            return expression
        if isinstance(given, Contents):
            index = expression.path[0].index
            is_plain = isinstance(expression.type, Scalar) and memory == Buffer(expression.type, False)
            if not (
                is_plain
                and given.scalars
                and isinstance(index, s.Literal)
                and 0 <= index.value < given.length
            ):
                return expression
            given = given.scalars[int(index.value)]
        assert isinstance(expression.type, Scalar)
        return expression if is_minus_zero(given) else s.Literal(expression.type, given)


def _some(case: Case, choices: Choices, kinds: tuple[type, ...]) -> tuple[Editor, list[Tagged]]:
    case = unshared(case)
    nodes = [Tagged(node, set()) for node in walk(case) if isinstance(node, kinds) and choices.chance(0.5)]
    return Editor(case, Site("")), nodes


def _with_other_constructs(case: Case, choices: Choices, absent: Features) -> Case:
    return by_other_constructs(*_some(case, choices, (s.For, s.While, s.Switch, s.ShortCircuit)))


def _with_literals_in_buffers(case: Case, choices: Choices, absent: Features) -> Case:
    editor, nodes = _some(case, choices, (s.Literal,))
    fields = {id(node.index) for node in walk(editor.case) if isinstance(node, s.Field)}
    free = [found for found in nodes if id(found.node) not in fields]
    scalars = {choices.pick(free).node.type for _ in range(2) if free}  # type: ignore[attr-defined]
    return as_arguments(editor, [found for found in free if found.node.type in scalars])  # type: ignore[attr-defined]


def _rebuilt_by(kind: type[_Rewriter]) -> Callable[[Case, Choices, Features], Case]:
    return lambda case, choices, absent: kind(case, choices, absent).rebuilt()


WAYS: dict[str, Callable[[Case, Choices, Features], Case]] = {
    "dead-code": _rebuilt_by(_WithDeadCode),
    "outlining": _rebuilt_by(_Outlined),
    "inlining": _rebuilt_by(_Inlined),
    "unrolling": _rebuilt_by(_Unrolled),
    "other-constructs": _with_other_constructs,
    "literals-into-buffers": _with_literals_in_buffers,
    "inputs-into-literals": _rebuilt_by(_WithInputsAsLiterals),
}


def variant_of(case: Case, choices: Choices, absent: Features) -> Case:
    """It may not be well formed."""
    for way in choices.shuffled(WAYS.values())[:3]:
        case = way(case, choices, absent)
    return with_indices_in_range(replace(case, helpers=used_helpers(case.kernel, case.helpers)), absent)
