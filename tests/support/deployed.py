"""A deployment folder, run without Docker: its Dockerfile's steps in a new environment, behind its Caddyfile."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sysconfig
import venv
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from devtools.processes import free_port, wait_until
from tests.support.needs import program

LOOPBACK_ONLY = """
	local_certs
	skip_install_trust
	auto_https disable_redirects
	ocsp_stapling off
	default_bind 127.0.0.1
"""
"""Caddy's own authority, which it adds to no trust store. The Caddyfile itself switches off the admin endpoint."""


class Container:
    """`root` stands for the container's file system."""

    def __init__(self, folder, root, secrets):
        self.root = root
        self.port = free_port()
        self.url = f"https://localhost:{free_port()}"
        self.authority = root / "authority.crt"
        self.environment = secrets | {
            "PATH": f"{root}/env/bin:/usr/bin:/bin",
            "CROWDTRIAL_PUBLIC_URL": self.url,
            "SSL_CERT_FILE": str(self.authority),
            "PIP_NO_INDEX": "1",
            "PIP_QUIET": "1",
        }
        self.process = None
        self._make_environment()
        for line in (folder / "Dockerfile").read_text().splitlines():
            self._follow(folder, *line.split(" ", 1))

    def _make_environment(self):
        """The dependencies are this environment's, since a test reaches no index. pip checks them all the same."""
        venv.create(self.root / "env")
        packages = next(self.root.glob("env/lib/*/site-packages"))
        for installed in Path(sysconfig.get_path("purelib")).iterdir():
            if "crowdtrial" not in installed.name and installed.name != "__pycache__":
                (packages / installed.name).symlink_to(installed)
        (self.root / "app").mkdir()
        (self.root / "data").mkdir()

    def _follow(self, folder, step, text):
        text = re.sub(r"(?<![\w.])/(app|data)\b", rf"{self.root}/\1", text)
        if step == "COPY":
            source, target = text.split()
            (shutil.copytree if (folder / source).is_dir() else shutil.copy)(folder / source, target)
        elif step == "RUN":
            subprocess.run(["sh", "-c", f"python -m {text}"], env=self.environment, cwd=self.root, check=True)
        elif step == "ENV":
            self.environment |= dict(pair.split("=") for pair in shlex.split(text))
        elif step == "CMD":
            # Another user might not be able to read this Python.
            here = {"0.0.0.0": "127.0.0.1", "8000": str(self.port), "1000": str(os.getuid())}
            self.command = [here.get(word, word) for word in json.loads(text)]
        else:
            assert step in ("FROM", "EXPOSE", "HEALTHCHECK", "#")

    def start(self):
        self.process = subprocess.Popen(self.command, env=self.environment, cwd=self.root)
        wait_until(self._is_healthy, 180)

    def _is_healthy(self):
        assert self.process.poll() is None
        with suppress(httpx.TransportError):
            trusted = ssl.create_default_context(cafile=self.authority)
            return httpx.get(f"{self.url}/health", verify=trusted, trust_env=False, timeout=30).is_success

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@contextmanager
def caddy_in_front(folder, container):
    home = container.root / "caddy"
    home.mkdir()
    text = (folder / "Caddyfile").read_text()
    assert "admin off" in text
    text = text.replace("{", "{" + LOOPBACK_ONLY, 1).replace("server:8000", f"127.0.0.1:{container.port}")
    (home / "Caddyfile").write_text(text)
    environment = {"HOST_NAME": container.url.removeprefix("https://"), "HOME": str(home), "PATH": os.defpath}
    with subprocess.Popen([program("caddy"), "run", "--config", "Caddyfile"], cwd=home, env=environment) as caddy:
        try:
            wait_until(lambda: list(home.rglob("localhost.crt")))
            container.authority.write_bytes(next(home.rglob("root.crt")).read_bytes())
            yield
        finally:
            caddy.kill()


@contextmanager
def deployed(folder, secrets):
    with ExitStack() as stack:
        root = Path(stack.enter_context(TemporaryDirectory()))
        container = Container(folder, root, secrets)
        stack.enter_context(caddy_in_front(folder, container))
        stack.callback(container.kill)
        container.start()
        yield container
