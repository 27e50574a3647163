"""`finding.json` and `reproduce.sh`, which lie beside a finding's case."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from cubesmith.harness.records.summary import FindingRecord
from cubesmith.triage.storage import FORMAT, load, store, write_atomically

FINDING_FILE = "finding.json"
_TOTALS = (
    "count",
    "programs",
    "last_program",
    "case",
    "grounds",
    "checked",
    "audit_candidates",
    "audit_seconds",
    "audited_on",
    "in_base",
)  # they change without the finding's folder changing


@dataclass(frozen=True, slots=True)
class StoredFinding:
    """What other commands need of the file."""

    profile: str = ""
    faults: list[str] = field(default_factory=list)
    toolchains: dict[str, dict[str, str]] = field(default_factory=dict)
    fails_on: dict[str, str] = field(default_factory=dict)
    target: str = ""
    kind: str = ""
    message: str = ""
    trigger: list[str] = field(default_factory=list)
    known: str | None = None
    flaky: bool = False


def stored_finding(folder: Path) -> StoredFinding:
    """An empty one if the folder is no finding's."""
    path = folder / FINDING_FILE
    return load(path, StoredFinding) if path.exists() else StoredFinding()


def write_finding(folder: Path, record: FindingRecord, beyond_record: StoredFinding, script: str) -> None:
    fields: dict[str, Any] = {"format": FORMAT} | msgspec.to_builtins(beyond_record)
    fields |= {key: value for key, value in msgspec.to_builtins(record).items() if key not in _TOTALS}
    store(folder / FINDING_FILE, fields, durably=False)
    write_atomically(folder / "reproduce.sh", f"#!/bin/sh\n{script}\n")
