"""Do known bugs hide new ones? Plants each wrong rewrite in a campaign, which must report it as new."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.rewrite_table import LESS_ACCURATE, ON_A_GPU, REWRITES, WITHOUT_A_GPU
from benchmarks.rewriting import planted
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, Verdict
from cubesmith.compilers.selection import choose_targets
from cubesmith.harness.campaign.job import Job
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.run import Campaign
from cubesmith.language.traversal import statements
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.runtimes.core.defaults import TIMEOUT_SECONDS
from cubesmith.triage.corpus import known_bugs
from cubesmith.triage.finding import Finding


def _verdict(judge: Judge, valid: ValidCase) -> Verdict:
    (verdict,) = judge.judge([Trial(valid)])[0].values()
    return verdict


def _is_of_the_rewrite(finding: Finding, plan: Plan, plain: Judge) -> bool:
    valid = ValidCase(finding.case)
    if finding.flaky or _verdict(plain, valid) is not None:
        return False
    with closing(plan.judge()) as rewritten:
        return isinstance(_verdict(rewritten, valid), Failure)


def _put_down_to(finding: Finding, plan: Plan, plain: Judge) -> str:
    """Tells a known bug that took the blame for the rewrite from one that really struck."""
    listed = finding.programs.listed
    tried, _ = Job(plan, plain).tried(listed)  # as the campaign steered them
    passing = sum(not any(program.verdicts.values()) for program in tried)
    name = finding.known or f"another new finding, {finding.id}"
    return f"\n    {name}: {finding.programs.count} ({passing} of {len(listed)} pass without the rewrite)"


def _search(plan: Plan, plain: Judge) -> tuple[bool, str]:
    started, limit = time.monotonic(), 1
    while True:
        # In the same folder, a campaign goes on from where the last one stopped.
        (campaign := Campaign(replace(plan, max_findings=limit))).run()
        ledger, summary, seconds = (
            campaign.grouping.ledger,
            campaign.state.summary,
            time.monotonic() - started,
        )
        errors = f", {len(summary.errors)} internal errors" * bool(summary.errors)
        if found := next((new for new in ledger.new if _is_of_the_rewrite(new, plan, plain)), None):
            return True, (
                f"found at program {found.first_program + 1}, {seconds:.0f} s, {found.failure.kind}, "
                f"{len(statements(found.case))} statements, {len(ledger.new) - 1} other new findings{errors}"
            )
        if not campaign.grouping.is_full:
            failed = sum(record.failed for record in summary.targets.values())
            causes = "".join(_put_down_to(finding, plan, plain) for finding in ledger.findings)
            return (
                False,
                f"HIDDEN in {summary.programs} programs, {seconds:.0f} s, {failed} failed{errors}{causes}",
            )
        limit = len(ledger.new) + 1


def measure(name: str, seed: int, jobs: int, out: Path) -> tuple[bool, str]:
    """Whether the rewrite was found, and the line that says so."""
    rewrite = REWRITES[name]
    plain = choose_targets([rewrite.target], True, print)
    targets = {key: planted(name, target) for key, target in plain.items()}
    plan = Plan(
        seed=seed,
        profile=rewrite.profile,
        targets=targets,
        out=out / f"{name}-{seed}",
        programs=rewrite.programs,
        seconds=None,
        jobs=jobs,
        timeout=TIMEOUT_SECONDS,
        known=known_bugs(None, targets),
    )
    with closing(Judge(plain)) as judge:
        is_found, words = _search(plan, judge)
    return is_found, f"{name} ({rewrite.target}): {words}"


def main(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all of one half.")] = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="Take the half for an NVIDIA GPU.")] = False,
    parallel: Annotated[int, typer.Option(min=1, help="How many rewrites run at once.")] = 1,
    seed: int = 1,
    jobs: Annotated[int, typer.Option(min=1, help="For each campaign.")] = 1,
    out: Annotated[Path | None, typer.Option(help="Keep the campaigns here.")] = None,
) -> None:
    names = names or [rewrite.name for rewrite in ((*ON_A_GPU, *LESS_ACCURATE) if gpu else WITHOUT_A_GPU)]
    if unknown := [name for name in names if name not in REWRITES]:
        raise typer.BadParameter(f"no rewrite is called {unknown[0]}; there are {', '.join(REWRITES)}")
    found = dict.fromkeys(names, False)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(parallel, max_tasks_per_child=1) as pool,
    ):
        running = {pool.submit(measure, name, seed, jobs, out or Path(scratch)): name for name in found}
        for done in as_completed(running):
            if error := done.exception():  # the others may have run for an hour
                line = f"{running[done]}: NOT MEASURED, {error!r}"
            else:
                found[running[done]], line = done.result()
            print(line, flush=True)
    for kind, group in (("wrong", (*WITHOUT_A_GPU, *ON_A_GPU)), ("less accurate", LESS_ACCURATE)):
        if results := [found[rewrite.name] for rewrite in group if rewrite.name in found]:
            print(f"{sum(results)} of {len(results)} {kind} rewrites were reported as new")
    raise typer.Exit(not all(found.values()))


if __name__ == "__main__":
    typer.run(main)
