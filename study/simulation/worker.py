"""Simulate one worker, from taking a place on the marketplace to handing in a code."""

from collections.abc import Callable, Generator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import httpx
import numpy as np

from crowdtrial.config.study import Study
from crowdtrial.hits.standins.base import StandIn, WorkerRefused
from crowdtrial.study.simulation.browser import Browser, code_on, element, has_button, trial_data
from crowdtrial.study.simulation.respondent import Respondent
from crowdtrial.study.simulation.virtual_clock import Process, VirtualClock
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, runner_of
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.workspace import Workspace

SPAMMERS = 0.05
DECLINERS = 0.02
DROP_OUTS = 0.06
WITHDRAWING_DROP_OUTS = 0.3
_LATENCY_SECONDS = 0.1


@dataclass(frozen=True)
class Simulation:
    """Everything that the workers of one simulation share."""

    study: Study
    block_at: Callable[[str], tuple[Crowd, int]]
    """Given a participant's URL, this returns the crowd of the block that they are on, and their number of blocks."""
    browser: Browser
    clock: VirtualClock


@dataclass(frozen=True)
class WorkerHabits:
    spams: bool = False
    declines: bool = False
    drops_out: bool = False
    withdraws: bool = False


def block_finder(workspace: Workspace) -> Callable[[str], tuple[Crowd, int]]:
    """Load the corpora, and return the function for `Simulation.block_at`."""
    crowds = {variant: runner_of(workspace.study).crowd(task) for variant, task in workspace.tasks.items()}

    def block_at(url: str) -> tuple[Crowd, int]:
        with workspace.store.read() as session:
            participant = by_token(session, url.rpartition("/")[2])
        assert participant.trial
        block = workspace.design.block(participant.sequence, participant.trial.block)
        return crowds[block.variant], len(participant.trials)

    return block_at


def work(simulation: Simulation, standin: StandIn, number: int, arrives_at: float) -> Process:
    """Take a place as the worker with this number, do the study, and hand in the code or give the place back."""
    rng = np.random.default_rng([simulation.study.seed, number])
    habits = WorkerHabits(*map(bool, rng.random(4) < (SPAMMERS, DECLINERS, DROP_OUTS, WITHDRAWING_DROP_OUTS)))
    yield arrives_at
    place = standin.accept(standin.worker_id(number))
    if place is None or place.url is None:
        return
    page = yield from take_part(simulation, place.url, number, rng, habits)
    with suppress(WorkerRefused):
        code = code_on(page)
        if code:
            standin.hand_in(place, code)
        else:
            standin.give_back(place)


def take_part(
    simulation: Simulation, link: str, number: int, rng: np.random.Generator, habits: WorkerHabits
) -> Generator[float, None, httpx.Response]:
    """Go from opening the link to the last page, and return that page."""
    simulation = replace(simulation, browser=simulation.browser.another())
    study, browser, clock = simulation.study, simulation.browser, simulation.clock
    page = browser.request("GET", link).raise_for_status()
    url = str(page.url)
    if has_button(page, "consent"):
        yield clock.now + rng.uniform(10, 40)
        page = browser.press(url, "decline" if habits.declines else "consent")
    respondent = Respondent(study, np.random.default_rng([study.seed, number, 1]), habits.spams)
    traits = None
    while True:
        page = yield from _answer_questionnaires(simulation, url, page, respondent, rng)
        if not has_button(page, "start"):
            return page
        yield clock.now + rng.uniform(20, 90) + (study.design.pause_seconds if traits else 0)
        crowd, blocks = simulation.block_at(url)
        page = browser.press(url, "start", **respondent.comprehension())
        if not element(page, "trial-data"):
            continue
        data = trial_data(page)
        # Every block's player begins from the same draws, so that a person is as quick and as careful in each.
        if traits is None:
            traits = deepcopy(rng)
            player = crowd(data["page"], rng, habits.spams)
        else:
            block_rng = deepcopy(traits)
            player = crowd(data["page"], block_rng, habits.spams)
            # Once the player is made, each block has luck of its own.
            block_rng.bit_generator.state = np.random.PCG64([study.seed, number, 2, data["block"]]).state
        stays = data["duration"]
        if habits.drops_out and data["block"] == number % blocks + 1:
            usual = data["duration"] if data["timed"] else 60 * study.task.working_minutes
            stays = usual * rng.uniform(0.05, 0.7)
        has_ended = yield from _play_trial(simulation, url, player, data, stays)
        if not has_ended:
            return browser.press(url, "withdraw") if habits.withdraws else page
        page = browser.request("GET", url)


def _answer_questionnaires(
    simulation: Simulation, url: str, page: httpx.Response, respondent: Respondent, rng: np.random.Generator
) -> Generator[float, None, httpx.Response]:
    """Answer questionnaires, and return the first page that is not one."""
    while has_button(page, "survey"):
        minutes, fields = respondent.fill_in(page)
        yield simulation.clock.now + rng.uniform(5, 30) + 45 * minutes
        page = simulation.browser.press(url, "survey", **fields)
    return page


def _play_trial(
    simulation: Simulation, url: str, player: Player, data: Json, stays: float
) -> Generator[float, None, bool]:
    """Work for `stays` seconds, sending each round's actions together. Return whether the trial came to its end."""
    clock = simulation.clock
    ids = count()
    reply = data["reply"]
    sync = partial(simulation.browser.sync, url, block=data["block"])
    start = clock.now
    while "shown" in reply:
        seconds = clock.now - start
        actions = []
        for step in player(reply["shown"], reply["state"]):
            seconds += step.pause
            if seconds < stays:
                actions.append({"id": f"a{next(ids)}", "name": step.name, "seconds": seconds, "data": step.data})
        yield start + min(seconds, stays) + _LATENCY_SECONDS
        reply = sync(actions=actions, rounds=reply["rounds"])
    if reply["ended"] or stays < data["duration"]:
        return bool(reply["ended"])
    yield start + stays + _LATENCY_SECONDS
    return bool(sync(rounds=reply["rounds"], finish=True)["ended"])
