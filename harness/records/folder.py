"""Which files in a folder of results are cubesmith's. It removes and replaces no others."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cubesmith.compilers.core.names import SUFFIXES, TargetName
from cubesmith.harness.project.settings import project_at
from cubesmith.harness.records.summary import SUMMARY_FILE, Summary
from cubesmith.language.errors import UsageError
from cubesmith.triage.bug_report import files_of_report
from cubesmith.triage.storage import PARTIAL_SUFFIX, load

STATE_FILE, PAGE_FILE, JUNIT_FILE, MARKDOWN_FILE = "state.json", "report.html", "junit.xml", "summary.md"
PROTOCOL_ERROR_FILE = "protocol-error.case"
FINDINGS, FIXED_CASES, PROGRAMS = "findings", "fixed", "programs"
RESULTS = (FINDINGS, PROTOCOL_ERROR_FILE, PAGE_FILE, JUNIT_FILE, MARKDOWN_FILE, SUMMARY_FILE)

_IN_A_FINDING = re.compile(r"(kernel|original|(also|merged)-\d+)\.case|finding\.json|reproduce\.sh")


def out_folder() -> Path:
    """A project has one, wherever in it a command is given."""
    project = project_at(Path.cwd())
    return Path(os.path.relpath(project.folder) if project else "", "cubesmith-out")


def campaigns_in(parent: Path) -> list[Path]:
    """From the newest on."""
    summaries = sorted(parent.glob(f"*/{SUMMARY_FILE}"), key=lambda file: -file.stat().st_mtime)
    return [file.parent for file in summaries]


def finding_folders(out: Path) -> list[Path]:
    return [folder for folder in (out / FINDINGS).glob("*") if folder.name.isdigit() and folder.is_dir()]


def programs_of_finding(folder: Path) -> list[Path]:
    files = (file for file in (folder / PROGRAMS).glob("*.case") if file.stem.isdecimal())
    return sorted(files, key=lambda file: int(file.stem))


def files_of_finding(folder: Path, targets: Iterable[str]) -> list[Path]:
    """Of a campaign with these targets. Links are left out, as they may lead anywhere."""
    names = (TargetName(target.partition(":")[0], "") for target in targets)
    sources = {name.source_file(stage) for name in names for stage in SUFFIXES}
    files = [file for file in folder.iterdir() if file.name in sources or _IN_A_FINDING.fullmatch(file.name)]
    files += [*programs_of_finding(folder), *files_of_report(folder / "report")]
    return [
        file for file in files if file.resolve() == folder.parent.resolve() / file.relative_to(folder.parent)
    ]


def remove_finding(folder: Path, targets: Iterable[str]) -> None:
    """The folder stays if it holds anything else."""
    files = files_of_finding(folder, targets)
    for file in files:
        file.unlink()
    emptied = {parent for file in files for parent in file.parents if parent.is_relative_to(folder)}
    for parent in sorted(emptied, reverse=True):
        with suppress(OSError):
            parent.rmdir()


def remove_partial_files(out: Path) -> None:
    for file in [*out.glob(f".*{PARTIAL_SUFFIX}"), *(out / FINDINGS).rglob(f".*{PARTIAL_SUFFIX}")]:
        file.unlink()


def replace_report(out: Path, staged: Path) -> None:
    """Moves a whole report in from a folder on the same disk, which takes no room and so cannot run out."""
    targets = list(load(staged / SUMMARY_FILE, Summary).targets)
    with suppress(OSError, UsageError):  # there may be no earlier report, or a damaged one
        targets += load(out / SUMMARY_FILE, Summary).targets
    old = {file for folder in finding_folders(out) for file in files_of_finding(folder, targets)}
    new = sorted(file.relative_to(staged) for file in staged.rglob("*") if file.is_file())
    for name in new:
        if name.parts[0] == FINDINGS and (out / name).exists() and out / name not in old:
            raise UsageError(f"the report would replace {out / name}, which cubesmith did not write")
    for folder in finding_folders(out):
        remove_finding(folder, targets)
    for name in sorted(new, key=lambda name: name == Path(SUMMARY_FILE)):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).replace(out / name)
