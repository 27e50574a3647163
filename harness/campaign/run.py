"""Runs a campaign from its first program to its summary."""

import time
import traceback
from contextlib import closing
from pathlib import Path

from harness.campaign.archive import FolderArchive
from harness.campaign.job import Judged
from harness.campaign.plan import Plan
from harness.campaign.pool import Pool
from harness.campaign.summary import FILE_NAME, Summary
from harness.errors import UsageError
from harness.faults.catalog import stack_with
from harness.judge import Judge
from harness.plugins.plugin import ProtocolError
from harness.triage.examiner import Examiner
from harness.triage.grouping import Grouping

_SECONDS_BETWEEN_SAVES = 5


def check_folder(out: Path) -> None:
    if (out / FILE_NAME).exists():
        raise UsageError(f"{out} already holds a campaign; give --out another folder")


class Campaign:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.summary = Summary(plan)
        # Its workers start only if something fails.
        self.judge = Judge(plan.installations, plan.timeout)
        self.archive = FolderArchive(plan, self.judge)
        examiner = Examiner(self.judge, stack_with(plan.faults))
        self.grouping = Grouping(examiner, plan.known, self.archive, plan.reduce_budget, plan.max_findings)
        self._saved = time.monotonic()

    def run(self) -> None:
        """The summary is written however this ends."""
        check_folder(self.plan.out)
        self._save()
        try:
            with closing(self.judge), closing(Pool(self.plan)) as pool:
                for batch in pool.batches():
                    self.summary.add_costs(batch)
                    for judged in batch.judged:
                        self._take(judged)
                        if self.grouping.is_full:
                            return
        finally:
            self._save()

    def _take(self, judged: Judged) -> None:
        self.summary.add_program(judged)
        if judged.screened:
            with self.summary.stopwatch.timing("reduce"):
                try:
                    self.grouping.add(judged.program, judged.screened)
                except (OSError, ProtocolError):
                    raise
                except Exception:  # a finding is on disk before its reduction starts, so none is lost
                    self.summary.errors[judged.program] = traceback.format_exc()
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        self.summary.write([self.archive.record(finding) for finding in self.grouping.findings])
        self._saved = time.monotonic()
