"""A plug-in as a compiler. Nothing is known of its stages."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from cubesmith.compilers.core.branches import branches_in
from cubesmith.compilers.core.compiler import Build, Compiler, Executed, Host, Outcome, OwnRuntime
from cubesmith.compilers.core.errors import SILENT_DEATH, NotBuilt
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.plugins.answers import Spaced, artifact_in, outputs_in
from cubesmith.compilers.plugins.client import PluginClient, reading_answers
from cubesmith.compilers.plugins.requests import Json, case_json
from cubesmith.compilers.plugins.source import ProtocolError, Source
from cubesmith.compilers.printing.placement import unpadded_bytes
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.case import Case, buffers_of
from cubesmith.language.errors import UsageError
from cubesmith.language.features import Features
from cubesmith.language.problem import AnyCase
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.arithmetic.accuracy import ACCURACIES, PORTABLE, Accuracy
from cubesmith.oracles.expectation import Expectation
from cubesmith.oracles.interpreter.outputs import Outputs, Refusal
from cubesmith.runtimes.core.artifact import FEATURES, Artifact, CompiledOnly, Failure, Unsupported
from cubesmith.runtimes.core.client import PATIENT, Haste

_KINDS = {"rejected": "rejected", "crashed": "crash"}
_GIVING_UP = (SILENT_DEATH, "the device is lost")

Read = TypeVar("Read")


@dataclass(frozen=True, kw_only=True)
class Plugin(Compiler):
    name: str
    source: Source
    versions: Mapping[str, str] = field()
    languages: tuple[str, ...]
    own_runtimes: Mapping[str, OwnRuntime] = field()
    absent: Features
    option: str
    counters: Mapping[str, int] = field(default_factory=dict, compare=False)
    # A driver of ours may also print for a runtime that is listed as its own, and that a host runs if it can.
    printed_for: tuple[str, ...] = ()
    hosts: Mapping[str, Host] = field(default_factory=dict)
    float_rules: Mapping[str, str] = field(default_factory=dict)  # by language or runtime of its own
    # For a runtime of its own, another that checks the code which it hands to the device's driver.
    lacks_by_language: Mapping[str, Features] = field(default_factory=dict)
    validators: Mapping[str, str] = field(default_factory=dict)
    harmless: tuple[str, ...] = ()  # words of a validator's complaints that explain no driver's death

    def run_by_itself(self, name: str) -> OwnRuntime | None:
        return None if name in self.printed_for else self.own_runtimes.get(name)

    def client(self, workers: Workers) -> PluginClient:
        return workers.client(self.name, partial(PluginClient, self.name, self.source))

    def connect(self, workers: Workers) -> None:
        self.client(workers)

    def lacks_in(self, language: str) -> Features:
        return super().lacks_in(language).union(self.lacks_by_language.get(language, ()))

    def new_build(self, trial: Trial, expectation: Expectation, plane_size: int, workers: Workers) -> Build:
        return PluginBuild(self, workers, trial, expectation, plane_size)

    def accuracy(self, name: str, case: AnyCase) -> Accuracy:
        return ACCURACIES[self.float_rules.get(name, PORTABLE.name)]

    def cause_of(self, failure: Failure) -> str:
        """Its own messages count whole. Only ours on a misjudged launch go on to quote the case."""
        first_line = failure.message.splitlines()[0]
        return super().cause_of(failure) if ": launch " in first_line else first_line


class PluginBuild(Build):
    """The plug-in is never shown a case that is outside its features."""

    def __init__(
        self, plugin: Plugin, workers: Workers, trial: Trial, expectation: Expectation, plane_size: int
    ) -> None:
        super().__init__(expectation, plane_size)
        self._plugin = plugin
        self._workers = workers
        self._valid, self._note = trial.valid, partial(workers.note, trial.reached)
        self._artifacts: dict[str, Artifact | Failure | Unsupported] = {}
        self.flaky_crashes: dict[str, Failure] = {}  # by the language or runtime that was asked for

    @cached_property
    def verdict(self) -> Unsupported | None:
        return self._plugin.lacks(self._valid, self.plane_size)

    @cached_property
    def _case(self) -> Json:
        return case_json(self._valid.case, self.plane_size)

    def artifact(self, language: str) -> Artifact:
        if language not in (languages := (*self._plugin.languages, *self._plugin.printed_for)):
            lack = f"has no {language} stage; it prints {' and '.join(languages)}"
            raise UsageError(f"{self._plugin.name} {lack if languages else 'prints no source'}")
        if language not in self._artifacts:
            self._artifacts[language] = self._outcome(language, self._artifact_in)
        if isinstance(outcome := self._artifacts[language], Artifact):
            return outcome
        raise NotBuilt(outcome)

    @cached_property
    def _spaced(self) -> Spaced:
        if not isinstance(case := self._valid.case, Case):
            return {}
        outputs = buffers_of(case.kernel.parameters, writable=True).items()
        return {
            at: {
                name + suffix: spacing
                for name, buffer in outputs
                if is_aggregate(buffer)
                for suffix, spacing in unpadded_bytes(buffer.element, launch.contents(name))[1].items()
            }
            for at, launch in enumerate(case.launches)
        }

    def _artifact_in(self, answer: Json, accepted: dict[int, Outputs]) -> Artifact | Failure:
        self._workers.stopwatch.move(answer.get("toolchain_seconds", 0.0), "compile", "toolchain")
        needs = self._valid.features.intersection(FEATURES).union(answer.get("needs", ()))
        made = artifact_in(answer, accepted, needs, self._spaced)
        return Failure("wrong-result", made, self._plugin.name) if isinstance(made, str) else made

    def run(self, runtime: str, haste: Haste = PATIENT) -> Outcome:
        """It is asked anew each time, since a result may not repeat."""

        def read(answer: Json, accepted: dict[int, Outputs]) -> Outcome:
            return (
                Executed(outputs_in(answer, accepted, self._spaced))
                if answer["status"] == "ran"
                else CompiledOnly()
            )

        outcome, validator = self._outcome(runtime, read, haste), self._plugin.validators.get(runtime)
        if not (validator and isinstance(outcome, Failure) and outcome.message.startswith(_GIVING_UP)):
            return outcome
        # A device's driver does not say why it gives up, and invalid code is the usual cause.
        why = self.run(validator, haste)
        if not (isinstance(why, Failure) and why.kind == "rejected"):
            return outcome
        if any(words in why.message for words in self._plugin.harmless):
            return outcome
        return replace(outcome, message=f"{why.message}\n{outcome.message}")

    def attachments(self, name: str) -> dict[str, str]:
        answer = self.ask(name, attachments=True)
        files: dict[str, str] = answer.get("attachments", {}) if isinstance(answer, dict) else {}
        if name in self._plugin.printed_for:  # whose script has the source only as C++
            with suppress(NotBuilt):
                return files | {f"kernel.{name}": self.listing(name)}
        return files

    def ask(self, name: str, **fields: Any) -> Json | Failure | Unsupported:
        """For a language, or for one of its own runtimes."""
        runtime = self._plugin.run_by_itself(name)
        kind, key = ("run", "runtime") if runtime else ("compile", "language")
        if self.verdict:
            return self.verdict
        request: Json = {key: name, "attachments": False, "case": self._case, **fields}
        client = self._plugin.client(self._workers)
        answer = client.ask(kind, slowness=runtime.slowness if runtime else 1, **request)
        if isinstance(answer, dict) and self._plugin.counters:
            with reading_answers(self._plugin.name):
                for file in answer.get("reached", {}).keys() - self._plugin.counters.keys():
                    raise ValueError(f"it has reached {file!r}, which is no file of its `counters`")
            self._note(branches_in(self._plugin.name, answer.get("reached", {})))
        if client.flaky_crash:
            self.flaky_crashes[name] = client.flaky_crash
        return answer

    def _outcome(
        self, name: str, read: Callable[[Json, dict[int, Outputs]], Read], haste: Haste = PATIENT
    ) -> Read | Failure | Unsupported:
        """`read` gets an answer that has no complaint, and the outputs of the launches that must be run."""
        try:
            if not isinstance(answer := self.ask(name, haste=haste), dict):
                return answer
            launches = enumerate(self.expectation.launches)
            accepted = {at: outputs for at, outputs in launches if not isinstance(outputs, Refusal)}
            with reading_answers(self._plugin.name):
                return self._complaint(answer, name) or read(answer, accepted)
        except ProtocolError as error:
            error.case_text = write_case(self._valid.case)
            raise

    def _complaint(self, answer: Json, asked: str) -> Failure | Unsupported | None:
        name, expected, status = self._plugin.name, self.expectation.launches, answer["status"]
        if status == "unsupported":
            reason, _, detail = answer["message"].partition(":")
            return Unsupported(f"{name} says: {reason}", detail.strip())
        if status in _KINDS:
            return Failure(_KINDS[status], answer["message"].strip() or "no message", name)
        runtime = self._plugin.run_by_itself(asked)
        if status != (wanted := "ran" if runtime and runtime.executes else "compiled"):
            raise ValueError(f"it answered `{status}` for {asked}, where its description promises `{wanted}`")
        launches = answer.get("launches", [{}] * len(expected))
        if len(launches) != len(expected):
            raise ValueError(f"it answered {len(expected)} launches with {len(launches)}")
        for number, (launch, outputs) in enumerate(zip(launches, expected, strict=True), start=1):
            if isinstance(outputs, Refusal) and "refused" not in launch:
                message = f"a launch that must be refused is accepted: launch {number}: {outputs.reason}"
                return Failure("accepted-invalid", message, name)
            if "refused" in launch and not isinstance(outputs, Refusal):
                message = f"a valid launch is refused: launch {number}: {launch['refused']}"
                return Failure("rejected", message, name)
        return None
