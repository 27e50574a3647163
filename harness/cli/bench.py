"""`cubesmith bench`."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say, say_table
from cubesmith.harness.text import seconds_in
from cubesmith.language.errors import UsageError

_USUAL_TECHNIQUES = "blind,guided"


def bench(
    targets: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Default: all that work here."),
    ] = None,
    plugins: options.Plugins = None,
    profile: options.Profile = "default",
    seed: Annotated[int, typer.Option(metavar="N")] = 1,
    programs: Annotated[int, typer.Option(min=1, metavar="N", help="For each target.")] = 200,
    jobs: Annotated[
        str,
        typer.Option(
            metavar="N,M", help="Also time campaigns with this many jobs. For --search: so many cores."
        ),
    ] = "1",
    search: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Compare ways of searching instead, each for this long."),
    ] = None,
    techniques: Annotated[
        str,
        typer.Option(metavar="A,B", help="For --search: also mutant, splice, neighbour or variant alone."),
    ] = _USUAL_TECHNIQUES,
    runs: Annotated[int, typer.Option(min=1, metavar="N", help="For --search: so many seeds.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Measure programs a second and time by stage, or what a search reaches and finds in a given time."""
    from cubesmith.compilers.selection import absent_in, choose_targets
    from cubesmith.generators.programs import check_profile
    from cubesmith.harness.campaign.plan import Plan
    from cubesmith.harness.cli.yardstick import compare_searches, techniques_in
    from cubesmith.harness.measuring.speed import measure
    from cubesmith.runtimes.core.stopwatch import STAGES
    from cubesmith.triage.corpus import known_bugs

    if not re.fullmatch(r"[1-9]\d{0,3}(,[1-9]\d{0,3})*", jobs):
        raise UsageError(f"--jobs takes numbers such as 2 or 2,16, not {jobs!r}")
    if not search and (techniques, runs) != (_USUAL_TECHNIQUES, 1):
        raise UsageError("--techniques and --runs need --search")
    if search and "," in jobs:
        raise UsageError(f"with --search, --jobs takes one number, not {jobs!r}")
    check_profile(profile)
    counts, limit = (
        sorted({int(count) for count in jobs.split(",")} - {1}),
        seconds_in(timeout, "--timeout"),
    )
    seconds, compared = seconds_in(search, "--search") if search else None, techniques_in(techniques)
    names = options.target_names(targets)
    chosen = choose_targets(names, not system_toolchains, note, plugins or (), counting=bool(search))
    check_profile(profile, absent_in(chosen))
    known = known_bugs(None, chosen)
    plan = Plan(seed, profile, chosen, Path(), programs, None, 1, limit, known=known, reduce_budget=0)
    if seconds:
        plan = replace(plan, programs=None, seconds=seconds, jobs=int(jobs))
        compare_searches(plan, compared, runs, as_json=as_json)
        return
    speeds = []
    for target, found in chosen.items():
        note(f"Timing {target}: {found.describe()}")
        speeds.append(measure(plan, target, counts))
    if as_json:
        say(json.dumps({"format": 1, "targets": [asdict(speed) for speed in speeds]}, indent=2))
        return
    say(f"Programs a second ({programs} programs; median statements: {speeds[0].median_statements:g}):")
    rows = [["target", "baseline", "1 job", "of baseline", *(f"{count} jobs" for count in counts)]]
    for speed in speeds:
        one = speed.by_jobs[1]
        more = (f"{speed.by_jobs[count]:.2f} ({speed.by_jobs[count] / one:.2f}x)" for count in counts)
        rows.append(
            [speed.target, f"{speed.baseline:.2f}", f"{one:.2f}", f"{one / speed.baseline:.2f}x", *more]
        )
    say_table(rows)
    say("\nMilliseconds a program, with one job:")
    rows = [["target", *STAGES, "toolchain's share"]]
    for speed in speeds:
        times = (f"{1000 * speed.seconds[stage] / speed.programs:.1f}" for stage in STAGES)
        rows.append([speed.target, *times, f"{speed.toolchain_share:.0%}"])
    say_table(rows)
