"""What a compiler gives its targets. The shipped compilers and a user's plug-in implement the same."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.language.case import Case
from cubesmith.language.errors import UsageError
from cubesmith.language.features import NOT_IN_LANGUAGE, Features
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.problem import AnyCase
from cubesmith.oracles.arithmetic.accuracy import PORTABLE, Accuracy
from cubesmith.oracles.expectation import Expectation
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Artifact, CompiledOnly, Failure, Unsupported
from cubesmith.runtimes.core.client import PATIENT, Haste
from cubesmith.runtimes.core.defaults import WARP_SIZE
from cubesmith.runtimes.core.installation import Installation
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest


@dataclass(frozen=True, slots=True)
class Executed:
    """For each launch that ran, by its position, the packed elements of each output."""

    outputs: dict[int, dict[str, bytes]]
    anomaly: Failure | Unsupported | None = None  # the verdict if all of these outputs are right


Outcome = Executed | CompiledOnly | Failure | Unsupported


@dataclass(frozen=True, slots=True)
class Host:
    """A worker that takes a compiler's artifacts in batches, as one of our runtimes does."""

    installation: Installation
    script: Callable[[ScriptRequest], Script]


@dataclass(frozen=True, slots=True)
class OwnRuntime:
    """A way in which a compiler runs its own code, or only compiles it."""

    executes: bool
    plane_size: int = WARP_SIZE
    versions: dict[str, str] = field(default_factory=dict)
    unavailable: str = ""  # why it does not work on this machine
    lacks: Features = frozenset()  # of the features that its compiler has
    is_usual: bool = True  # or else it is so slow that it is used only when it is named
    slowness: int = 1  # before it is said to hang, it gets so many times the time limit


class Build:
    """One case through one compiler. Anything here may raise NotBuilt, or TooLarge for a derived kernel."""

    def __init__(self, expectation: Expectation, plane_size: int) -> None:
        self.expectation = expectation  # by the portable float rules, since targets share a build
        self.plane_size = plane_size

    def artifact(self, language: str) -> Artifact:
        """For a language, or for one of its hosts. A compiler that has either must have this."""
        raise UsageError("the compiler prints no source")

    def input_shaders(self) -> Artifact | None:
        """For a compiler that reads WGSL: what it was given."""
        return None

    def listing(self, stage: str) -> str:
        """All the kernels in one text, for a reader. A language is a stage."""
        artifact = self.artifact(stage)
        return listed({d.launch: artifact.modules[d.module].source for d in artifact.dispatches}, [])

    def run(self, runtime: str, haste: Haste = PATIENT) -> Outcome:
        """On a runtime of its own. A compiler that declares any must have this."""
        raise UsageError("the compiler runs nothing itself")

    def attachments(self, name: str) -> dict[str, str]:
        """Files for a bug report, by name. It is asked with a language or one of its own runtimes."""
        return {}

    def derived_kernels(self) -> Iterator[tuple[Case, Collection[str]]]:
        """The plain kernels that it turned the case into, each with the stages that did so."""
        return iter(())

    @property
    def inner_stages(self) -> tuple[str, ...]:
        """Those before the source that are worth keeping with a finding."""
        return ()

    @property
    def verdict(self) -> Failure | Unsupported | None:
        """What can be said with no toolchain."""
        return None

    @property
    def wrong_stage(self) -> str | None:
        """The first stage before the emitter that changed the meaning, if the oracle can see one."""
        return None

    @property
    def never_ends(self) -> bool:
        """Whether the compiler is known to have made an endless loop."""
        return False


class Compiler(ABC):
    """Plain data that can be sent to another process. Equal compilers make the same of every case."""

    name: str  # as in a target
    languages: tuple[str, ...] = ("cuda", "wgsl")  # what it prints for our runtimes
    own_runtimes: Mapping[str, OwnRuntime] = {}
    hosts: Mapping[str, Host] = {}  # for those of its own runtimes that take `Build.artifact`
    unfit_runtimes: ClassVar[Mapping[str, str]] = {}  # those of ours that cannot take what it prints, and why
    versions: Mapping[str, str] = {}  # of somebody else's compiler; ours have the version of cubesmith
    absent: Features = frozenset()
    counters: Mapping[str, int] = {}  # how many branches each of its files has, if it counts them
    option: str = ""  # the value of `--plugin` that finds it again, if it needs one
    shows_its_stages = False  # whatever it gets wrong before the emitter shows in `Build.wrong_stage`
    keeps_source_form = True  # the way in which a case is written, constants included, reaches the toolchain

    @abstractmethod
    def new_build(
        self, trial: Trial, expectation: Expectation, plane_size: int, workers: Workers
    ) -> Build: ...

    def build(self, trial: Trial, plane_size: int, workers: Workers) -> Build:
        """Raises InvalidCase if the case has no meaning with planes of this size."""
        size = plane_size if trial.valid.depends_on_plane_size else trial.valid.plane_size
        if isinstance(expectation := trial.valid.on(size), InvalidCase):
            raise expectation
        return trial.once((self, size), lambda: self.new_build(trial, expectation, size, workers))

    def without_spellings(self, spellings: frozenset[str]) -> "Compiler":
        """For a runtime that cannot read what they print."""
        return self

    def connect(self, workers: Workers) -> None:  # noqa: B027 (most compilers run in the caller's process)
        """Adds the client of its own process, if it has one."""

    def prepare(self, runtime: str, builds: Sequence[Build], workers: Workers) -> None:  # noqa: B027
        """Does for many builds at once what is dear to do for each, before they run on its own runtime."""

    def accuracy(self, name: str, case: AnyCase) -> Accuracy:
        """The float rules that it keeps to in a language, or on a runtime of its own."""
        return PORTABLE

    def lacks_in(self, language: str) -> Features:
        """What only one of its back ends lacks."""
        return NOT_IN_LANGUAGE.get(language, frozenset())

    def lacks(self, valid: ValidCase, plane_size: int) -> Unsupported | None:
        feature = valid.missing_feature(self.absent, plane_size) if self.absent else ""
        return Unsupported(f"{self.name} lacks the feature {feature}") if feature else None

    @property
    def is_sabotaged(self) -> bool:
        """Whether a seeded fault is active in it."""
        return False

    @property
    def default_stage(self) -> str:
        """What `cubesmith emit` prints."""
        return max(self.languages, default="")

    def emitter_of(self, languages: Collection[str]) -> str:
        """The stage to blame for wrong source in all of these."""
        return self.name

    def cause_of(self, failure: Failure) -> str:
        """The words that tell one of its own failures from another, without those that quote the case."""
        first_line = failure.message.splitlines()[0]
        return first_line if failure.kind == "crash" else first_line.partition(":")[0]

    def without_each_pass(self) -> dict[str, "Compiler"]:
        """By the name of each optional pass, this compiler with that one switched off."""
        return {}


def listed(sources: dict[int, str], remarks: list[str], mark: str = "//") -> str:
    """One text of each launch's source, by its position. Of several, each says which launches use it."""
    users: dict[str, list[str]] = {}
    for position, text in sources.items():
        users.setdefault(text, []).append(str(position + 1))
    if len(users) == 1 and not remarks:
        return next(iter(users))
    parts = [f"{mark} {remark}\n" for remark in remarks]
    return "\n".join(
        [*parts, *(f"{mark} launch {', '.join(numbers)}\n{text}" for text, numbers in users.items())]
    )
