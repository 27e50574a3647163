"""`cubesmith fuzz`."""

import os
import secrets
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import options
from harness.cli.output import counted, note, say

if TYPE_CHECKING:
    from harness.campaign.run import Campaign

_DEFAULT_SECONDS = 60.0


def fresh_seed() -> int:
    return secrets.randbelow(2**32)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fuzz(
    targets: options.Targets = None,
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
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: the cores available.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results go. Default: a new folder in cubesmith-out."),
    ] = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Run a campaign: generate kernels, run them on every target, and compare with the oracle."""
    from harness.campaign.plan import Plan
    from harness.campaign.run import Campaign, check_folder
    from harness.cli.progress import live_status
    from harness.subjects import check_profile
    from harness.targets import choose_targets

    check_profile(profile)
    seconds = options.seconds_in(duration, "--time") if duration is not None else None
    seed = fresh_seed() if seed is None else seed
    out = out or Path("cubesmith-out", f"{time.strftime('%Y%m%d-%H%M%S')}-{seed}")
    check_folder(out)
    plan = Plan(
        seed=seed,
        profile=profile,
        out=out,
        programs=programs,
        seconds=seconds or (None if programs else _DEFAULT_SECONDS),
        jobs=jobs or available_cores(),
        timeout=options.seconds_in(timeout, "--timeout"),
        installations=choose_targets(options.target_names(targets), not system_toolchains, note),
    )
    note(f"Seed {seed}, profile {profile}, {counted(plan.jobs, 'job')}")
    for target, installation in plan.installations.items():
        note(f"  {target}{'' if target.executes else ' (compile only)'}: {installation.describe()}")
    campaign = Campaign(plan)
    try:
        with live_status(lambda: _status(campaign)) as refresh:
            campaign.run(refresh)
    except KeyboardInterrupt:
        note("Interrupted.")
    raise typer.Exit(_conclude(campaign))


def _status(campaign: "Campaign") -> str:
    summary = campaign.summary
    rate = summary.programs / max(summary.wall_seconds, 1e-3)
    return (
        f"{summary.wall_seconds:5.0f} s  {counted(summary.programs, 'program')} ({rate:.1f} a second)  "
        f"{counted(len(campaign.findings.all), 'finding')}"
    )


def _conclude(campaign: "Campaign") -> int:
    summary = campaign.summary
    say(
        f"{counted(summary.programs, 'program')} in {summary.wall_seconds:.0f} s, {summary.discarded} discarded"
    )
    for target, counts in summary.verdicts.items():
        say(f"  {target}: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
    say(f"Results are in {campaign.plan.out}")
    return 1 if campaign.findings.all else 0
