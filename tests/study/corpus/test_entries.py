import json

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus import records
from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.corpus.load import read_texts
from tests.support.corpora import FILES, load, pack

TABLE = pd.DataFrame([{"id": name, "text": text, "label": name[:3]} for name, text in FILES.items()])
TABLE_WRITERS = {
    "c.csv": lambda path: TABLE.to_csv(path),
    "excel.CSV": lambda path: TABLE.rename(columns=str.title).to_csv(
        path, sep=";", encoding="utf-8-sig", lineterminator="\r\n", index=False
    ),
    "c.tsv": lambda path: TABLE.to_csv(path, sep="\t", index=False),
    "c.xlsx": lambda path: TABLE.to_excel(path, startrow=2),
    "c.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
}
TREES = ["c", "c.zip", "c.tar", "c.tar.gz", "c.tar.bz2", "c.tar.xz"]


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("name", [*TABLE_WRITERS, *TREES])
def test_every_form_gives_the_same_corpus(tmp_path, name):
    path = tmp_path / name
    TABLE_WRITERS.get(name, lambda path: pack(path, FILES))(path)
    corpus = load(path, test="3.txt")
    assert corpus.classes == corpus.names == ("cat", "dog")
    assert corpus.pool == tuple(Document(i, text, i[:3]) for i, text in FILES.items() if "3" not in i)
    assert [document.id for document in corpus.test] == ["cat/3.txt", "dog/3.txt"]
    assert dict(read_texts(path)) == FILES


@pytest.mark.parametrize("name", TREES[:3])
def test_wrappers_notes_and_clutter_are_no_documents(tmp_path, name):
    extras = ["all/notes.txt", "all/cat/.DS_Store", "all/cat/Thumbs.db", "all/dog/README.md", "__MACOSX/all/cat/._0"]
    files = {f"all/{name}": "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()}
    corpus = load(pack(tmp_path / name, files | dict.fromkeys(extras, b"\xff\0")))
    assert sorted(document.text for document in corpus.pool + corpus.test) == sorted(FILES.values())


def test_train_and_test_folders_give_the_split(tmp_path):
    files = {f"{'Test' if '0' in name else 'my-train'}/{name}": text for name, text in FILES.items()}
    corpus = load(pack(tmp_path / "c", files | {"Test/urls.txt": "x"}))
    assert [document.id for document in corpus.test] == ["Test/cat/0.txt", "Test/dog/0.txt"]
    assert len(corpus.pool) == 6


@pytest.mark.parametrize("name", ["c.csv", "c.jsonl", "c.zip"])
def test_another_encoding_is_refused_until_it_is_set(tmp_path, name):
    path = tmp_path / name
    if name == "c.zip":
        pack(path, {name: text.encode("cp1252") for name, text in FILES.items()})
    else:
        text = TABLE.to_csv() if name == "c.csv" else TABLE.to_json(orient="records", lines=True, force_ascii=False)
        path.write_text(text, encoding="cp1252")
    with pytest.raises(UserError, match=r"corpus\.encoding"):
        load(path)
    assert "café" in load(path, encoding="cp1252").pool[0].text


def test_json_values_of_other_types(tmp_path):
    rows = [{"Text": f"t{n} \ud83d\0", "label": [0, 1.0, 0.0, 1][n], "more": [1]} for n in range(4)]
    corpus = load(written(tmp_path / "c.jsonl", "\r\r".join(map(json.dumps, rows))))
    assert corpus.classes == ("0", "1")
    assert sorted((d.id, d.text) for d in corpus.pool + corpus.test) == [(f"{n + 1}", f"t{n} ?") for n in range(4)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.csv", "id,text,label\n1,a,x\n1,b,y\n", "row 2 and row 3 share the id '1'"),
        ("c.csv", "id,text,label\n1,a,x\n,b,y\n", "row 3: the id is empty"),
        ("c.csv", "text,class\na,x\n", "no column label"),
        ("c.jsonl", '\n\n{"text": "a"}', "has no key 'label'. Its keys are: text"),
        ("c.jsonl", '{"text": "a", "label": [[0, 1, "x"]]}', "record 1: label holds a list"),
        ("c.jsonl", '{"text": "a", "label": "x"}\n{"text": "b', "line 2 is not JSON near .*Unterminated"),
        ("c.json", '[{"text": "a", "label": "x"},', "line 1 is not JSON near .*Expecting value"),
        ("c.json", '["a", "b"]', "record 1 is not a JSON object"),
        ("c.parquet", "PAR1", "is damaged"),
        ("c.parquet", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        pytest.param("c.jsonl", '{"text":' + "[" * 10**6, "is not JSON", id="nested"),
        ("c.tgz", "words", "not a whole zip or tar"),
    ],
)
def test_a_wrong_table_is_reported_with_its_place(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        load(written(tmp_path / name, text))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "a", "b.txt": "b"}, "no class folders"),
        ({"train/a": "a", "test/b": "b"}, "train/CLASS/FILE"),
        (FILES | {"cat/paper.pdf": "%PDF-1.4"}, "cat/paper.pdf .* Take it out"),
        (FILES | {"./cat/0.txt": "again"}, "holds cat/0.txt twice"),
    ],
)
def test_a_wrong_tree_is_refused(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        load(pack(tmp_path / "c.tar", files))


@pytest.mark.parametrize("name", ["c.csv", "c.jsonl"])
def test_too_many_rows(tmp_path, monkeypatch, name):
    monkeypatch.setattr(records, "MAX_RECORDS", 7)
    TABLE_WRITERS[name](tmp_path / name)
    with pytest.raises(UserError, match="limit of 7 rows"):
        load(tmp_path / name)


def test_texts_need_no_labels(tmp_path):
    assert read_texts(written(tmp_path / "one.txt", "a\nb\n")) == [("one.txt", "a\nb")]
    assert read_texts(written(tmp_path / "c.csv", "text\na\ntext\n")) == [("1", "a"), ("2", "text")]
    with pytest.raises(UserError, match="holds no texts"):
        read_texts(written(tmp_path / "c.csv", "text\n"))
