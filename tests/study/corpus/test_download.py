import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.load import load_corpus
from tests.support.corpora import FILES, load, pack


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves an archive under a name without a suffix, as Science's host does."""
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    whole = pack(tmp_path / "c.tar.gz", FILES).read_bytes()
    site = SimpleNamespace(status=200, body=whole, length=len(whole), requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/moved":
                self.send_response_only(302)
                self.send_header("Location", "/files/123")
                self.end_headers()
                return
            site.requests += 1
            self.send_response_only(site.status)
            self.send_header("Content-Length", site.length)
            self.end_headers()
            self.wfile.write(site.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/files/123"
        site.settings = CorpusSettings(url=url, sha256=hashlib.sha256(whole).hexdigest().upper())
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield site
        server.shutdown()


def test_a_corpus_is_downloaded_once_with_a_progress_bar(site, tmp_path, capsys):
    for _ in range(2):
        assert load_corpus(site.settings, tmp_path) == load(tmp_path / "c.tar.gz")
    assert site.requests == 1
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert printed.out == ""


def test_a_redirect_is_followed(site, tmp_path):
    moved = site.settings.model_copy(update={"url": site.settings.url.replace("/files/123", "/moved")})
    assert len(load_corpus(moved, tmp_path).pool) == 6


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 404}, "answered 404"),
        ({"body": b"<html>", "length": 6}, "does not match corpus.sha256"),
        ({"body": b"cut"}, "the connection failed"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(site, tmp_path, fault, message):
    working = dict(vars(site))
    vars(site).update(fault)
    with pytest.raises(UserError, match=f"{message}.*\n.*--corpus PATH"):
        load_corpus(site.settings, tmp_path)
    assert list((tmp_path / "cache" / "downloads").iterdir()) == []
    vars(site).update(working)
    assert len(load_corpus(site.settings, tmp_path).pool) == 6


def test_a_path_takes_the_place_of_the_download_and_its_checksum(site, tmp_path):
    pack(tmp_path / "mine.zip", FILES)
    assert len(load_corpus(site.settings.model_copy(update={"path": "mine.zip"}), tmp_path).pool) == 6
    assert site.requests == 0
