"""Adds a campaign's results to its summary."""

import secrets
from collections.abc import Iterable

from cubesmith.harness.campaign.job import Batch, Judged
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.records.summary import InternalError, Part, Summary, TargetRecord
from cubesmith.harness.version import VERSION
from cubesmith.runtimes.core.artifact import Failure, Unsupported

_MOST_TRACEBACKS = 50


def empty_summary(plan: Plan) -> Summary:
    targets = {
        str(name): TargetRecord(
            toolchain=target.describe(),
            versions=target.versions,
            executes=target.executes,
            plane_size=target.plane_size,
        )
        for name, target in plan.targets.items()
    }
    part = Part(
        version=VERSION,
        features_left_out=sorted(plan.absent),
        seed=plan.seed,
        profile=plan.profile,
        faults=list(plan.faults),
        targets=list(targets),
        shard=plan.shard.number,
        shards=plan.shard.count,
        next_program=plan.shard.number - 1,
        neighbourhood=plan.neighbourhood,
        guided=secrets.token_hex(4) if plan.guidance else "",
    )
    return Summary(
        version=VERSION,
        seed=plan.seed,
        profile=plan.profile,
        faults=part.faults,
        parts=[part],
        targets=targets,
    )


def _count(counts: dict[str, int], names: Iterable[str]) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + 1


def add_seconds(summary: Summary, seconds: dict[str, float]) -> None:
    for stage, more in seconds.items():
        summary.seconds[stage] = round(summary.seconds.get(stage, 0.0) + more, 4)


def add_error(summary: Summary, program: int, message: str) -> None:
    if all(error.program != program for error in summary.errors):
        is_kept_whole = len(summary.errors) < _MOST_TRACEBACKS
        last_line = message.strip().rpartition("\n")[2]
        summary.errors.append(InternalError(program=program, message=message if is_kept_whole else last_line))


def add_costs(summary: Summary, batch: Batch) -> None:
    summary.lost_workers += batch.lost_workers
    add_seconds(summary, batch.seconds)
    for program, message in batch.errors.items():
        add_error(summary, program, message)


def add_program(summary: Summary, judged: Judged) -> None:
    summary.programs += 1
    summary.discarded += judged.origin.discarded
    summary.steered += bool(judged.origin.avoided)
    _count(summary.avoided, judged.origin.avoided)
    features = sorted(judged.features)
    _count(summary.features, features)
    for target, verdict in judged.verdicts.items():
        record = summary.targets[str(target)]
        if isinstance(verdict, Unsupported):
            record.unsupported += 1
            _count(record.unsupported_because, [verdict.reason])
            continue
        _count(record.features, features)
        record.statements += judged.statements
        if isinstance(verdict, Failure):
            record.failed += 1
        else:
            record.passed += 1
