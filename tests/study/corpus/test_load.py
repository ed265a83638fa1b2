from collections import Counter

import pytest

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.load import load_corpus
from tests.support.corpora import FILES, load, pack, preset_study

ROWS = [f"{label} text {n},{label}" for label, size in (("a", 40), ("b", 8)) for n in range(size)]


@pytest.fixture
def table(tmp_path):
    def table(rows, header="text,label", **settings):
        (tmp_path / "c.csv").write_text("\n".join([header, *rows]))
        return load(tmp_path / "c.csv", **settings)

    return table


def texts(documents):
    return {document.text for document in documents}


def test_science_has_the_published_split():
    _, corpus = preset_study("science")
    assert corpus.names == ("Cryptography", "Electronics", "Medicine", "Space")
    assert list(Counter(document.label for document in corpus.pool).values()) == [595, 591, 594, 593]
    assert list(Counter(document.label for document in corpus.test).values()) == [396, 393, 396, 394]


def test_movies_tests_on_the_last_fold():
    _, corpus = preset_study("movies")
    assert Counter(document.label for document in corpus.pool) == {"neg": 900, "pos": 900}
    assert Counter(document.label for document in corpus.test) == {"neg": 100, "pos": 100}
    assert all("/cv9" in document.id for document in corpus.test)


def test_the_fraction_is_taken_from_each_class_by_the_seed_alone(table):
    test = table(ROWS).test
    assert Counter(document.label for document in test) == {"a": 10, "b": 2}
    assert texts(table(ROWS[::-1]).test) == texts(test) != texts(table(ROWS, test_seed=2).test)
    assert len(table(ROWS, test_fraction=0.5).test) == 24


def test_the_way_accents_are_stored_does_not_move_the_split(table):
    composed, apart = (table([accent + row for row in ROWS]).test for accent in ("\u00e9", "e\u0301"))
    assert [document.id for document in composed] == [document.id for document in apart]


def test_copies_of_a_text_stay_on_one_side(table):
    corpus = table(ROWS * 2)
    assert len(corpus.test) == 24
    assert not texts(corpus.pool) & texts(corpus.test)


def test_a_split_column_decides_unless_a_glob_does(table):
    rows = ["1,a,x,Train", "2,b,x,TEST", "3,c,y,train", "4,d,y,test"]
    assert texts(table(rows, "id,text,label,split").test) == {"b", "d"}
    assert texts(table(rows, "id,text,label,split", test="[13]").test) == {"a", "c"}
    assert table([*rows, "5,e,y,dev"], "id,text,label,split").left_out == {"of the validation split": 1}
    with pytest.raises(UserError, match="row 6: the split is 'later'"):
        table([*rows, "5,e,y,later"], "id,text,label,split")


def test_classes_are_picked_ordered_and_named(table):
    corpus = table([*ROWS, "other,c", "unlabelled,"], classes={"B": "Bees", "a": ""})
    assert (corpus.classes, corpus.names) == (("B", "a"), ("Bees", "a"))
    assert Counter(document.label for document in corpus.pool + corpus.test) == {"a": 40, "B": 8}
    assert corpus.left_out == {"of other classes": 1, "without a label": 1}


def test_spellings_of_a_label_are_one_class_and_empty_texts_are_counted(table):
    corpus = table([*ROWS, "more, A ", ",a"])
    assert (corpus.classes, len(corpus.pool + corpus.test), corpus.left_out) == (("a", "b"), 49, {"without text": 1})


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ([], {}, "holds no documents"),
        (ROWS[:5], {}, "only one class"),
        ([",a", ",b"], {}, "Every text"),
        (["text,"], {}, "holds no documents.*\nLeft out: 1 without a label"),
        ([*ROWS, "lonely,c"], {}, "no test document of the class 'c'"),
        ([f"text,{n}" for n in range(201)], {}, "201 classes"),
        (ROWS, {"test": "cv9*"}, "matches no document"),
        (ROWS, {"test": "*"}, "no training document"),
        (ROWS, {"classes": {"a": ""}}, "between 2 and 200"),
        (ROWS, {"classes": {"a": "", "bb": ""}}, "Did you mean 'b'"),
        (ROWS, {"classes": {"a": "", "A": ""}}, "twice"),
        (ROWS, {"classes": {"a": "Same", "b": "same"}}, "both show as"),
    ],
)
def test_a_corpus_that_cannot_serve_is_refused(table, rows, settings, message):
    with pytest.raises(UserError, match=message):
        table(rows, **settings)


def test_a_missing_corpus(tmp_path):
    with pytest.raises(UserError, match="no corpus at"):
        load(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="names no corpus"):
        load_corpus(CorpusSettings(), tmp_path)


def test_an_archive_is_read_again_only_when_something_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(tmp_path / "cache"))
    path = pack(tmp_path / "c.tar", FILES)
    first = load(path)
    with monkeypatch.context() as patch:
        patch.delattr("crowdtrial.study.corpus.load.labelled_entries")
        assert load(path) == first
    (kept,) = (tmp_path / "cache").iterdir()
    kept.write_bytes(kept.read_bytes()[:50])
    assert load(path) == first
    assert len(load(path, test_fraction=0.5).test) == 4
    assert load(pack(path, {name: text.upper() for name, text in FILES.items()})).pool[0].text.isupper()
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(path / "unwritable"))
    assert load(path).pool[0].text.isupper()
