"""A valid case and what one stack makes of it."""

from harness.audit import Audit
from harness.builtin import Compilation
from harness.subjects import Subject
from kernel_compiler.stack import Stack
from kernel_language.problem import Problem
from oracles.invalid import InvalidCase


class Trial:
    def __init__(self, subject: Subject, stack: Stack) -> None:
        self.subject = subject
        self.case = subject.case
        self.compilation = Compilation(subject.case, stack, subject.plane_size)
        self._audits: dict[int, Audit] = {}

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
