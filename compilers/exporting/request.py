"""What a form of test is made from, and what it gives."""

import re
from dataclasses import dataclass

from cubesmith.compilers.core.target import Target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.language.errors import UsageError
from cubesmith.oracles.interpreter.outputs import Outputs, Refusal
from cubesmith.runtimes.core.artifact import Failure


@dataclass(frozen=True, slots=True)
class Request:
    title: str
    cause: str
    trial: Trial
    target: Target
    failure: Failure
    workers: Workers
    plugins: tuple[str, ...]  # as a command at the top of the project would name them

    @property
    def name(self) -> str:
        """For a function or a file."""
        name = re.sub(r"[^a-z0-9]+", "_", self.title.lower()).strip("_")
        return name if name[:1].isalpha() else f"case_{name}"

    @property
    def comment(self) -> str:
        """One line that is safe after any comment's mark."""
        return " ".join("".join(c if c.isprintable() else " " for c in self.cause or self.title).split())

    def outputs(self, launch: int) -> Outputs:
        if isinstance(expected := self.target.expectation(self.trial.valid).launches[launch], Refusal):
            raise UsageError("the case has a launch that must be refused, so use --to pytest")
        return expected


@dataclass(frozen=True, slots=True)
class Exported:
    file: str
    text: str
    advice: str  # on where it goes
