"""A campaign's running totals, and `summary.json`."""

import json
import time
from collections import Counter
from typing import Any

from harness.artifact import Failure, Unsupported
from harness.campaign.job import Batch, Judged
from harness.campaign.plan import Plan
from harness.files import write_atomically
from harness.stopwatch import Stopwatch
from harness.targets import Target
from harness.version import VERSION

FORMAT = 1
FILE_NAME = "summary.json"


class Summary:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.started = time.monotonic()
        self.programs = 0
        self.discarded = 0
        self.lost_workers = 0
        self.errors: dict[int, str] = {}
        self.stopwatch = Stopwatch()
        self.features: Counter[str] = Counter()
        self.unsupported: dict[Target, Counter[str]] = {target: Counter() for target in plan.installations}
        self.verdicts = {
            target: dict.fromkeys(("passed", "failed", "unsupported"), 0) for target in plan.installations
        }

    @property
    def wall_seconds(self) -> float:
        return time.monotonic() - self.started

    def add_costs(self, batch: Batch) -> None:
        self.errors |= batch.errors
        self.lost_workers += batch.lost_workers
        for stage, seconds in batch.seconds.items():
            self.stopwatch.seconds[stage] += seconds

    def add_program(self, judged: Judged) -> None:
        self.programs += 1
        self.discarded += judged.discarded
        self.features.update(judged.features)
        for target, verdict in judged.verdicts.items():
            status = (
                "failed"
                if isinstance(verdict, Failure)
                else "unsupported"
                if isinstance(verdict, Unsupported)
                else "passed"
            )
            self.verdicts[target][status] += 1
            if isinstance(verdict, Unsupported):
                self.unsupported[target][verdict.reason] += 1

    def write(self, findings: list[dict[str, Any]]) -> None:
        plan = self.plan
        summary = {
            "format": FORMAT,
            "version": VERSION,
            "seed": plan.seed,
            "profile": plan.profile,
            "faults": list(plan.faults),
            "programs": self.programs,
            "discarded": self.discarded,
            "wall_seconds": round(self.wall_seconds, 3),
            "resumed_from": 0,
            "seconds": {stage: round(seconds, 3) for stage, seconds in self.stopwatch.seconds.items()},
            "targets": {
                str(target): {
                    "toolchain": plan.installations[target].describe(),
                    "executes": target.executes,
                    "plane_size": plan.installations[target].plane_size,
                    **counts,
                    "unsupported_because": dict(self.unsupported[target].most_common()),
                }
                for target, counts in self.verdicts.items()
            },
            "features": dict(sorted(self.features.items())),
            "findings": findings,
            "lost_workers": self.lost_workers,
            "errors": [{"program": program, "message": message} for program, message in self.errors.items()],
        }
        write_atomically(plan.out / FILE_NAME, json.dumps(summary, indent=2) + "\n")
