"""naga as a compiler. It gets the WGSL that `direct` prints, and each target is a route through it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from struct import iter_unpack
from typing import Any, ClassVar

from packaging.version import Version

from cubesmith.compilers.builtin.emitters.printer import ENTRY_POINT
from cubesmith.compilers.core.compiler import Build, Compiler, Executed, Host, Outcome, OwnRuntime, listed
from cubesmith.compilers.core.errors import SILENT_DEATH, NotBuilt
from cubesmith.compilers.core.metal import metal_runtime
from cubesmith.compilers.core.names import SUFFIXES
from cubesmith.compilers.core.printing_target import outputs_of
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.direct.compiler import Direct
from cubesmith.compilers.naga.translation import Counted, Request, Translated, Translator
from cubesmith.compilers.naga.validators import NAGA
from cubesmith.compilers.naga.vulkan import VulkanRuntime
from cubesmith.compilers.rust.building import Built, Checkout, RustDriver, crate_version
from cubesmith.compilers.rust.cargo import manifest_in
from cubesmith.compilers.slang.compiler import PACKAGE as SLANG
from cubesmith.language.case import Case
from cubesmith.language.encoding import to_bytes
from cubesmith.language.errors import UsageError
from cubesmith.language.features import NOT_IN_LANGUAGE, WIDE, Features
from cubesmith.language.types import U32
from cubesmith.oracles.expectation import Expectation
from cubesmith.runtimes.core.artifact import (
    Artifact,
    Binding,
    CompiledOnly,
    Dispatch,
    Failure,
    Ran,
    Unsupported,
)
from cubesmith.runtimes.core.client import PATIENT, Haste, RuntimeClient
from cubesmith.runtimes.core.installation import Installation, Unavailable, probed
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.runtimes.webgpu.shader_tools import TOOLS, found_tools
from cubesmith.runtimes.webgpu.wgpu import vulkan_environment

_QUOTED = re.compile(r"(?<!\w)'[^']*'|`[^`]*`|%\w+")


@dataclass(frozen=True, slots=True)
class Route:
    languages: tuple[str, ...]  # those that naga writes, each from the one before
    executes: bool = True
    lacks: tuple[str, ...] = ()  # what a writer or a reader does not claim to have


ROUTES = {
    "spirv": Route(("spirv",)),
    "wgsl-out": Route(("wgsl", "spirv")),
    "spirv-in": Route(("spirv", "wgsl", "spirv")),
    "glsl": Route(("glsl",), lacks=("f16", "i16", "u16", "i64", "u64")),
    "hlsl": Route(("hlsl",), executes=False),
    "msl": Route(("msl",), lacks=("f64",)),
}
_FOR_OUR_RUNTIMES = Route(("wgsl",))
_F64_DIRECTIVE_SINCE = 31


@dataclass(frozen=True, kw_only=True, eq=False)
class Naga(Compiler):
    translator: Installation
    vulkan: Installation | None
    versions: Mapping[str, str] = field()
    own_runtimes: Mapping[str, OwnRuntime] = field()
    hosts: Mapping[str, Host] = field()
    unreadable_spellings: frozenset[str]
    counters: Mapping[str, int] = field()
    option: str = ""

    name = NAGA
    languages = ("wgsl",)
    absent = WIDE | NOT_IN_LANGUAGE["wgsl"]  # which `direct` cannot print
    unfit_runtimes: ClassVar = {"wgpu": "wgpu has another naga inside; naga:wgsl-out runs the same WGSL"}

    def lacks_in(self, language: str) -> Features:
        return frozenset(["f64", "i16", "u16", "i64", "u64"])  # Tint has none of them

    def clients(self, workers: Workers) -> list[RuntimeClient]:
        parts = {NAGA: self.translator, f"{NAGA} on Vulkan": self.vulkan}
        return [workers.client(name, partial(RuntimeClient, part)) for name, part in parts.items() if part]

    def connect(self, workers: Workers) -> None:
        self.clients(workers)

    def new_build(self, trial: Trial, expectation: Expectation, plane_size: int, workers: Workers) -> Build:
        printed = Direct(self.unreadable_spellings).build(trial, plane_size, workers)
        return _NagaBuild(printed, self, workers, trial)

    def cause_of(self, failure: Failure) -> str:
        """Many of its panics have the same few words, so the file tells them apart."""
        first, place = (
            failure.message.splitlines()[0],
            re.search(r"panicked at (?:.*/)?(.*)", failure.message),
        )
        return (f"{place[1]}: " if place else "") + _QUOTED.sub("NAME", first)


class _NagaBuild(Build):
    def __init__(self, printed: Build, naga: Naga, workers: Workers, trial: Trial) -> None:
        super().__init__(printed.expectation, printed.plane_size)
        self._printed, self._clients, self._stopwatch = printed, naga.clients(workers), workers.stopwatch
        self._note = partial(workers.note, trial.reached)
        self._has_f64_directive = Version(naga.versions[NAGA]).major >= _F64_DIRECTIVE_SINCE

    @property
    def verdict(self) -> Failure | Unsupported | None:
        return self._printed.verdict

    @property
    def wrong_stage(self) -> str | None:
        return self._printed.wrong_stage

    def derived_kernels(self) -> Iterator[tuple[Case, Collection[str]]]:
        return self._printed.derived_kernels()

    @cached_property
    def _source(self) -> Artifact:
        artifact = self._printed.artifact("wgsl")
        directive = "enable wgpu_f64;\n" * ("f64" in artifact.needs and self._has_f64_directive)
        return replace(
            artifact, modules=tuple(replace(own, source=directive + own.source) for own in artifact.modules)
        )

    def input_shaders(self) -> Artifact:
        return self._source

    def _ask(self, name: str, *, wants_texts: bool = False, haste: Haste = PATIENT) -> Any:
        route, artifact = ROUTES.get(name, _FOR_OUR_RUNTIMES), self._source
        for lack in sorted(artifact.needs.intersection(route.lacks)):
            raise NotBuilt(Unsupported(f"it lacks {lack}"))
        request: Any = Request(artifact, route.languages, wants_texts)
        answer: Any = self._clients[0].run([request], haste=haste)[0]
        if isinstance(answer, Counted):
            self._note(answer.reached)
            answer = answer.answer
        if artifact.violation and not wants_texts:
            # Only naga's own refusal counts. A validator's comes after naga has let the shader through.
            is_refused = isinstance(answer, Failure) and (answer.kind != "rejected" or answer.stage == NAGA)
            answer = artifact.judged_as_invalid(answer if is_refused else CompiledOnly())
            if isinstance(answer, CompiledOnly):
                raise NotBuilt(answer)
        if isinstance(answer, Failure):
            message = answer.message.replace("while building: the worker process", SILENT_DEATH)
            raise NotBuilt(replace(answer, stage=NAGA, message=message))
        if isinstance(answer, Unsupported):
            raise NotBuilt(answer)
        return answer

    def artifact(self, language: str) -> Artifact:
        self._printed.artifact("wgsl")
        with self._stopwatch.timing("toolchain"):
            translated: Translated = self._ask(language)
        return _with_sizes(translated.artifact) if language == "msl" else translated.artifact

    def run(self, runtime: str, haste: Haste = PATIENT) -> Outcome:
        with self._stopwatch.timing("compile"):
            self._printed.artifact("wgsl")
        translated: Translated = self._ask(runtime, haste=haste)
        artifact = translated.artifact
        if not ROUTES[runtime].executes:
            return CompiledOnly()
        if not artifact.dispatches:
            return Executed({})
        (result,) = self._clients[1].run([artifact], haste=haste)
        if not isinstance(result, Ran):
            return result
        executed = outputs_of(result, self, artifact)
        return replace(executed, anomaly=executed.anomaly or translated.flaw)

    def listing(self, stage: str) -> str:
        """What naga writes in that language."""
        if stage not in (stages := ("wgsl", "spirv", "glsl", "hlsl", "msl")):
            raise UsageError(f"naga has no {stage} stage; it writes {', '.join(stages)}")
        texts: dict[str, str] = self._ask(stage, wants_texts=True)
        if stage not in texts:
            self._ask(stage)  # to say why
        return texts.get(stage, "")

    def attachments(self, name: str) -> dict[str, str]:
        header = "\n".join(_header(self._source, ROUTES.get(name, _FOR_OUR_RUNTIMES)))
        sources = {own.launch: self._source.modules[own.module].source for own in self._source.dispatches}
        files = {"shader.wgsl": header + listed(sources, [])}
        try:
            texts = self._ask(name, wants_texts=True)
        except NotBuilt:
            return files
        return files | {f"output.{SUFFIXES[language]}": text for language, text in texts.items()}


def _with_sizes(artifact: Artifact) -> Artifact:
    """Metal knows no buffer's size, so they are in a further buffer. The driver's last line says which."""

    def bound(dispatch: Dispatch) -> Dispatch:
        numbers = artifact.modules[dispatch.module].source.rpartition(":")[2].split()
        sizes = [len(dispatch.bindings[int(number)].data) for number in numbers]
        return replace(dispatch, bindings=(*dispatch.bindings, Binding(to_bytes(U32, sizes or [0]), False)))

    return replace(artifact, dispatches=tuple(map(bound, artifact.dispatches)))


def _header(artifact: Artifact, route: Route) -> Iterator[str]:
    """The commands of naga-cli, and each launch."""
    files = ["shader.wgsl"]
    for language in route.languages:
        suffix = "spv" if language == "spirv" else SUFFIXES[language]
        files.append(f"{'again' if f'output.{suffix}' in files else 'output'}.{suffix}")
    for at, language in enumerate(route.languages):
        options = {"glsl": " --profile core450", "hlsl": " --shader-model 66", "msl": " --metal-version 3.1"}
        yield f"// naga {files[at]} {files[at + 1]} --entry-point {ENTRY_POINT}{options.get(language, '')}"
    for dispatch in artifact.dispatches:
        yield f"// launch {dispatch.launch + 1}: {dispatch.cube_count} workgroups"
        yield from (
            f"//   --override {key}={value}" for key, value in artifact.modules[dispatch.module].constants
        )
        for at, binding in enumerate(dispatch.bindings):
            words = (f"{word:08x}" for (word,) in iter_unpack("<I", binding.data))
            yield f"//   binding {at}: {' '.join(words)}"
    yield "\n"


def _checkout(folder: Path) -> Checkout:
    """Of wgpu, or the folder of naga in one."""
    crate = folder / "naga" if (folder / "naga").is_dir() else folder
    if manifest_in(crate)["package"]["name"] != NAGA:
        raise ValueError("its package is not naga")
    return Checkout(folder, crate_version(crate.parent, crate.name), {NAGA: {"path": str(crate)}})


DRIVER = RustDriver(
    "naga 31", Path(__file__).with_name("driver"), _checkout, "naga 30.0.2 and 31.0.1", (NAGA,)
)


class NagaDriver:
    name = NAGA
    runtimes = tuple(ROUTES)

    def status(self) -> str:
        return DRIVER.status()

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        """`given` is a checkout, or a driver that was built elsewhere."""
        tools = found_tools(may_fetch, notify)
        if missing := [tool for tool in TOOLS if tool not in tools]:
            raise UsageError(
                f"naga's output cannot be checked: there is no {' or '.join(missing)} on the PATH"
            )
        path = Path(given).expanduser().resolve() if given else None
        built = (
            Built(path, option=f"{NAGA}={path}")
            if path and path.is_file()
            else DRIVER.built(NAGA, path, notify, counting=counting)
        )
        try:
            slang, hlsl = SLANG.environment(None, may_fetch, notify), OwnRuntime(False)
        except UsageError as error:
            slang, hlsl = {}, OwnRuntime(False, unavailable=f"Slang checks the HLSL, but {error}")
        try:
            translator = probed(Translator, str(built.program), tools, **slang)
        except Unavailable as reason:
            raise UsageError(f"the driver for naga does not start: {reason}") from None
        try:
            vulkan = probed(VulkanRuntime, str(built.program), vulkan_environment(may_fetch, notify))
            running = OwnRuntime(True, vulkan.plane_size, dict(vulkan.versions))
        except Unavailable as reason:
            vulkan, running = None, OwnRuntime(True, unavailable=str(reason))
        metal, hosts = metal_runtime("msl", may_fetch, notify)
        own = dict.fromkeys(ROUTES, running) | {"hlsl": hlsl, "msl": metal}
        return Naga(
            translator=translator,
            vulkan=vulkan,
            versions={NAGA: translator.versions[NAGA] + built.version_suffix},
            own_runtimes={name: replace(own[name], lacks=frozenset(ROUTES[name].lacks)) for name in own},
            hosts=hosts,
            unreadable_spellings=translator.unreadable_spellings,
            counters=translator.counters,
            option=built.option,
        )
