"""`cubesmith fuzz`."""

import os
import secrets
import time
from pathlib import Path
from typing import Annotated

import typer

from harness.cli import options
from harness.cli.output import counted, note

_DEFAULT_SECONDS = 60.0


def fresh_seed() -> int:
    return secrets.randbelow(2**32)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fuzz(
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    profile: options.Profile = "default",
    seed: options.Seed = None,
    programs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many programs.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option(
            "--time", metavar="TIME", help="Stop after this long, as 90s or 10m. With no --programs: 60s."
        ),
    ] = None,
    jobs: options.Jobs = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results go. Default: a new folder in cubesmith-out."),
    ] = None,
    inject: options.Inject = None,
    max_findings: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop once this many new findings are reduced.")
    ] = None,
    no_known: Annotated[bool, typer.Option("--no-known", help="Report known bugs as new ones.")] = False,
    corpus: options.Corpus = None,
    reduce_budget: options.Budget = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Run a campaign: generate kernels, run them on every target, and compare with the oracle."""
    from harness.campaign.plan import Plan
    from harness.campaign.run import Campaign, check_folder
    from harness.cli.campaign_report import conclude, status_line
    from harness.cli.progress import live_status
    from harness.corpus.collection import known_bugs
    from harness.faults.catalog import stack_with
    from harness.reduction.reducer import DEFAULT_BUDGET
    from harness.selection import absent_in, choose_targets
    from harness.subjects import check_profile

    check_profile(profile)
    stack_with(inject or ())
    seconds = options.seconds_in(duration, "--time") if duration is not None else None
    limit = options.seconds_in(timeout, "--timeout")
    seed = fresh_seed() if seed is None else seed
    out = out or Path("cubesmith-out", f"{time.strftime('%Y%m%d-%H%M%S')}-{seed}")
    check_folder(out)
    installations = choose_targets(options.target_names(targets), not system_toolchains, note, plugins or ())
    check_profile(profile, absent_in(installations))
    plan = Plan(
        seed=seed,
        profile=profile,
        installations=installations,
        out=out,
        programs=programs,
        seconds=seconds or (None if programs else _DEFAULT_SECONDS),
        jobs=jobs or available_cores(),
        timeout=limit,
        faults=tuple(dict.fromkeys(inject or ())),
        known=() if no_known else known_bugs(corpus, installations),
        max_findings=max_findings,
        reduce_budget=DEFAULT_BUDGET if reduce_budget is None else reduce_budget,
    )
    note(f"Seed {seed}, profile {profile}, {counted(plan.jobs, 'job')}")
    for target, installation in plan.installations.items():
        note(f"  {target}{'' if target.executes else ' (compile only)'}: {installation.describe()}")
    campaign = Campaign(plan)
    try:
        with live_status(lambda: status_line(campaign)):
            campaign.run()
    except KeyboardInterrupt:
        note("Interrupted.")
    raise typer.Exit(conclude(campaign))
