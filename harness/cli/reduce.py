"""`cubesmith reduce`."""

from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say
from cubesmith.harness.text import counted
from cubesmith.language.errors import UsageError


def reduce(
    case: options.CaseFile,
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    inject: options.Inject = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where the result goes. Default: NAME.reduced.case beside CASE."),
    ] = None,
    reduce_budget: options.Budget = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Minimize a failing case. The best case so far is always in FILE."""
    from cubesmith.harness.cli.campaign_report import size_in_words
    from cubesmith.harness.cli.core.progress import live_status
    from cubesmith.language.problem import AnyCase
    from cubesmith.language.text.writer import write_case
    from cubesmith.oracles.valid_case import load_valid_case, validated
    from cubesmith.triage.examiner import Examiner
    from cubesmith.triage.reduction.reducer import DEFAULT_BUDGET
    from cubesmith.triage.storage import write_atomically

    valid = load_valid_case(case)
    path = out or case.with_name(f"{case.stem}.reduced.case")
    if path.exists() and path.samefile(case):
        raise UsageError("--out names the case itself, which would be lost; give another file")
    sizes = []

    def keep(better: AnyCase) -> None:
        write_atomically(path, write_case(better))
        sizes.append(size_in_words(better))

    with options.judge_for(targets, timeout, system_toolchains, plugins, inject) as judge:
        examiner = Examiner(judge)
        evidence = examiner.examine(valid)
        if not evidence.symptoms:
            say(f"{case} passes on every target, so there is nothing to reduce.")
            return
        target = next(iter(evidence.symptoms))
        keep(valid.case)
        try:
            with live_status(lambda: f"reducing on {target}: {sizes[-1]}"):
                budget = DEFAULT_BUDGET if reduce_budget is None else reduce_budget
                reduced = examiner.reduce(evidence, target, budget, keep)
        except KeyboardInterrupt:
            note(f"Interrupted. The best case so far is in {path}")
            raise typer.Exit(1) from None
        witness = examiner.examine(validated(reduced.case))
        stage = examiner.blame(witness, target) if target in witness.symptoms else None
    say(write_case(reduced.case))
    if stage:
        failure = witness.failure(target)
        say(f"{target}: {failure.kind}: {failure.message}")
        say(f"Blamed: {stage}")
    else:
        say(f"{target}: the failure is flaky: it did not repeat on the last run.")
    say(f"From {sizes[0]} to {sizes[-1]} in {counted(reduced.candidates, 'candidate')}: {path}")
    for number, other in enumerate(reduced.others, start=1):
        write_atomically(other_path := path.with_stem(f"{path.stem}.other-{number}"), write_case(other.case))
        say(f"A different failure ({other.failure(target).kind}) turned up on the way: {other_path}")
    raise typer.Exit(1)
