"""Runs a campaign from its first program to its summary."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from harness.campaign.findings import Findings
from harness.campaign.plan import Plan
from harness.campaign.pool import Pool
from harness.campaign.summary import FILE_NAME, Summary
from harness.errors import UsageError

_SECONDS_BETWEEN_SAVES = 5


def check_folder(out: Path) -> None:
    if (out / FILE_NAME).exists():
        raise UsageError(f"{out} already holds a campaign; give --out another folder")


class Campaign:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.summary = Summary(plan)
        self.findings = Findings(plan)

    def save(self) -> None:
        self.summary.write([finding.record() for finding in self.findings.all])

    def run(self, on_progress: Callable[[], None]) -> None:
        """The summary is written however this ends."""
        check_folder(self.plan.out)
        self.save()
        saved = time.monotonic()
        try:
            with closing(Pool(self.plan)) as pool:
                for batch in pool.batches():
                    self.summary.add_costs(batch)
                    for judged in batch.judged:
                        self.summary.add_program(judged)
                        if judged.failing_case:
                            self.findings.add(judged)
                    on_progress()
                    if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                        self.save()
                        saved = time.monotonic()
        finally:
            self.save()
