"""`cubesmith init`."""

from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say, shown
from cubesmith.language.errors import UsageError


def init(
    plugins: options.Plugins = None,
    targets: options.Targets = None,
    build: options.Build = None,
    starter: Annotated[
        bool, typer.Option("--starter", help="Also write a small plug-in that works, to start from.")
    ] = False,
    action: Annotated[
        str | None,
        typer.Option(metavar="OWNER/REPO@REF", help="cubesmith on GitHub. Default: where pip took it from."),
    ] = None,
) -> None:
    """Write this project's settings and a workflow for GitHub. No file is replaced."""
    from cubesmith.compilers.catalog import DRIVERS, compiler_names, find_compiler, given_plugins
    from cubesmith.compilers.selection import check_names
    from cubesmith.harness.project import starting
    from cubesmith.harness.project.settings import SETTINGS_FILE, folders_from, project_at
    from cubesmith.harness.records.plugin_paths import relative
    from cubesmith.triage.storage import write_atomically

    here = Path.cwd()
    if (project := project_at(here)) and project.folder == here and (plugins or targets or build or starter):
        raise UsageError(f"{shown(project.file)} has this project's settings already; change them there")
    given = given_plugins(relative(option, here) for option in plugins or ())
    for name in given:  # now, and not in the first night; a checkout would take minutes to build
        if name not in DRIVERS and not build:
            find_compiler(name, given, note)
        elif name in DRIVERS and not Path(given[name]).expanduser().exists():
            note(f"There is no folder {given[name]} for {name} yet.")
    if starter:
        if starting.STARTER_FILE.exists():
            raise UsageError(f"{starting.STARTER_FILE} is there already; name its class with --plugin")
        given = given_plugins([*(f"{name}={what}" for name, what in given.items()), starting.STARTER_PLUGIN])
    names = [name.strip() for name in options.target_names(targets) or ()]
    check_names(names, compiler_names(given))
    *_, top = folders_from(here)
    action = action or starting.installed_action()
    workflow = (top if (top / ".git").exists() else here) / starting.WORKFLOW_FILE
    files = {
        project.file if project and project.folder == here else here / SETTINGS_FILE: starting.settings_text(
            given, names, build
        ),
        workflow: starting.workflow_text(action, here.relative_to(workflow.parents[2])),
        **({here / starting.STARTER_FILE: starting.starter_text()} if starter else {}),
    }
    if workflow.exists() and not (here / SETTINGS_FILE).exists() and workflow.parents[2] != here:
        note(f"To fuzz this folder too, give a step of {shown(workflow)} its `working-directory`.")
    for path, text in files.items():
        say(f"{'Kept' if path.exists() else 'Wrote'} {shown(path)}")
        if not path.exists():
            write_atomically(path, text)
    if not action:
        note(f"On GitHub, set the variable {starting.REPOSITORY_VARIABLE} to cubesmith's OWNER/NAME there.")
    say("Next: cubesmith fuzz")
