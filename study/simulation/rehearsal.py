"""Run a whole study with simulated workers: the launch, the trials, replacements and pay."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crowdtrial.hits.connect import open_standin
from crowdtrial.hits.standins.base import StandIn
from crowdtrial.study.designs.variants import variants
from crowdtrial.study.participants.quotas import SequenceCounts, sequence_counts
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.payment.rules.snapshot import RECORDS_LAG_SECONDS
from crowdtrial.study.payment.rules.statements import PayStatement, pay_statements
from crowdtrial.study.recruitment.launch import launch, stop, top_up_places
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.recruitment.reset_rehearsal import reset_rehearsal
from crowdtrial.study.simulation.browser import browser_for
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.simulation.worker import Simulation, block_finder, work
from crowdtrial.study.trials.engine import GRACE_SECONDS
from crowdtrial.study.web.app import create_app
from crowdtrial.study.workspace import Workspace

MEAN_SECONDS_BETWEEN_ARRIVALS = 10
SECONDS_UNTIL_PAY = 24 * 3600
"""By then, nobody can still hand in a place, so compensation is due."""
MOST_WORKERS_PER_PLACE = 3
"""Recruitment gives up here, since a study that excludes nearly everyone would never fill."""


@dataclass(frozen=True)
class Rehearsed:
    """The result of a rehearsal."""

    counts: dict[str, SequenceCounts]
    statements: list[PayStatement]
    charged_cents: int
    """What the marketplace took from the account, with fees."""
    now: float


def rehearse(workspace: Workspace, progress: Callable[[int, int], None] = lambda done, total: None) -> Rehearsed:
    """Run the study with simulated workers, in place of any earlier rehearsal."""
    study = workspace.study
    clock = VirtualClock()
    block_at = block_finder(workspace)
    longest = max(study.task_of(block).seconds for block in variants(study).values())
    progress(0, 1)
    reset_rehearsal(workspace, simulated=True)
    standin = open_standin(study.recruitment, workspace.folder, clock, balance_cents=10**10)
    market = open_market_session(workspace, clock, standin, clock.sleep)
    wanted = sum(study.quotas.values())
    workers = 0
    gaps = np.random.default_rng(study.seed)
    with (
        workspace.store.database.expendable_writes(),
        browser_for(create_app(workspace, clock, standin.url)) as browser,
    ):
        simulation = Simulation(study, block_at, browser, clock)
        recruiting = launch(market)
        while not recruiting.stopped and workers < MOST_WORKERS_PER_PLACE * wanted + 20:
            arrivals = clock.now + gaps.exponential(MEAN_SECONDS_BETWEEN_ARRIVALS, recruiting.missing).cumsum()
            wave = [work(simulation, standin, workers + number, float(time)) for number, time in enumerate(arrivals)]
            workers += len(wave)
            for left in clock.run(wave):
                progress(workers - left, workers + 1)
            clock.sleep(longest + GRACE_SECONDS + 1)
            recruiting = top_up_places(market)
    stop(market)
    clock.sleep(SECONDS_UNTIL_PAY)
    receipt = pay(market)
    clock.sleep(RECORDS_LAG_SECONDS)
    if _claim_compensation(standin, workers) or workspace.policy.bonus_is_queued:
        receipt = pay(market)
    with workspace.store.read() as session:
        counts = sequence_counts(session, study.quotas, clock.now)
    charged = standin.truth().charged_cents if workspace.policy.moves_money else receipt.after.budget.spent
    return Rehearsed(counts, pay_statements(receipt.after), charged, clock.now)


def _claim_compensation(standin: StandIn, workers: int) -> bool:
    """Have everyone who is offered a compensation HIT take it, and return whether anyone did."""
    accepted = [standin.accept(standin.worker_id(number)) for number in range(workers)]
    places = [place for place in accepted if place]
    for place in places:
        standin.hand_in(place, "")
    return bool(places)
