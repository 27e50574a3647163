"""The named respellings, and which of them a site gets if it names none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from cubesmith.language.case import Case
from cubesmith.language.operations import ATOMICS, SIGNATURES
from cubesmith.triage.respelling import control, operations, values, variables
from cubesmith.triage.respelling.editor import Editor
from cubesmith.triage.rules.rule import Selector, Site
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.vocabulary import OPERANDS, POSITIONS, SPELLING

# Raises CaseError if it cannot be done.
Respelling = Callable[[Editor, Sequence[Tagged]], Case]


def switch_off(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    named = Selector.parse(editor.site.at).tags
    kept = {name: number for name, number in editor.case.spellings.items() if SPELLING + name not in named}
    return replace(editor.case, spellings=kept)


RESPELLINGS: dict[str, Respelling] = {
    "other-operations": operations.by_other_operations,
    "in-a-helper": operations.in_a_helper,
    "spare-argument": variables.spare_argument,
    "lane-by-lane": operations.lane_by_lane,
    "hide-operands": operations.hide_operands,
    "hide-result": operations.hide_result,
    "expand": operations.expand,
    "hide-constants": values.hide_constants,
    "hide-reads": values.hide_reads,
    "as-arguments": values.as_arguments,
    "through-buffers": values.through_buffers,
    "other-positions": values.by_other_positions,
    "guard": control.guard,
    "after-the-loop": control.after_the_loop,
    "skip-by-flag": control.skip_by_flag,
    "other-constructs": control.by_other_constructs,
    "rename": variables.rename,
    "keep-alive": variables.keep_alive,
    "constant-indices": variables.constant_indices,
    "as-words": variables.as_words,
    "switch-off": switch_off,
}

# The first row that has one of the selector's tags decides.
_DEFAULTS = {
    "as-arguments": ("literal",),
    "hide-constants": tuple(
        part + tag for part in ("", *(f"{name}:" for name in OPERANDS)) for tag in ("constant", "foldable")
    ),
    "constant-indices": ("run-time-lane", "run-time-element"),
    "other-operations": ("operation", *SIGNATURES, *ATOMICS),
    "expand": ("compound",),
    "through-buffers": ("argument",),
    "hide-reads": ("read", "len"),
    "other-positions": ("position", *POSITIONS),
    "guard": ("store", "break", "continue", "return", "barrier"),
    "other-constructs": ("loop", "for", "while", "if", "switch", "conditional", "short-circuit"),
    "rename": ("shadows",),
    "keep-alive": ("declare",),
    "as-words": ("allocation",),
}


def respelling_of(site: Site) -> Respelling | None:
    if site.respell:
        return RESPELLINGS.get(site.respell) or partial(operations.by_other_operations, text=site.respell)
    tags = Selector.parse(site.at).tags
    if tags >= {"return", "in-loop"}:
        return control.after_the_loop
    if any(tag.startswith(SPELLING) for tag in tags):
        return switch_off
    return next((RESPELLINGS[name] for name, row in _DEFAULTS.items() if not tags.isdisjoint(row)), None)
