"""The commands on one case: `generate`, `run` and `emit`."""

import textwrap
from enum import StrEnum
from typing import Annotated

import typer

from harness.cli import options
from harness.cli.fuzz import fresh_seed
from harness.cli.output import note, say
from harness.defaults import POSSIBLE_PLANE_SIZES, WARP_SIZE
from harness.errors import UsageError


class Stage(StrEnum):
    GRADIENT = "gradient"
    IR = "ir"
    CUDA = "cuda"
    WGSL = "wgsl"


def generate(
    seed: options.Seed = None,
    profile: options.Profile = "default",
    program: Annotated[int, typer.Option(min=0, metavar="N", help="Which of the seed's programs.")] = 0,
) -> None:
    """Print one random case."""
    from harness.subjects import check_profile, generated
    from kernel_language.text.writer import write_case

    check_profile(profile)
    if seed is None:
        seed = fresh_seed()
        note(f"Seed {seed}")
    say(write_case(generated(seed, profile, program)[0].case).rstrip())


def run(
    case: options.CaseFile,
    targets: options.Targets = None,
    inject: options.Inject = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Judge one case on each target."""
    from harness.artifact import Failure, Unsupported
    from harness.corpus.collection import known_bugs
    from harness.faults.catalog import stack_with
    from harness.judge import failures
    from harness.subjects import load_subject
    from harness.triage.examiner import Examiner
    from harness.triage.screening import known_causes
    from harness.trial import Trial
    from kernel_language.case import TAPE_STATUS
    from oracles.outputs import Refusal

    trial = Trial(load_subject(case), stack := stack_with(inject or ()))
    with options.judge_for(targets, timeout, system_toolchains) as judge:
        (verdicts,) = judge.judge([trial])
        causes = known_causes(
            Examiner(judge, stack), trial, verdicts, known_bugs(corpus, judge.installations)
        )
    for target, verdict in verdicts.items():
        if isinstance(verdict, Failure):
            known = f" (known: {', '.join(causes[target])})" if target in causes else ""
            say(f"{target}: {verdict.kind}{known}\n{textwrap.indent(verdict.message, '    ')}")
        elif isinstance(verdict, Unsupported):
            say(f"{target}: unsupported ({verdict})")
        else:
            say(f"{target}: passed{'' if target.executes else ' (compile only)'}")
    for number, launch in enumerate(trial.subject.expectation.launches, start=1):
        if isinstance(launch, Refusal):
            note(f"Launch {number} is one that a compiler must refuse: {launch.reason}")
        elif TAPE_STATUS in launch and launch[TAPE_STATUS].values[0]:
            note(f"Launch {number} is one that must report an exhausted pool: it needs more tape_slabs")
    is_judged = not all(isinstance(verdict, Unsupported) for verdict in verdicts.values())
    raise typer.Exit(1 if failures(verdicts) else 0 if is_judged else 2)


def emit(
    case: options.CaseFile,
    to: Annotated[Stage | None, typer.Option(help="What to print. Default: ir, or wgsl for direct.")] = None,
    compiler: Annotated[str, typer.Option(metavar="NAME", help="builtin or direct.")] = "builtin",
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
    from harness.builtin import Compilation, check_switches
    from harness.faults.catalog import stack_with
    from harness.subjects import load_subject
    from harness.targets import BUILTIN, check_compiler
    from harness.trial import Trial
    from kernel_compiler.stack import CompilerError
    from kernel_language.errors import TooLarge
    from kernel_language.problem import Problem

    if plane_size not in POSSIBLE_PLANE_SIZES:
        raise UsageError(f"--plane-size is one of {POSSIBLE_PLANE_SIZES}, not {plane_size}")
    check_compiler(compiler)
    check_switches(without or [])
    stack = stack_with(inject or ()).without(without or [])
    subject = load_subject(case)
    if compiler != BUILTIN and (without or inject):
        raise UsageError(f"--without and --inject change the built-in compiler, not {compiler}")
    compilation = (
        Compilation(subject.case, stack, plane_size)
        if compiler == BUILTIN
        else Trial(subject, stack).build(
            compiler, plane_size if isinstance(subject.case, Problem) else subject.plane_size
        )
    )
    try:
        say(compilation.listing(to or (Stage.IR if compiler == BUILTIN else Stage.WGSL)).rstrip())
    except TooLarge as error:
        raise UsageError(f"{case}: the kernel that the compiler makes is too large: {error}") from None
    except CompilerError as error:
        note(f"{case}: {error}")
        raise typer.Exit(1) from None
