"""What a compiler hands to a runtime, and what comes back."""

from dataclasses import dataclass, field

from kernel_language.case import Extent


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


@dataclass(frozen=True, slots=True)
class Artifact:
    modules: tuple[Module, ...]
    dispatches: tuple[Dispatch, ...]


@dataclass(frozen=True, slots=True)
class Ran:
    """For each dispatch, the bytes of each writable binding, by its number."""

    buffers: tuple[dict[int, bytes], ...]


@dataclass(frozen=True, slots=True)
class CompiledOnly:
    pass


@dataclass(frozen=True, slots=True)
class Unsupported:
    reason: str


@dataclass(frozen=True, slots=True)
class Failure:
    kind: str  # wrong-result, rejected, crash or timeout
    message: str
    stage: str = ""  # set where the compiler itself stopped
    unit: int | None = None  # one that got a wrong result


Outcome = Ran | CompiledOnly | Unsupported | Failure
