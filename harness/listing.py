"""What one compiler makes of one case, as text."""

import json
from contextlib import closing

from harness.artifact import Unsupported
from harness.builtin import Compilation
from harness.defaults import TIMEOUT_SECONDS
from harness.errors import UsageError
from harness.plugins.client import PluginClient
from harness.plugins.plugin import Plugin
from harness.plugins.requests import case_json
from harness.subjects import Subject
from harness.targets import BUILTIN
from harness.trial import Trial
from kernel_compiler.stack import Stack
from kernel_language.case import Case
from kernel_language.features import BUILT_IN_ONLY
from kernel_language.problem import Problem


def listing(
    subject: Subject, stage: str | None, compiler: str | Plugin, stack: Stack, plane_size: int
) -> str:
    """The plane size is what a reduce problem's routine plans for. It raises what a Build may."""
    case = subject.case
    if stage == "json":
        if not isinstance(case, Case) or subject.features.intersection(BUILT_IN_ONLY):
            raise UsageError("no plug-in is given a reduce problem or a tape, so the case has no JSON")
        return json.dumps(case_json(case), indent=2)
    if isinstance(compiler, Plugin):
        with closing(PluginClient(compiler, TIMEOUT_SECONDS)) as client:
            build = Trial(subject, stack).through(client, subject.plane_size)
            if isinstance(build.verdict, Unsupported):
                raise UsageError(str(build.verdict))
            return build.listing(stage or max(compiler.languages))
    if compiler == BUILTIN:
        return Compilation(case, stack, plane_size).listing(stage or "ir")
    size = plane_size if isinstance(case, Problem) else subject.plane_size
    return Trial(subject, stack).build(compiler, size).listing(stage or "wgsl")
