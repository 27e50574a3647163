"""`cubesmith bench --search`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.cli.core.output import note, say, say_table
from cubesmith.harness.measuring.search import TECHNIQUES, Search, median_of, search
from cubesmith.harness.text import counted
from cubesmith.language.errors import UsageError
from cubesmith.triage.corpus import all_entries


def techniques_in(text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in (name for name in names if name not in TECHNIQUES):
        raise UsageError(f"unknown technique {name!r}; the techniques are {', '.join(TECHNIQUES)}")
    return names


def _row(own: Sequence[Search], first: Sequence[Search]) -> list[str]:
    figures = [
        *([getattr(run, name) for run in own] for name in ("programs", "statements", "branches")),
        [len(run.bugs) for run in own],
        [run.seconds_for(len(other.bugs)) for run, other in zip(own, first, strict=True)],
        [run.unnamed for run in own],
    ]
    return [own[0].technique, *("-" if x is None else f"{x:,.0f}" for x in map(median_of, figures))]


def compare_searches(plan: Plan, techniques: Sequence[str], runs: int, *, as_json: bool) -> None:
    """The techniques take turns, so a drifting machine favours none."""
    entries, searches = all_entries(None), []
    for seed in range(plan.seed, plan.seed + runs):
        for technique in techniques:
            note(f"Searching with seed {seed}: {technique}")
            searches.append(search(replace(plan, seed=seed), technique, entries))
    if as_json:
        say(json.dumps({"format": 1, "searches": list(map(asdict, searches))}, indent=2))
        return
    rows = [searches[at :: len(techniques)] for at in range(len(techniques))]
    cores = counted(searches[0].jobs, "core")
    say(f"Medians of {counted(runs, 'run')}, each of {plan.seconds:g} s on {cores}:")
    head = [
        "programs",
        "statements",
        "branches",
        "listed bugs",
        f"s to as many as {techniques[0]}",
        "unnamed failures",
    ]
    say_table([["technique", *head], *(_row(own, rows[0]) for own in rows)])
