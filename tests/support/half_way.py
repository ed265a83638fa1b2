"""Scripted, simulated people for the two live studies that release 0.2.0 left half way.

The fixtures were made by running `first_half` under that release, and their `expected` folders by running
`second_half` and `conclude` on a copy under the same release. What a person does depends only on their number and on
what their page shows, so a later version has to give the same results.
"""

import json
import re
import zlib
from contextlib import contextmanager
from importlib.resources import files

from crowdtrial.analysis import analyze
from crowdtrial.config.modes import Mode
from crowdtrial.study.api import open_study
from crowdtrial.study.simulation.browser import browser_for, has_button
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.web.app import create_app
from crowdtrial.study.workspace import open_workspace
from tests.support.commands import command_json
from tests.support.labelling import Labeller
from tests.support.site import Site, Visitor

CLASSES = ["cooking", "gardening", "travel", "music"]
LEFT_IN_A_TRIAL, LEFT_AT_THE_SURVEY = 5, 4
PRESSES_ONE_BUTTON = 8
"""This person is excluded by the defaults of 0.2.0, so one more person than the quotas ask for takes part."""
PEOPLE = 11


@contextmanager
def live_site(folder, now):
    clock = VirtualClock(now)
    with open_workspace(folder, Mode.LIVE) as workspace, browser_for(create_app(workspace, clock)) as browser:
        yield Site(workspace, clock, browser)


def first_half(site, query):
    """Return what `second_half` needs: the time, the link's parameters and the pages of those who are still at work."""
    for number in range(LEFT_AT_THE_SURVEY):
        _answer_survey(_work(_start(site, query, number), number), number)
    at_survey = _work(_start(site, query, LEFT_AT_THE_SURVEY), LEFT_AT_THE_SURVEY)
    in_trial = _work(_start(site, query, LEFT_IN_A_TRIAL), LEFT_IN_A_TRIAL, stop_after=3)
    site.set_run(alive_at=site.clock.now)
    return {"now": site.clock.now, "query": query, "at_survey": at_survey.url, "in_trial": in_trial.url}


def second_half(folder, left):
    with live_site(folder, left["now"]) as site:
        in_trial = Visitor(site, site.browser.request("GET", left["in_trial"]))
        _answer_survey(_work(in_trial, LEFT_IN_A_TRIAL), LEFT_IN_A_TRIAL)
        _answer_survey(Visitor(site, site.browser.request("GET", left["at_survey"])), LEFT_AT_THE_SURVEY)
        for number in range(LEFT_IN_A_TRIAL + 1, PEOPLE):
            command_json("status", folder, "--live")  # It screens those who have finished, as a server would.
            _answer_survey(_work(_start(site, left["query"], number), number), number)


def conclude(folder):
    """Stop, pay, export and analyse. The tables go to `tables`, and the report to `report`."""
    with open_study(folder, "live") as study:
        study.stop()
        study.pay()
        study.export()
    return analyze(folder / "tables", folder / "report")


def _start(site, query, number):
    site.clock.sleep(5)
    return site.join(**query, id=f"simulated-{number}").press("consent").press("start")


def _work(visitor, number, stop_after=None):
    is_labelling = visitor.site.workspace.study.task.kind == "labelling"
    (_label if is_labelling else _teach)(visitor, number, stop_after)
    visitor.reload()
    return visitor


def _label(visitor, number, stop_after):
    labeller, answered = Labeller(visitor), 0
    while not labeller.reply["ended"] and answered != stop_after:
        visitor.site.clock.sleep(1 + number % 3)
        labeller.do("label", choice=_choice(labeller.shown["text"], number))
        answered += 1


def _teach(visitor, number, stop_after):
    for _ in range(stop_after or 6):
        shown = visitor.reply["shown"]
        actions = []
        for position, text in enumerate(shown["documents"]):
            visitor.site.clock.sleep(1 + number % 3)
            actions.append(
                visitor.action("label_doc", round=shown["round"], position=position, label=_choice(text, number))
            )
        assert not visitor.send(*actions, visitor.action("submit", round=shown["round"]))["refused"]
    if not stop_after:
        visitor.finish()


def _choice(text, number):
    """Return the right class for about six texts in seven."""
    if number == PRESSES_ONE_BUTTON:
        return 0
    lines = files("crowdtrial.study.corpus").joinpath("practice-model-written.jsonl").read_text("utf-8").splitlines()
    right = next(CLASSES.index(each["label"]) for each in map(json.loads, lines) if each["text"] == text)
    is_wrong = zlib.crc32(f"{number} {text}".encode()) % 7 == 0
    return (right + is_wrong) % len(CLASSES)


def _answer_survey(visitor, number):
    assert has_button(visitor.page, "survey")
    [questionnaire] = re.findall(r'id="questionnaire" value="([^"]*)"', visitor.page.text)
    visitor.site.clock.sleep(4)
    visitor.press("survey", questionnaire=questionnaire, survey_comments=f"Model-written remark {number}.")
