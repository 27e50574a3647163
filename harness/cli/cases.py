"""The commands on one case: `generate`, `run` and `emit`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say, say_table
from cubesmith.harness.cli.fuzz import fresh_seed
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.defaults import POSSIBLE_PLANE_SIZES, WARP_SIZE


def generate(
    seed: options.Seed = None,
    profile: options.Profile = "default",
    program: Annotated[int, typer.Option(min=0, metavar="N", help="Which of the seed's programs.")] = 0,
    compiler: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep within the features of this plug-in.")
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Print one random case."""
    from cubesmith.compilers.listing import one_compiler
    from cubesmith.generators.programs import check_profile, generated
    from cubesmith.language.text.writer import write_case

    check_profile(profile, absent := one_compiler(compiler, note, plugins or ()).absent)
    if seed is None:
        seed = fresh_seed()
        note(f"Seed {seed}")
    say(write_case(generated(seed, profile, program, absent=absent)[0].case).rstrip())


def run(
    case: Annotated[
        Path,
        typer.Argument(metavar="CASE", help="A case file, a finding or a corpus entry.", show_default=False),
    ],
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    values: Annotated[
        bool, typer.Option("--values", help="Print every output, as expected and as each target left it.")
    ] = False,
    inject: options.Inject = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Judge one case on each target."""
    from cubesmith.compilers.core.trial import Trial
    from cubesmith.compilers.judge import failures
    from cubesmith.harness.cli.case_remarks import remarks_on, value_tables, where_it_fails
    from cubesmith.harness.records.subject import subject_named
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.runtimes.core.artifact import Failure, Unsupported
    from cubesmith.triage.corpus import known_bugs
    from cubesmith.triage.examiner import Examiner
    from cubesmith.triage.screening import known_causes

    trial = Trial(load_valid_case(case := subject_named(case, corpus).case))
    with options.judge_for(targets, timeout, system_toolchains, plugins, inject) as judge:
        (verdicts,) = judge.judge([trial])
        known_here = known_bugs(corpus, judge.targets)
        verdicts, causes = known_causes(Examiner(judge), trial, verdicts, known_here, note)
    for target, verdict in verdicts.items():
        if isinstance(verdict, Failure):
            known = f" (known: {', '.join(causes[target])})" if target in causes else ""
            say(f"{target}: {verdict.kind}{known}\n{textwrap.indent(verdict.message, '    ')}")
        elif isinstance(verdict, Unsupported):
            say(f"{target}: unsupported ({verdict})")
        else:
            say(f"{target}: passed{'' if judge.target(target).executes else ' (compile only)'}")
    judged_by = [
        judge.target(name) for name, verdict in verdicts.items() if not isinstance(verdict, Unsupported)
    ]
    for title, rows in value_tables(trial, judged_by) if values else ():
        say(f"\n{title}")
        say_table(rows)
    for remark in [
        *remarks_on(trial.valid, judged_by),
        *(() if failures(verdicts) else where_it_fails(case)),
    ]:
        note(remark)
    raise typer.Exit(1 if failures(verdicts) else 0 if judged_by else 2)


def emit(
    case: options.CaseFile,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="STAGE", help="What to print, such as ir, cuda or wgsl. json is what a plug-in gets."
        ),
    ] = None,
    compiler: Annotated[
        str | None, typer.Option(metavar="NAME", help="builtin, direct or a plug-in. Default: builtin.")
    ] = None,
    plugins: options.Plugins = None,
    without: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PASS",
            help="Switch off copies, constants, subexpressions, dead-code or slot-reuse. May repeat.",
        ),
    ] = None,
    inject: options.Inject = None,
    plane_size: Annotated[
        int, typer.Option(metavar="N", help="What a reduce problem's routine plans for.")
    ] = WARP_SIZE,
) -> None:
    """Print what the compiler makes of a case."""
    from cubesmith.compilers.core.errors import NotBuilt
    from cubesmith.compilers.listing import listing, one_compiler
    from cubesmith.language.errors import TooLarge
    from cubesmith.oracles.valid_case import load_valid_case

    if plane_size not in POSSIBLE_PLANE_SIZES:
        raise UsageError(f"--plane-size is one of {POSSIBLE_PLANE_SIZES}, not {plane_size}")
    valid = load_valid_case(case)
    chosen = one_compiler(compiler, note, plugins or (), inject or (), without or ())
    try:
        say(listing(valid, to, chosen, plane_size).rstrip())
    except TooLarge as error:
        raise UsageError(f"{case}: the kernel that the compiler makes is too large: {error}") from None
    except NotBuilt as error:
        note(f"{case}: {error}")
        raise typer.Exit(1) from None
