"""A study served on a loopback port: by a thread whose clock can be put forward, or by the real command."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from crowdtrial.hits.connect import open_standin
from crowdtrial.study.web import server
from crowdtrial.study.web.app import create_app
from crowdtrial.study.workspace import open_workspace

COMMAND = [sys.executable, "-m", "crowdtrial.study"]


@dataclass
class Served:
    workspace: object
    standin: object
    url: str
    ahead: float = 0.0
    """How many seconds the server's clock has been put forward."""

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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The wait timed out."
        time.sleep(0.02)
    return value


def answers(url):
    try:
        return httpx.get(url, verify=False, trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


class ServerProcess:
    """`crowdtrial serve`, which can be killed and started again on the same port. Its output goes to `log`."""

    def __init__(self, folder, *flags):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder.with_name(f"serve-{self.port}.log")
        self._command = [*COMMAND, "serve", str(folder), "--port", str(self.port), "--marketplace-port", "0", *flags]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_until(lambda: self.process.poll() is not None or answers(f"{self.url}/health"))
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()
