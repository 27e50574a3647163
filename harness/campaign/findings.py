"""Groups a campaign's failures and saves the first case of each group."""

import shlex
from dataclasses import dataclass
from typing import Any

from harness.artifact import Failure
from harness.builtin import Compilation
from harness.campaign.job import Judged
from harness.campaign.plan import Plan
from harness.files import write_atomically
from harness.judge import failures
from harness.targets import Target
from kernel_compiler.stack import Stack
from kernel_language.case import Case
from kernel_language.text.writer import write_case
from kernel_language.traversal import statements


@dataclass(slots=True)
class Finding:
    id: str
    target: Target
    failure: Failure
    first_program: int
    case: Case
    count: int = 1

    def record(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.failure.kind,
            "target": str(self.target),
            "count": self.count,
            "first_program": self.first_program,
            "statements": len(statements(self.case)),
            "case": f"findings/{self.id}/case.py",
            "known": None,
            "message": self.failure.message,
        }


class Findings:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.all: list[Finding] = []

    def add(self, judged: Judged) -> None:
        assert judged.failing_case
        for target, failure in failures(judged.verdicts).items():
            finding = Finding(f"{len(self.all) + 1:03}", target, failure, judged.program, judged.failing_case)
            self.all.append(finding)
            path = self.plan.out / finding.record()["case"]
            write_atomically(path, write_case(finding.case))
            command = shlex.join(["cubesmith", "run", str(path), "--targets", str(target)])
            write_atomically(path.with_name("report.txt"), f"{failure.message}\n\n{command}\n")
            sources = Compilation(finding.case, Stack()).sources(target.language)
            write_atomically(path.with_name(f"kernel.{target.language}"), "\n".join(sources))
