"""What runs in a Dask worker: it keeps jobs from batch to batch, as a campaign does on one machine."""

import itertools
import logging
import os
import socket
import threading
from dataclasses import dataclass, field, replace

from cubesmith.compilers.selection import choose_targets, plugin_options
from cubesmith.guidance.recipes import Recipes
from cubesmith.harness.campaign.job import Batch
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.slots import LocalSlot
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import UsageError

_IDLE_SECONDS = 120  # a campaign that was killed never says that it has finished


@dataclass(slots=True)
class _CampaignJobs:
    """One campaign's jobs in this process."""

    plan: Plan
    idle: list[LocalSlot] = field(default_factory=list)
    busy: set[LocalSlot] = field(default_factory=set)
    timer: threading.Timer | None = None


_campaigns: dict[str, _CampaignJobs] = {}
_lock = threading.Lock()
_turns = itertools.count(os.getpid())  # so that several workers on one machine start at different GPUs


def _for_this_machine(plan: Plan) -> Plan:
    """Findings are reduced where the campaign was started, so both must have the same toolchains."""
    here = f"the Dask worker on {socket.gethostname()}"
    options = plugin_options(plan.targets.values())
    try:
        names = list(map(str, plan.targets))
        found = choose_targets(
            names, plan.may_fetch, logging.getLogger("cubesmith").warning, options, counting=plan.has_counters
        )
    except UsageError as error:
        raise UsageError(f"{here}: {error}") from None
    for target in found.values():
        target.release()  # no job can take the worker that answered the probe
    for name, wanted in plan.targets.items():
        if found[name].versions != wanted.versions:
            raise UsageError(f"{here} runs {name} on {found[name].describe()}, not on {wanted.describe()}")
    return replace(plan, targets=found)


def run_batch(campaign: str, version: str, plan: Plan, programs: range, recipes: Recipes) -> Batch:
    if version != VERSION:
        raise UsageError(f"the Dask worker on {socket.gethostname()} has cubesmith {VERSION}, not {version}")
    with _lock:
        if campaign not in _campaigns:
            _campaigns[campaign] = _CampaignJobs(_for_this_machine(plan))
        jobs = _campaigns[campaign]
        if jobs.timer:
            jobs.timer.cancel()
        jobs.busy.add(slot := jobs.idle.pop() if jobs.idle else LocalSlot(jobs.plan, next(_turns)))
    try:
        return slot.run(programs, recipes)
    finally:
        with _lock:
            jobs.busy.remove(slot)
            if _campaigns.get(campaign) is jobs:
                jobs.idle.append(slot)
                _start_timer(campaign, jobs)
            else:
                slot.close()


def _start_timer(campaign: str, jobs: _CampaignJobs) -> None:
    if not jobs.busy:
        jobs.timer = threading.Timer(_IDLE_SECONDS, finish, [campaign, True])
        jobs.timer.daemon = True
        jobs.timer.start()


def finish(campaign: str, only_if_idle: bool = False) -> None:
    with _lock:
        if (jobs := _campaigns.get(campaign)) is None or (only_if_idle and jobs.busy):
            return
        del _campaigns[campaign]
        for slot in jobs.busy:
            slot.interrupt()
        for slot in jobs.idle:
            slot.close()
