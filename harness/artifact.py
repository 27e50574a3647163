"""What a compiler hands to a runtime, and what comes back."""

from dataclasses import dataclass, field

from kernel_language.case import Extent

FEATURES = ("planes", "f16", "i64", "u64", "f64")  # what a target may lack


@dataclass(frozen=True, slots=True)
class Module:
    source: str
    entry_point: str


@dataclass(frozen=True, slots=True)
class Binding:
    data: bytes  # never empty
    writable: bool


@dataclass(frozen=True, slots=True)
class Dispatch:
    """One launch. Bindings are CUDA's pointer parameters, or the storage buffers of WGSL's group 0."""

    module: int
    cube_dim: Extent
    cube_count: Extent
    bindings: tuple[Binding, ...]
    outputs: dict[str, int] = field(default_factory=dict)  # which binding holds each output of the case
    launch: int = 0  # its position among the case's launches, of which a compiler may refuse some
    plane_report: int | None = None  # the binding in which the kernel leaves its plane size, as a u32


@dataclass(frozen=True, slots=True)
class Artifact:
    modules: tuple[Module, ...]
    dispatches: tuple[Dispatch, ...]
    needs: frozenset[str] = frozenset()  # of FEATURES


@dataclass(frozen=True, slots=True)
class Ran:
    """For each dispatch, the bytes of each writable binding, by its number."""

    buffers: tuple[dict[int, bytes], ...]


@dataclass(frozen=True, slots=True)
class CompiledOnly:
    pass


@dataclass(frozen=True, slots=True)
class Unsupported:
    reason: str  # few enough different ones that a summary can count each
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


@dataclass(frozen=True, slots=True)
class Failure:
    kind: str  # wrong-result, rejected, accepted-invalid, race, crash or timeout
    message: str
    stage: str = ""  # set where the compiler itself stopped
    unit: int | None = None  # one that got a wrong result


Outcome = Ran | CompiledOnly | Unsupported | Failure
