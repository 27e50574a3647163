"""Takes a shader along a route through naga, and has a real tool check what each writer prints."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cubesmith.compilers.core.branches import Branch, branches_in
from cubesmith.compilers.core.errors import NotBuilt
from cubesmith.compilers.naga.validators import NAGA, Validators
from cubesmith.compilers.plugins.hosts import ProgramHost
from cubesmith.language.spellings import EXTENSION_SPELLINGS
from cubesmith.runtimes.core.artifact import Artifact, CompiledOnly, Failure, Module, Unsupported
from cubesmith.runtimes.core.defaults import WARP_SIZE
from cubesmith.runtimes.webgpu.base import layout_of
from cubesmith.runtimes.webgpu.naga_probes import PROBES

_PROTOCOL = 1


@dataclass(frozen=True, slots=True)
class Request:
    artifact: Artifact  # in WGSL
    route: tuple[str, ...]  # the languages that naga writes, one from the other
    wants_texts: bool = False


@dataclass(frozen=True, slots=True)
class Translated:
    artifact: Artifact  # any SPIR-V that the route ends in, as base64, or else its last text
    flaw: Failure | None  # one that does not keep it from running


@dataclass(frozen=True, slots=True)
class Counted:
    answer: object
    reached: set[Branch]


class Driver(ProgramHost):
    def __init__(self, command: tuple[str, ...], settings: Mapping[str, str] = {}) -> None:
        super().__init__(command, settings)
        self.reached: set[Branch] = set()

    def request(self, kind: str, **fields: object) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(self.ask({"request": kind, **fields}))
        self.reached |= branches_in(NAGA, answer.pop("reached", {}))
        return answer

    def translated(self, data: bytes, languages: tuple[str, str], **options: object) -> bytes:
        """Raises NotBuilt."""
        fields = dict(zip(("from", "to"), languages, strict=True))
        answer = self.request("translate", data=base64.b64encode(data).decode(), **options, **fields)
        for key, kind in (("error", "rejected"), ("panic", "crash")):
            if key in answer:
                raise NotBuilt(Failure(kind, answer[key], NAGA))
        return base64.b64decode(answer["data"])


class Translator:
    """It has the methods of a runtime, so that the same client deals with a crash or a hang."""

    def __init__(self, program: str, tools: Mapping[str, str]) -> None:
        self._driver, self._validators = Driver((program,)), Validators(tools)
        self._answers: list[Counted] = []
        self._counters: dict[str, int] = {}

    def versions(self) -> dict[str, str]:
        with suppress(ValueError):
            if (answer := self._driver.request("version")).get("protocol") == _PROTOCOL:
                self._counters = answer.get("counters", {})
                return {NAGA: answer[NAGA]}
        raise RuntimeError("it is no driver for this release of cubesmith")

    def counters(self) -> dict[str, int]:
        return self._counters

    def plane_size(self) -> int:
        return WARP_SIZE

    def unreadable_spellings(self) -> frozenset[str]:
        """A checkout may have implemented more of WGSL than the release has."""
        unread = frozenset(
            name for name, need in EXTENSION_SPELLINGS.items() if not self._reads(PROBES[need])
        )
        self._driver.reached.clear()  # no case has reached what the probes did
        return unread

    def _reads(self, probe: Module) -> bool:
        try:
            self._driver.translated(probe.source.encode(), ("wgsl", "wgsl"))
        except NotBuilt:
            return False
        return True

    def build(self, requests: Sequence[Request]) -> None:
        self._answers = list(map(self._answer, requests))

    def run(self, number: int) -> Counted:
        return self._answers[number]

    def _answer(self, request: Request) -> Counted:
        answer = self._texts(request) if request.wants_texts else self._translated(request)
        reached, self._driver.reached = self._driver.reached, set()
        return Counted(answer, reached)

    def _translated(self, request: Request) -> Translated | Failure | Unsupported:
        modules, flaw = [], None
        try:
            for number, module in enumerate(request.artifact.modules):
                for language, data in self._steps(request, number):
                    spirv, its_flaw = self._validators.check(language, data)
                source = base64.b64encode(spirv).decode() if spirv else data.decode()
                modules.append(Module(source, "main" if language == "glsl" else module.entry_point))
                if len(request.route) == 1:  # a round trip would only find the same writer's flaw again
                    flaw = flaw or its_flaw
        except NotBuilt as error:
            assert not isinstance(error.outcome, CompiledOnly)
            return error.outcome
        return Translated(replace(request.artifact, modules=tuple(modules), is_foreign=True), flaw)

    def _steps(self, request: Request, number: int) -> Iterator[tuple[str, bytes]]:
        module, route = request.artifact.modules[number], request.route
        bindings = len(layout_of(request.artifact, number))
        data, before, constants = module.source.encode(), "wgsl", module.constants
        for step, language in enumerate(route):
            try:
                data = self._driver.translated(
                    data, (before, language), constants=constants, plain=len(route) > 1, bindings=bindings
                )
            except NotBuilt as error:
                assert isinstance(error.outcome, Failure)
                whose = f"naga cannot take its own {before}: " * bool(step)
                raise NotBuilt(replace(error.outcome, message=whose + error.outcome.message)) from None
            yield language, data
            before, constants = language, ()

    def _texts(self, request: Request) -> dict[str, str]:
        """For a reader: by language, what naga first writes in it, as far as it gets."""
        texts: dict[str, dict[Module, str]] = {}
        for number, module in enumerate(request.artifact.modules):
            with suppress(NotBuilt):
                for language, data in self._steps(request, number):
                    text = self._validators.disassembled(data) if language == "spirv" else data.decode()
                    texts.setdefault(language, {}).setdefault(module, text)
        return {language: "\n".join(parts.values()) for language, parts in texts.items()}
