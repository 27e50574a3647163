"""Gives each command the project's settings, for the options that its call leaves out."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer.core import TyperCommand

from cubesmith.harness.text import seconds_in

if TYPE_CHECKING:
    from cubesmith.harness.project.settings import Project

_MAKING_A_CORPUS = ("add", "close")
_AS_THEY_ARE = ("build", "profile", "reduce_budget", "system_toolchains")


class Configured(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        from cubesmith.harness.project.settings import project_at
        from cubesmith.harness.records.plugin_paths import as_given_here

        if ctx.params.get("plugins"):
            ctx.params["plugins"] = list(map(as_given_here, ctx.params["plugins"]))
        if project := project_at(Path.cwd()):
            given = {n: own for n, own in ctx.params.items() if ctx.get_parameter_source(n).name != "DEFAULT"}
            found = _plain_settings(project, str(self.name), given)
            ctx.params |= {
                n: own for n, own in found.items() if n in ctx.params.keys() - given and own is not None
            }
            if "plugins" in ctx.params:
                ctx.params |= {
                    n: own for n, own in _what_is_tested(project, given).items() if n in ctx.params
                }
        return super().invoke(ctx)


def _plain_settings(project: "Project", command: str, given: dict[str, Any]) -> dict[str, Any]:
    settings = project.settings
    times = {name: str(own) for name in ("time", "timeout") if (own := getattr(settings, name))}
    for name, text in times.items():
        seconds_in(text, f"{project.file}: {name}")
    values = {name: getattr(settings, name) for name in _AS_THEY_ARE} | {"timeout": times.get("timeout")}
    # git keeps no empty folder, so a corpus may be named before it is there.
    if project.corpus.exists() or command in _MAKING_A_CORPUS:
        values["corpus"] = project.corpus
    if command == "replay" and not given.keys() & {"corpus", "path"}:
        project.check_corpus()
        values["path"] = values.get("corpus")
    if command == "fuzz":
        values["jobs"] = settings.jobs
        if not given.keys() & {"duration", "programs"}:  # together they are one budget
            values |= {"duration": times.get("time"), "programs": settings.programs}
    return values


def _what_is_tested(project: "Project", given: dict[str, Any]) -> dict[str, Any]:
    """A call that is about another compiler gets neither the project's targets nor its plug-ins."""
    from cubesmith.harness.records.plugin_paths import plugins_of
    from cubesmith.harness.records.subject import subject_named

    ours, theirs = given.get("plugins", []), plugins_of(project)
    names = {option.partition("=")[0] for option in ours}
    if "targets" not in given and (names - theirs.keys() or given.keys() & {"inject", "without"}):
        return {}
    if theirs and project.folder != Path.cwd():
        # So that a plug-in's module is found as it is from there, also by `python -m`.
        sys.path.append(str(project.folder))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), sys.path[-1]]))
    found: dict[str, Any] = {"plugins": [*ours, *(own for name, own in theirs.items() if name not in names)]}
    has_own = "finding" in given and subject_named(given["finding"], project.corpus).failing
    if (targets := project.settings.target_names) and not ("targets" in given or has_own):
        found["targets"] = ",".join(targets)
    return found
