"""One simulated worker, from taking a place on the marketplace to handing in a code."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import numpy as np

from crowdtrial.config.study import Study
from crowdtrial.hits.standins.base import StandIn, WorkerRefused
from crowdtrial.study.simulation.browser import Browser, code_on, offers, trial_data
from crowdtrial.study.simulation.timeline import Process, Timeline
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player

SPAMMERS = 0.05
DECLINERS = 0.02
DROP_OUTS = 0.06
WITHDRAWING_DROP_OUTS = 0.3
_LATENCY_SECONDS = 0.1


@dataclass(frozen=True)
class Scene:
    """What all workers of one simulation share."""

    study: Study
    crowd: Crowd
    standin: StandIn
    browser: Browser
    clock: Timeline


def work(scene: Scene, number: int, arrives_at: float) -> Process:
    study, browser, clock = scene.study, scene.browser, scene.clock
    rng = np.random.default_rng([study.seed, number])
    spams, declines, drops_out, withdraws = rng.random(4) < (SPAMMERS, DECLINERS, DROP_OUTS, WITHDRAWING_DROP_OUTS)
    yield arrives_at
    place = scene.standin.accept(scene.standin.worker_id(number))
    if place is None or place.url is None:
        return
    page = browser.request("GET", place.url).raise_for_status()
    url = str(page.url)
    if offers(page, "consent"):
        yield clock.now + rng.uniform(10, 40)
        page = browser.press(url, "decline" if declines else "consent")
    if offers(page, "start"):
        yield clock.now + rng.uniform(20, 90)
        checks = {f"check{n}": str(c.options.index(c.answer)) for n, c in enumerate(study.pages.comprehension)}
        data = trial_data(browser.press(url, "start", **checks))
        player = scene.crowd(data["page"], rng, bool(spams))
        stays = study.task.seconds * (rng.uniform(0.05, 0.7) if drops_out else 1)
        if (yield from _play(scene, url, player, data["reply"], stays)):
            page = browser.request("GET", url)
        elif withdraws:
            page = browser.press(url, "withdraw")
    if offers(page, "survey"):
        yield clock.now + rng.uniform(5, 30)
        choices = {f"survey_{q.name}": str(rng.integers(len(q.options))) for q in study.pages.survey if q.options}
        page = browser.press(url, "survey", **choices)
    with suppress(WorkerRefused):
        if code := code_on(page):
            scene.standin.hand_in(place, code)
        else:
            scene.standin.give_back(place)


def _play(scene: Scene, url: str, player: Player, reply: Json, stays: float) -> Generator[float, None, bool]:
    """Works for `stays` seconds, sending a round's actions together. Returns whether the trial came to its end."""
    clock, ids = scene.clock, count()
    start = clock.now
    while "shown" in reply:
        seconds, actions = clock.now - start, []
        for step in player(reply["shown"], reply["state"]):
            if (seconds := seconds + step.pause) < stays:
                actions.append({"id": f"a{next(ids)}", "name": step.name, "seconds": seconds, "data": step.data})
        yield start + min(seconds, stays) + _LATENCY_SECONDS
        reply = scene.browser.sync(url, actions=actions, rounds=reply["rounds"])
    if reply["ended"] or stays < scene.study.task.seconds:
        return bool(reply["ended"])
    yield start + stays + _LATENCY_SECONDS
    return bool(scene.browser.sync(url, rounds=reply["rounds"], finish=True)["ended"])
