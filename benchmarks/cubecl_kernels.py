"""Shows that CubeCL's listed bugs are not the driver's doing, by building their cases as ordinary kernels.

Each kernel is compiled by rustc, with CubeCL's macro and none of the driver. It must make CubeCL print the
very source that the driver answers with, or fail with the same message.
"""

from collections.abc import Iterator
from contextlib import closing

import typer

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.cubecl.macro import WithMacro, agrees
from cubesmith.compilers.cubecl.releases import RELEASES
from cubesmith.compilers.rust import rustc
from cubesmith.compilers.rust.cargo import Project
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.corpus import SHIPPED, entries_in
from cubesmith.triage.corpus_entry import PASS, Entry, named_target


def _subjects(compiler: str) -> Iterator[tuple[Entry, str]]:
    for entry in (entry for entry in entries_in(SHIPPED) if "cubecl" in entry.versions):
        failing = (named_target(name) for name, outcome in entry.expected.items() if outcome != PASS)
        languages = {target.language for target in failing if target and target.compiler == compiler}
        yield from ((entry, language) for language in sorted(languages - {""}))


def disagreements(compiler: str) -> tuple[int, list[str]]:
    """How many kernels were compared, and those that differ."""
    (release,) = (release for release in RELEASES if release.name == compiler)
    plugin, subjects = release.find(None, True, print), list(_subjects(compiler))
    project = plugin.project if isinstance(plugin, WithMacro) else Project(release.driver.folder)
    with closing(Workers()) as workers:
        cases = [ValidCase(entry.case) for entry, _ in subjects]
        builds = [plugin.build(Trial(valid), valid.plane_size, workers) for valid in cases]
        rows = list(zip(subjects, builds, strict=True))
        programs = [build.attachments(language)["kernel.rs"] for (_, language), build in rows]
        printed = rustc.outputs_of(programs, project, {}, workers.timeout)
        return len(rows), [
            f"{entry.name} in {language}"
            for ((entry, language), build), text in zip(rows, printed, strict=True)
            if not agrees(build, language, text)
        ]


def main(compiler: str = "cubecl") -> None:
    compared, differing = disagreements(compiler)
    for name in differing:
        print(f"{name}: differs")
    print(f"{compared - len(differing)} of {compared} ordinary kernels give what the driver gives")
    raise typer.Exit(bool(differing))


if __name__ == "__main__":
    typer.run(main)
