"""Sets a campaign's findings against the base of a change."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from cubesmith.compilers.core.names import parse_target
from cubesmith.harness.campaign.archive import FolderArchive
from cubesmith.harness.history.base import Base
from cubesmith.language.problem import AnyCase
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.triage.audit import reduced_steadily
from cubesmith.triage.finding import Finding
from cubesmith.triage.grouping import Grouping

_MOST_PROGRAMS = 100  # of a finding


@dataclass(slots=True)
class Comparison:
    base: Base
    grouping: Grouping
    archive: FolderArchive
    notify: Notify
    _compared: set[str] = field(default_factory=set)

    def keep(self, number: int, program: AnyCase) -> None:
        """For the end, since to build the base now would take the campaign's time."""
        for finding in self.grouping.ledger.studied:
            if finding.programs.last == number and 1 < finding.programs.count <= _MOST_PROGRAMS:
                self.archive.save_program(finding, number, program)

    def has_new(self, count: int) -> bool:
        """Whether so many findings are not the base's."""
        new, in_base = self.grouping.ledger.new, self.archive.in_base
        if sum(finding.id not in in_base for finding in new) >= count:
            in_base |= self._in_base([finding for finding in new if finding.id not in self._compared])
        return sum(finding.id not in in_base for finding in new) >= count

    def finish(self) -> None:
        self.archive.in_base = self._in_base(self.grouping.ledger.new)

    def _in_base(self, findings: Iterable[Finding]) -> set[str]:
        records = list(map(self.archive.record, findings))
        self._compared.update(record.id for record in records)
        return self.base.having(records, self.archive.plan.out, self.notify, self._narrow)

    def _narrow(self, number: str, target: str, case: str, base_passes: Callable[[str], bool]) -> None:
        """A finding must show what the change broke, or its bisection would end at the older bug."""
        examiner, ledger, name = self.grouping.patient, self.grouping.ledger, parse_target(target)
        self.notify(f"The base has finding {number} too, but passes a case of it. Reducing that one")
        if not (evidence := examiner.examine(examiner.valid(read_case(case)), [name])).symptoms:
            return
        reduced = reduced_steadily(
            examiner,
            evidence,
            name,
            self.grouping.budget,
            is_other_bug=lambda found: not base_passes(write_case(found.case)),
        )
        if name in (witness := examiner.examine(examiner.valid(reduced.case))).symptoms:
            ledger.replace_case(next(own for own in ledger.new if own.id == number), witness, name)
