"""A study served on a loopback port by a thread whose clock can be put forward."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

from crowdtrial.hits.connect import open_standin
from crowdtrial.study.web import server
from crowdtrial.study.web.app import create_app
from crowdtrial.study.workspace import open_workspace


@dataclass
class Served:
    workspace: object
    standin: object
    url: str
    ahead: float = 0.0
    """How many seconds the server's clock has been put forward."""
    link: str = ""
    """The one with which a test's participant came."""

    def clock(self):
        return time.time() + self.ahead


@contextmanager
def served(folder):
    """The stand-in is at `localhost` and the study at 127.0.0.1, which browsers take for different sites."""
    with (
        open_workspace(folder) as workspace,
        server.listening("127.0.0.1", 0) as listener,
        open_standin(workspace.study.recruitment, folder).serving() as standin,
    ):
        site = Served(workspace, standin, server.url_of(listener))
        standin.trial_url, standin.url = site.url, standin.url.replace("127.0.0.1", "localhost")
        running = server.server_for(create_app(workspace, site.clock, standin.url))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield site
        finally:
            running.should_exit = True
            thread.join()
