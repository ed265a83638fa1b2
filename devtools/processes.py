"""Run the real command in a process of its own, and wait for it to answer."""

import socket
import subprocess
import sys
import time

import httpx

COMMAND = [sys.executable, "-m", "crowdtrial.study"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The wait timed out."
        time.sleep(0.02)
    return value


def answers(url):
    """Return whether a GET of the address gives 200."""
    try:
        return httpx.get(url, verify=False, trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


class ServerProcess:
    """This runs `crowdtrial serve`, which can be killed and started again on its port. Its output goes to `log`."""

    def __init__(self, folder, *flags, environment=None):
        self._environment = environment
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder.with_name(f"serve-{self.port}.log")
        self._command = [*COMMAND, "serve", str(folder), "--port", str(self.port), "--marketplace-port", "0", *flags]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._environment)
        wait_until(lambda: self.process.poll() is not None or answers(f"{self.url}/health"))
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()
