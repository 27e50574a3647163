import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.harness.campaign.archive import FolderArchive
from cubesmith.harness.campaign.plan import Plan
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.grouping import Grouping
from cubesmith.triage.screening import screen
from support import with_stack


@pytest.fixture
def triage(judge, tmp_path):
    """Takes cases through triage on `cuda-host`. Gives the findings, and how many reductions there were."""

    def run(stack, valid_cases, known=()):
        examiner = Examiner(with_stack(judge, stack))
        plan = Plan(1, "default", judge.targets, tmp_path, 1, None, 1, 30)
        grouping = Grouping(examiner, known, FolderArchive(plan, examiner.judge), 1000, None)
        reductions, reduce = [], grouping.examiner.reduce
        grouping.examiner.reduce = lambda *arguments: reductions.append(arguments) or reduce(*arguments)
        for number, valid in enumerate(valid_cases):
            (verdicts,) = examiner.judge.judge([trial := Trial(valid)], [parse_target("cuda-host")])
            screened = screen(examiner, trial, verdicts, known)
            grouping.add(number, grouping.count(number, screened, grouping.second_look(screened)))
        return grouping.ledger.findings, len(reductions)

    return run
