"""What the walk passes around: printed expressions, and paths into variables and buffers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import final

from cubesmith.language.aggregates import is_atomic_cell
from cubesmith.language.case import Contents
from cubesmith.language.records import record
from cubesmith.language.types import Buffer, Struct, Type, element_of, parts_of
from cubesmith.oracles.arithmetic.values import Values
from cubesmith.runtimes.core.artifact import Spacing

UNARY, LOWEST = "unary", "lowest"  # precedences that no binary symbol stands for
VALUE, FUNCTION, PRIVATE, STORAGE, WORKGROUP = "", "function", "private", "storage", "workgroup"
UNIFORM = "uniform"


@final
@record
class Code:
    """The text of an expression, with what its user must know about it."""

    text: str
    type: Type
    operator: str = ""  # the outermost one: a binary symbol, UNARY or LOWEST
    is_stable: bool = False  # it is short, and no statement can change its value
    has_effects: bool = False
    parts: tuple["Code", ...] = ()  # the two sides of an operator, or the halves of a long line
    # The rest describes an expression that the language evaluates before the kernel runs.
    value: Values | None = field(default=None, compare=False)
    is_override: bool = False  # known only when the pipeline is made
    is_local: bool = False  # it names a constant that is declared in a function
    is_abstract: bool = False  # it takes its type from where it is used
    looks_whole: bool = False  # an abstract float that is written as an integer

    @property
    def is_constant(self) -> bool:
        return self.value is not None and not self.is_override

    @property
    def primary(self) -> str:
        """The text as a primary expression, which may stand before `.` or `[`."""
        return f"({self.text})" if self.operator else self.text


def derived(
    text: str, type_: Type, operands: list[Code], operator: str = "", value: Values | None = None
) -> Code:
    has_effects = is_override = is_local = False
    for operand in operands:
        has_effects |= operand.has_effects
        is_override |= operand.is_override
        is_local |= operand.is_local
    is_override &= value is not None
    return Code(
        text,
        type_,
        operator,
        has_effects=has_effects,
        value=value,
        is_override=is_override,
        is_local=is_local,
    )


@dataclass(frozen=True, slots=True, eq=False)
class Memory:
    """A buffer or a shared array as the printed kernel holds it."""

    type: Buffer  # its element is as stored, so a bool in a buffer is a u32
    contents: Contents
    declared: str  # the type of the whole, in the printed language
    array_member: str = ""  # where the array is inside a struct
    element_member: str = ""  # where each value is inside a struct
    knows_length: bool = False  # whether the row `length` gives the right answer
    spacings: Mapping[str, Spacing] = field(default_factory=dict)  # of each leaf, unless it is packed
    space: str = STORAGE
    read_as: Contents | None = None  # the output in whose layout `read` sees it


@record
class Step:
    container: Type
    index: Code
    needs_guard: bool = False  # out of bounds, a read gives zero and a write is dropped

    @property
    def is_field(self) -> bool:
        return isinstance(self.container, Struct)

    @property
    def type(self) -> Type:
        """What the step gives."""
        if isinstance(self.container, Struct) and self.index.value is not None:
            return parts_of(self.container)[int(self.index.value[0])]
        return element_of(self.container)


@record
class Access:
    """What a name or a place stands for."""

    root: Code
    space: str = VALUE
    memory: Memory | None = None
    steps: tuple[Step, ...] = ()

    @property
    def type(self) -> Type:
        return self.steps[-1].type if self.steps else self.root.type

    @property
    def is_atomic(self) -> bool:
        return bool(
            self.memory
            and self.steps
            and is_atomic_cell(self.memory.type, self.steps[-1].container, self.type)
        )

    @property
    def is_converted(self) -> bool:
        """Whether memory holds it as another type."""
        return bool(self.memory and self.memory.type.element != element_of(self.root.type))

    @property
    def needs_guard(self) -> bool:
        return any(step.needs_guard for step in self.steps)

    @property
    def has_effects(self) -> bool:
        return self.root.has_effects or any(step.index.has_effects for step in self.steps)

    @property
    def cannot_race(self) -> bool:
        return self.space in (VALUE, FUNCTION, PRIVATE) or bool(self.memory and not self.memory.type.writable)

    def then(self, *steps: Step) -> "Access":
        return Access(self.root, self.space, self.memory, (*self.steps, *steps))
