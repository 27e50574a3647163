"""A valid case and what each compiler makes of it."""

from harness.audit import Audit
from harness.build import Build
from harness.builtin import Compilation
from harness.direct.build import DirectBuild
from harness.plugins.build import PluginBuild
from harness.plugins.client import PluginClient
from harness.subjects import Subject
from harness.targets import BUILTIN
from kernel_compiler.stack import Stack
from kernel_language.problem import Problem
from oracles.invalid import InvalidCase


class Trial:
    """The stack is that of the built-in compiler."""

    def __init__(self, subject: Subject, stack: Stack) -> None:
        self.subject = subject
        self.case = subject.case
        self.compilation = Compilation(subject.case, stack, subject.plane_size)
        self._audits: dict[int, Audit] = {}
        self._direct: dict[int, DirectBuild] = {}
        self._plugged: dict[tuple[str, int], PluginBuild] = {}

    def on(self, plane_size: int) -> Audit:
        """Raises InvalidCase if the case has no meaning with planes of this size."""
        size = plane_size if self.subject.minds_plane_size else self.subject.plane_size
        if size not in self._audits:
            if isinstance(expectation := self.subject.on(size), InvalidCase):
                raise expectation
            compilation = self.compilation
            if isinstance(self.case, Problem) and size != compilation.plane_size:
                compilation = Compilation(self.case, compilation.stack, size)
            self._audits[size] = Audit(compilation, expectation, size)
        return self._audits[size]

    def build(self, compiler: str, plane_size: int) -> Build:
        """Raises InvalidCase likewise."""
        audit = self.on(plane_size)
        if compiler == BUILTIN:
            return audit
        if audit.plane_size not in self._direct:
            is_sound = self.compilation.stack == Stack()
            sound = audit if is_sound else Trial(self.subject, Stack()).on(plane_size)
            self._direct[audit.plane_size] = DirectBuild(sound)
        return self._direct[audit.plane_size]

    def through(self, client: PluginClient, plane_size: int) -> PluginBuild:
        """Raises InvalidCase likewise."""
        audit = self.on(plane_size)
        if (key := (client.plugin.name, audit.plane_size)) not in self._plugged:
            self._plugged[key] = PluginBuild(client, self.subject, audit.expectation, audit.plane_size)
        return self._plugged[key]
