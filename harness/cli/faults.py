"""`cubesmith faults list|score`."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say_table
from cubesmith.harness.cli.fuzz import fresh_seed
from cubesmith.harness.text import seconds_in

app = typer.Typer(
    help="List the seeded faults, and measure how fast each is found.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command("list")
def list_faults() -> None:
    """List the faults that --inject takes: name, stage, what goes wrong, and the real bug behind it."""
    from cubesmith.compilers.faults.catalog import FAULTS

    say_table(
        [(fault.name, fault.stage, f"{fault.description} ({fault.origin})") for fault in FAULTS.values()]
    )


@app.command()
def score(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[FAULT]...", help="Default: every fault.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Campaigns for each fault.")] = 5,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The first seed. Default: a fresh one.")
    ] = None,
    programs: Annotated[int, typer.Option(min=1, metavar="N", help="When a campaign gives up.")] = 1000,
    targets: options.Targets = None,
    profile: options.Profile = "default",
    focus: options.Focus = None,
    own_profiles: Annotated[
        bool, typer.Option("--own-profiles", help="Run each fault under the profile that leans on it.")
    ] = False,
    jobs: options.Jobs = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the campaigns here.")] = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Run campaigns with one fault each, to the first finding. Exit status 1 if one finds nothing."""
    from cubesmith.compilers.faults.catalog import FAULTS, stack_with
    from cubesmith.compilers.selection import choose_targets
    from cubesmith.generators.programs import check_profile
    from cubesmith.harness.campaign.aim import aim_of
    from cubesmith.harness.campaign.plan import Plan
    from cubesmith.harness.measuring.fault_score import detect, median_and_worst
    from cubesmith.triage.corpus import known_bugs

    aim = aim_of(profile, focus or (), None)
    check_profile(profile := aim.profile)
    stack_with(names or ())
    first, limit = fresh_seed() if seed is None else seed, seconds_in(timeout, "--timeout")
    chosen = choose_targets(options.target_names(targets), not system_toolchains, note)
    note(f"Seeds {first} to {first + seeds - 1}. Each figure is the median, then the worst.")
    rows = [["fault", "found", "programs", "seconds", "statements", "seconds to reduce", "blamed right"]]
    missed = 0
    with tempfile.TemporaryDirectory(prefix="cubesmith-") as scratch:
        base = Plan(
            seed=first,
            profile=profile,
            targets=chosen,
            out=out or Path(scratch),
            programs=programs,
            seconds=None,
            jobs=jobs,
            timeout=limit,
            known=known_bugs(None, chosen),
            neighbours=aim.neighbours,
        )
        for name in names or FAULTS:
            plan = replace(base, profile=FAULTS[name].profile) if own_profiles else base
            found = [hit for number in range(first, first + seeds) if (hit := detect(plan, name, number))]
            misses = seeds - len(found)
            missed += misses
            figures = [
                "{:.0f}, {:.0f}".format(*median_and_worst([getattr(hit, figure) for hit in found], misses))
                for figure in ("programs", "seconds", "statements", "seconds_to_reduce")
            ]
            blamed = f"{sum(hit.blamed_right for hit in found)}/{len(found)}"
            rows.append([name, f"{len(found)}/{seeds}", *figures, blamed])
            note("  ".join(rows[-1]))
    say_table(rows)
    raise typer.Exit(1 if missed else 0)
