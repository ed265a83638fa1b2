import subprocess
import sys

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning import features
from crowdtrial.study.teaching.learning.features import DEFAULT_TOKENISER, count_words, vectorise

POOL, TEST = ["moon orbit moon", "the orbit", "zebra"], ["orbit comet", "..."]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(tmp_path))
    return tmp_path


def table(found):
    return found.vocabulary, found.pool.toarray().tolist(), found.test.toarray().tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The MOON's 2nd orbit_burn, x", ["moon", "nd", "orbit", "burn"]),
        ("From: ann <ann@example.org> writes", ["ann", "writes"]),
        ("small < large\nlarge > small", ["small", "large", "large", "small"]),
        ("cafe\u0301 CAF\u00c9", ["caf\u00e9", "caf\u00e9"]),
        pytest.param("<" * 200_000 + "moon", ["moon"], id="many unclosed tags"),
    ],
)
def test_terms(text, expected):
    assert DEFAULT_TOKENISER(text) == expected


def test_the_vocabulary_is_the_pools_commonest_first(cache):
    expected = ("orbit", "moon", "zebra"), [[1, 2, 0], [1, 0, 0], [0, 0, 1]], [[1, 0, 0], [0, 0, 0]]
    assert table(vectorise(POOL, TEST)) == expected
    assert count_words(POOL, expected[0]).toarray().tolist() == expected[1]


def test_a_restart_reads_the_cache_and_does_not_import_scikit_learn(cache):
    script = (
        f"import sys; from {features.__name__} import vectorise; "
        f"print(vectorise({POOL}, {TEST}).vocabulary, 'sklearn' in sys.modules)"
    )
    vocabulary = vectorise(POOL, TEST).vocabulary
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == f"{vocabulary} False"


def test_another_text_or_split_is_not_served_from_the_cache(cache):
    vectorise(POOL, TEST)
    assert "comet" in vectorise([*POOL, TEST[0]], TEST[1:]).vocabulary
    assert "horse" in vectorise([*POOL[:2], "horse"], TEST).vocabulary


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-40], lambda data: data[:200] + data[201:]])
def test_a_damaged_cache_is_made_again(cache, damage):
    expected = table(vectorise(POOL, TEST))
    for path in cache.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert table(vectorise(POOL, TEST)) == expected


def test_a_cache_that_cannot_be_written_only_costs_time(cache, monkeypatch):
    (cache / "file").touch()
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(cache / "file/below"))
    assert vectorise(POOL, TEST).vocabulary == ("orbit", "moon", "zebra")


def test_a_pool_without_words_is_refused():
    with pytest.raises(UserError, match="No training document has a word"):
        vectorise(["the 12", "a"], TEST)
