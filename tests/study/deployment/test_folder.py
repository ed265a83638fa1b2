"""The folder that `deploy` writes, and the first start of its container."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version

import httpx
import pytest
import yaml
from starlette.responses import PlainTextResponse

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.api import deploy_study, open_study
from crowdtrial.study.deployment.start import prepare
from crowdtrial.study.designs.registrations import read_registrations
from crowdtrial.study.recruitment.barring import earlier_workers
from crowdtrial.study.web.server import server_for
from crowdtrial.study.workspace import open_workspace
from devtools import readers
from devtools.corpora import write_corpus
from devtools.studies import write_study
from tests.support.commands import printed
from tests.support.needs import ROOT
from tests.support.recruiting import edit_study


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_folder_has_all_that_the_study_needs_and_nothing_private(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "earlier.csv").write_text("worker,amount\nann,987.65\n")
    corpus = {"path": str(write_corpus(home / "texts.csv")), "classes": {}}
    recruitment = {"marketplace": "prolific", "bar_studies": ["../earlier.csv"], "public_url": "https://a.example.org"}
    folder = write_study(home / "study", name="Étude 1: $x", corpus=corpus, recruitment=recruitment)
    (folder / ".env").write_text("PROLIFIC_API_TOKEN=hush-hush")
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "hush-hush")
    with open_study(folder) as study:
        study.register()
    with open_workspace(folder) as workspace:
        content = workspace.design.fingerprint
        secret = workspace.store.keys.secret

    out = tmp_path / "online"
    assert "PROLIFIC_API_TOKEN" in printed("deploy", folder, "--out", out)
    shutil.rmtree(home)

    files = files_of(out)
    with zipfile.ZipFile(next(out.glob("wheels/*.whl"))) as wheel:
        files |= {name: wheel.read(name) for name in wheel.namelist()}
    for private in (str(tmp_path), str(ROOT), "hush-hush", secret, "987.65"):
        assert [name for name, data in files.items() if private.encode() in data] == []
    assert "crowdtrial/study/deployment/templates/Dockerfile.jinja" in files
    assert f"icu4py=={version('icu4py')}" in files["constraints.txt"].decode().split()
    assert b"pytest" not in files["constraints.txt"]

    compose = yaml.safe_load(files["compose.yaml"])
    assert re.fullmatch(r"etude-1-x-[0-9a-f]{6}", compose["name"])
    assert tomllib.loads(files["fly.toml"].decode())["app"] == compose["name"]
    asked = set(re.findall(r"\$\{(\w+):\?", files["compose.yaml"].decode()))
    assert asked == set(re.findall(r"(?m)^(\w+)=", files["env.example"].decode()))
    assert asked == {"HOST_NAME", "CROWDTRIAL_DASHBOARD_PASSWORD", "PROLIFIC_API_TOKEN"}

    with open_workspace(prepare(out / "study", tmp_path / "disk", "https://b.example.org"), Mode.LIVE) as moved:
        assert (moved.design.fingerprint, moved.public_url) == (content, "https://b.example.org")
        assert earlier_workers(moved) == {"ann"}
        assert read_registrations(moved.folder)[-1].design_differences(moved.design) == []


def test_a_table_of_items_goes_along(tmp_path):
    folder = readers.write_study(tmp_path / "study", items_file="../items.csv")
    item = tomllib.loads((folder / "study.toml").read_text())["task"]["items"][0]
    (tmp_path / "items.csv").write_text(f"id,topic\n{item['id']},{item['topic']}\n")
    out = deploy_study(folder, tmp_path / "deep" / "online").out
    with open_workspace(out / "study") as workspace:
        assert workspace.task.facts()["trial"] == {"items": 1}


def test_a_new_image_changes_neither_the_data_nor_the_secrets(tmp_path):
    folder = write_study(tmp_path / "study")
    out = deploy_study(folder, tmp_path / "online").out
    (out / ".env").write_text("mine")
    running = prepare(out / "study", tmp_path / "disk", "https://a.example.org")
    (running / "study.sqlite").write_text("people")
    before = files_of(running)

    edit_study(folder, "title", "Another title")
    deploy_study(folder, out)
    assert files_of(prepare(out / "study", tmp_path / "disk", "https://b.example.org")) == before
    assert (out / ".env").read_text() == "mine"
    with pytest.raises(UserError, match="the deployment of 'practice'"):
        deploy_study(write_study(tmp_path / "other", name="other"), out)


@pytest.mark.skipif(sys.platform == "win32" or os.getuid() != 0, reason="only root has root to give up")
def test_the_server_gives_up_root_and_gets_the_disk(tmp_path):
    (tmp_path / "copied in").touch()
    script = (
        "import os, pathlib, sys; from crowdtrial.study.deployment.start import give_up_root; "
        "give_up_root(pathlib.Path(sys.argv[1]), 1000); print(*os.getresuid(), *os.getresgid(), *os.getgroups())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split() == ["1000"] * 6
    assert (tmp_path / "copied in").stat().st_uid == 1000


def test_a_launched_study_cannot_start_afresh(tmp_path):
    folder = write_study(tmp_path / "study")
    with open_workspace(folder, Mode.LIVE) as workspace:
        workspace.store.set_run(launched=True)
    made = deploy_study(folder, tmp_path / "online")
    assert "Bring a backup" in made.notes[0]
    with pytest.raises(UserError, match="Bring a backup"):
        prepare(made.out / "study", tmp_path / "disk", None)


def test_a_secret_in_the_study_file_is_refused(tmp_path):
    folder = write_study(tmp_path / "study", recruitment={"options": {"api_key": "hush"}})
    with pytest.raises(UserError, match=r"recruitment\.options\.api_key.*environment variable"):
        deploy_study(folder, tmp_path / "online")
    assert not (tmp_path / "online").exists()


def test_the_rate_limits_see_the_address_that_the_proxy_saw(tmp_path, monkeypatch):
    async def echo(scope, receive, send):
        await PlainTextResponse(scope["client"][0])(scope, receive, send)

    def address_seen(headers):
        config = server_for(echo).config
        config.load()
        client = httpx.AsyncClient(transport=httpx.ASGITransport(config.loaded_app, client=("172.18.0.3", 1)))
        return asyncio.run(client.get("http://127.0.0.1/", headers=headers)).text

    out = deploy_study(write_study(tmp_path / "study"), tmp_path / "online").out
    monkeypatch.setenv(*re.search(r"(FORWARDED_ALLOW_IPS)=(\S+)", (out / "Dockerfile").read_text()).groups())
    claimed, visitor, of_the_app = "192.0.2.1", "198.51.100.2", "203.0.113.3"
    assert address_seen({"X-Forwarded-For": f"{claimed}, {visitor}", "Fly-Client-IP": claimed}) == visitor
    for name, value in tomllib.loads((out / "fly.toml").read_text())["env"].items():
        monkeypatch.setenv(name, value)
    on_fly = {"X-Forwarded-For": f"{claimed}, {visitor}, {of_the_app}", "Fly-Client-IP": visitor}
    assert address_seen(on_fly) == visitor


def test_caddy_closes_an_idle_connection_before_the_server_does(tmp_path):
    out = deploy_study(write_study(tmp_path / "study"), tmp_path / "online").out
    seconds = int(re.search(r"keepalive (\d+)s", (out / "Caddyfile").read_text())[1])
    assert seconds < server_for(None).config.timeout_keep_alive
