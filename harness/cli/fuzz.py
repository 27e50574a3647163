"""`cubesmith fuzz`."""

import errno
import itertools
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note
from cubesmith.harness.text import counted, seconds_in
from cubesmith.language.errors import UsageError

_DEFAULT_SECONDS = 60.0


def fresh_seed() -> int:
    return secrets.randbelow(2**32)


def fresh_folder(name: str) -> Path:
    """Campaigns on other targets may start with the same seed in the same second."""
    from cubesmith.harness.records.folder import out_folder

    parent = out_folder()
    with suppress(FileExistsError):
        parent.mkdir()
        (parent / ".gitignore").write_text("*\n")
    for number in itertools.count(1):
        folder = parent / (name if number == 1 else f"{name}.{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def fuzz(
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    profile: options.Profile = "default",
    focus: options.Focus = None,
    seed: options.Seed = None,
    programs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many programs, over all shards.")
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
        typer.Option(
            metavar="DIR",
            help="Where results go, or a campaign to resume. Default: a new folder in cubesmith-out.",
        ),
    ] = None,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Run only every Nth of the seed's programs. I is from 1 to N.")
    ] = "1/1",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
    ] = None,
    guided: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Keep the cases that reach new code in this folder, and vary them and the corpus's cases.",
        ),
    ] = None,
    since: options.Since = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Fail only on what this commit of your compiler does not also do."),
    ] = None,
    build: options.Build = None,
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
    started = time.monotonic()
    from cubesmith.compilers.faults.catalog import stack_with
    from cubesmith.compilers.plugins.source import ProtocolError
    from cubesmith.compilers.selection import absent_in, choose_targets
    from cubesmith.generators.programs import check_profile
    from cubesmith.guidance.guide import Guidance
    from cubesmith.harness.campaign.aim import aim_of
    from cubesmith.harness.campaign.cores import available_cores
    from cubesmith.harness.campaign.earlier import findings_before
    from cubesmith.harness.campaign.plan import Plan, parse_shard
    from cubesmith.harness.campaign.run import Campaign
    from cubesmith.harness.campaign.state import seed_in, state_for
    from cubesmith.harness.cli.campaign_report import conclude, status_line
    from cubesmith.harness.cli.core.progress import live_status
    from cubesmith.harness.history.base import base_named
    from cubesmith.harness.history.probe import Probe
    from cubesmith.harness.records.folder import PROTOCOL_ERROR_FILE
    from cubesmith.runtimes.core.limits import LimitReached
    from cubesmith.triage.corpus import all_entries, known_bugs
    from cubesmith.triage.reduction.reducer import DEFAULT_BUDGET
    from cubesmith.triage.storage import write_atomically

    if guided == "":
        raise UsageError("--guided takes a folder, and was given an empty text")
    aim = aim_of(profile, focus or (), corpus)
    check_profile(profile := aim.profile)
    stack_with(inject or ())
    seconds = seconds_in(duration, "--time") if duration is not None else None
    limit = seconds_in(timeout, "--timeout")
    part, earlier = parse_shard(shard), findings_before(since, note) if since else None
    if programs and programs < part.number:
        raise UsageError(
            f"shard {part} has none of {counted(programs, 'program')}: --programs counts all shards"
        )
    probe = Probe(limit, not system_toolchains)
    against = base_named(base, plugins or (), build, probe, note) if base else None
    seed = seed_in(out) if seed is None and out else seed
    seed = fresh_seed() if seed is None else seed
    chosen = choose_targets(
        options.target_names(targets), not system_toolchains, note, plugins or (), counting=bool(guided)
    )
    check_profile(profile, absent_in(chosen))
    aim.check_within(absent_in(chosen))
    known = known_bugs(corpus, chosen, only_excused=no_known)
    out = out or fresh_folder(
        f"{time.strftime('%Y%m%d-%H%M%S')}-{seed}{f'-{part.number}' * (part.count > 1)}"
    )
    plan = Plan(
        seed=seed,
        profile=profile,
        targets=chosen,
        out=out,
        programs=programs,
        seconds=seconds or (None if programs else _DEFAULT_SECONDS),
        jobs=jobs,
        timeout=limit,
        faults=tuple(dict.fromkeys(inject or ())),
        known=known,
        ignores_known=no_known,
        shard=part,
        scheduler=scheduler,
        may_fetch=not system_toolchains,
        earlier=earlier,
        neighbours=aim.neighbours,
        base=against,
        guidance=Guidance(Path(guided), tuple(all_entries(corpus))) if guided else None,
        max_findings=max_findings,
        reduce_budget=DEFAULT_BUDGET if reduce_budget is None else reduce_budget,
    )
    state_for(plan)
    where = f"on {scheduler}" if scheduler else counted(jobs or available_cores(), "job")
    manner = "guided, " * bool(guided) + f"shard {part}, " * (part.count > 1)
    note(f"Seed {seed}, profile {profile}, {manner}{where}")
    for name, target in chosen.items():
        note(f"  {name}{'' if target.executes else ' (compile only)'}: {target.describe()}")
    campaign = Campaign(plan, note, started)
    try:
        with live_status(lambda: status_line(campaign)):
            campaign.run()
    except KeyboardInterrupt:
        note(f"Interrupted. To go on, give the same command --out {out}")
    except ProtocolError as error:
        write_atomically(path := out / PROTOCOL_ERROR_FILE, error.case_text)
        raise UsageError(f"{error}. The case is {path}") from None
    except (LimitReached, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
        raise UsageError(f"{cause}. Nothing is lost: to go on, give the same command --out {out}") from None
    raise typer.Exit(conclude(campaign))
