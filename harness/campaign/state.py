"""`state.json`: all that a campaign needs to go on from the end of some program, however it was stopped."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.judge import failures
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.records.folder import RESULTS, STATE_FILE
from cubesmith.harness.records.summary import Summary
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import UsageError
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.triage.examiner import Evidence
from cubesmith.triage.explaining import Claim
from cubesmith.triage.storage import FORMAT, load
from cubesmith.triage.symptoms import Symptom

_ADVICE = "Give --out another folder"


@dataclass(frozen=True, slots=True)
class StoredEvidence:
    case_text: str
    verdicts: dict[str, Failure | None]
    unsupported: list[str]
    symptoms: dict[str, Symptom]

    @staticmethod
    def of(evidence: Evidence) -> "StoredEvidence":
        failed, verdicts = failures(evidence.verdicts), evidence.verdicts
        return StoredEvidence(
            write_case(evidence.case),
            {str(target): failed.get(target) for target in verdicts},
            [str(target) for target, verdict in verdicts.items() if isinstance(verdict, Unsupported)],
            {str(target): symptom for target, symptom in evidence.symptoms.items()},
        )

    def restored(self) -> Evidence:
        return Evidence(
            read_case(self.case_text),
            {
                parse_target(name): Unsupported("as before") if name in self.unsupported else verdict
                for name, verdict in self.verdicts.items()
            },
            {parse_target(name): symptom for name, symptom in self.symptoms.items()},
        )


@dataclass(frozen=True, slots=True)
class StoredClaim:
    cause: str
    target: str
    grounds: str
    case_text: str
    is_hang: bool

    @staticmethod
    def of(claim: Claim) -> "StoredClaim":
        return StoredClaim(
            claim.cause, str(claim.target), claim.grounds, write_case(claim.case), claim.is_hang
        )

    def restored(self) -> Claim:
        return Claim(
            self.cause, parse_target(self.target), self.grounds, read_case(self.case_text), self.is_hang
        )


@dataclass(frozen=True, slots=True)
class Pending:
    """A program that is counted, and whose failures have yet to be studied. They may never show again."""

    program: int
    unexplained: StoredEvidence
    flaky: StoredEvidence | None
    claims: tuple[StoredClaim, ...] = ()  # those that are to be audited

    @property
    def has_failures(self) -> bool:
        return bool(self.unexplained.symptoms or self.flaky)


@dataclass(slots=True, kw_only=True)
class State:
    format: int = FORMAT
    identity: dict[str, str]
    pending: Pending | None = None
    summary: Summary


def identity_of(plan: Plan) -> dict[str, str]:
    """What decides the programs and their verdicts. The limits and the jobs may change on the way."""
    return {
        "cubesmith": VERSION,
        "--seed": str(plan.seed),
        "--profile": plan.profile,
        "--shard": str(plan.shard),
        "--inject": " ".join(sorted(plan.faults)) or "none",
        "--no-known": "on" if plan.ignores_known else "off",
        "--guided": "on" if plan.guidance else "off",
        "--focus": plan.neighbourhood or "on no case",
        "--targets": ",".join(map(str, plan.targets)),
        **{f"the toolchain of {name}": target.describe() for name, target in plan.targets.items()},
        "the features left out": " ".join(sorted(plan.absent)) or "none",
    }


def state_in(out: Path) -> State | None:
    if (out / STATE_FILE).exists():
        return load(out / STATE_FILE, State)
    for name in (name for name in RESULTS if os.path.lexists(out / name)):
        raise UsageError(f"{out} holds {name}, but no {STATE_FILE} to go on from. {_ADVICE}")
    return None


def seed_in(out: Path) -> int | None:
    """That of the unfinished campaign in the folder, if it holds one."""
    if (state := state_in(out)) is None:
        return None
    if state.summary.parts[0].finished:
        seed = state.summary.seed
        raise UsageError(f"{out} already holds a finished campaign. {_ADVICE}, or --seed {seed} to add to it")
    return state.summary.seed


def state_for(plan: Plan) -> State | None:
    state = state_in(plan.out)
    earlier = {"--guided": "off", "--focus": "on no case"} | state.identity if state else {}
    for name, now in identity_of(plan).items():
        if state and (before := earlier.get(name)) != now:
            raise UsageError(
                f"{plan.out} already holds a different campaign: {name} was {before}, and is now {now}. "
                f"{_ADVICE}"
            )
    return state


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The system drops the lock when its process ends, so there is never a stale one."""
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"another process is using {out}. {_ADVICE}") from None
    try:
        yield
    finally:
        lock.release()
