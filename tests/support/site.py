"""A study served in this process on a clock that the test moves, and a participant's requests to it."""

from collections import defaultdict
from contextlib import contextmanager
from io import StringIO
from itertools import count

import pandas as pd

from crowdtrial.study.export.folder import export
from crowdtrial.study.simulation.browser import browser_for, trial_data
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.store import log
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.web.app import create_app
from crowdtrial.study.workspace import open_workspace

DOCUMENTS_ONLY = {"name": "documents", "documents": "uncertain"}
FULL = {"name": "full", "word_queries": True, "volunteering": True, "learner": "dualist"}
_AS_PAGE = {"evidence": {}}


def exported(workspace, now=0):
    """The study's tables by file stem, as an export's files read."""
    out = workspace.folder / "tables"
    export(workspace, out, now)
    return {path.stem: pd.read_csv(path, keep_default_na=False) for path in out.glob("*.csv")}


def exported_for(workspace, url):
    """The same, with only the rows of the participant whose page this is."""
    with workspace.store.read() as session:
        pseudonym = by_token(session, url.rpartition("/")[2]).pseudonym
    own = {name: t[t.participant == pseudonym] for name, t in exported(workspace).items() if "participant" in t}
    # Read again, so that nobody else's rows decide a column's type.
    return {name: pd.read_csv(StringIO(t.to_csv(index=False)), keep_default_na=False) for name, t in own.items()}


class Site:
    def __init__(self, workspace, clock, browser):
        self.workspace, self.clock, self.browser = workspace, clock, browser
        self._browsers = defaultdict(browser.another)

    def join(self, worker="ann", **query):
        """Each ID has a browser of its own, and so has each visit without one."""
        query = query or {"id": worker}
        browser = self._browsers[query["id"]] if query.get("id") else self.browser.another()
        return Visitor(self, browser.request("GET", "/join", params=query), browser)

    def started(self, worker="ann"):
        return self.join(worker).press("consent").press("start")

    def tables(self):
        return exported(self.workspace, self.clock.now)

    def set_run(self, **values):
        self.workspace.store.set_run(**values)


class Visitor:
    _ids = count()

    def __init__(self, site, page, browser=None):
        self.site, self.page, self.browser = site, page, browser or site.browser
        self.url = page.url.path
        self.token = self.url.rpartition("/")[2]

    def press(self, step, **fields):
        self.page = self.browser.press(self.url, step, **fields)
        return self

    def reload(self):
        self.page = self.browser.request("GET", self.url)
        return self.page

    @property
    def reply(self):
        return trial_data(self.reload())["reply"]

    @property
    def row(self):
        with self.site.workspace.store.read() as session:
            return by_token(session, self.token)

    @property
    def trial(self):
        return self.row.trial

    @property
    def log(self):
        with self.site.workspace.store.read() as session:
            return log.read(session, self.trial.id)

    def action(self, name, **data):
        """An action made a second from now, to which the clock is moved."""
        self.site.clock.sleep(1)
        seconds = self.site.clock.now - ((self.trial and self.trial.started_at) or 0)
        return {"id": f"a{next(self._ids)}", "name": name, "seconds": seconds, "data": {"round": 0} | data} | _AS_PAGE

    def send(self, *actions, **body):
        return self.browser.sync(self.url, actions=actions, **body)

    def act(self, name, **data):
        return self.send(self.action(name, **data))

    def finish(self):
        self.site.clock.now = max(self.site.clock.now, self.trial.deadline)
        self.send(finish=True)
        self.reload()
        return self


@contextmanager
def open_site(folder, clock=None, standin_url="http://127.0.0.1:9"):
    clock = clock or VirtualClock()
    with open_workspace(folder) as workspace, browser_for(create_app(workspace, clock, standin_url)) as browser:
        yield Site(workspace, clock, browser)
