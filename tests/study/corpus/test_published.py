"""Corpora in the shapes in which they are published, from `init` on."""

import csv
import gzip
import io
import json
import shlex

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from crowdtrial.config.load import load_study
from crowdtrial.study.cli import init as init_module
from crowdtrial.study.corpus.load import load_corpus
from tests.support.commands import command
from tests.support.corpora import load, pack
from tests.support.needs import shared

ROWS = [(f"The {label} text, number {n}", label) for n in range(6) for label in ("cat", "dog")]
TEXTS = dict(ROWS)
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
TABLE = pd.DataFrame(RECORDS)


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def lines(records):
    return "\n".join(map(json.dumps, records))


def hugging_face(labels, feature=None, arrow=False):
    features = {"label": feature or {"names": ["cat", "dog"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table, file = pa.table({"text": list(TEXTS), "label": labels}, metadata=metadata), io.BytesIO()
    with (pa.ipc.new_stream if arrow else parquet.ParquetWriter)(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def write(path, content):
    if isinstance(content, dict):
        return pack(path, content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def start(folder, corpus, *flags):
    """The corpus of a new study, and what `init` said, after running the command that it suggests if it refuses."""
    result, said = command("init", folder, "--corpus", corpus, *flags), ""
    if result.exception:
        said = str(result.exception)
        assert "run it" in said and not folder.exists(), said
        result = command(*shlex.split(said.splitlines()[-1])[1:])
        assert result.exit_code == 0, result.exception
    return load_corpus(load_study(folder).corpus, folder), said + result.stdout


def labelled(corpus):
    return {document.text: document.label for document in corpus.pool + corpus.test}


SHAPES = {
    "sms-headerless.tsv": (16, 2, 0),
    "agnews-headerless.csv": (18, 3, 0),
    "sst2.tsv": (16, 2, 0),
    "banking-category.csv": (18, 3, 0),
    "gnad-semicolon-single-quote.csv": (18, 3, 0),
    "waimai-label-review.csv": (12, 2, 0),
    "wisesight-texts-category.jsonl": (18, 3, 0),
    "hindi-keyed-object.json": (12, 2, 0),
    "astd-headerless.txt": (18, 3, 0),
    "fasttext.txt": (16, 2, 0),
    "fasttext-multilabel.txt": (10, 2, 6),
    "weka.arff": (12, 2, 0),
    "doccano.jsonl": (16, 2, 1),
    "label-studio.json": (16, 2, 2),
    "prodigy-binary.jsonl": (16, 2, 2),
    "prodigy-choice.jsonl": (16, 2, 2),
    "spacy-cats.jsonl": (16, 2, 0),
    "huggingface.parquet": (16, 2, 0),
    "newsgroup-folders.zip": (16, 2, 0),
    "trec.label": (18, 3, 0),
    "array.json": (16, 2, 0),
    "label-lists.jsonl": (16, 2, 0),
    "train-test.zip": (16, 2, 0),
    "table.csv.gz": (16, 2, 0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_shared_shape_has_its_documents_classes_and_records_left_out(tmp_path, name):
    flags = ["--encoding", "latin-1"] if name.startswith("newsgroup") else []
    corpus, _ = start(tmp_path / "study", shared(f"data/corpora/shapes/{name}"), *flags)
    assert (len(corpus.pool + corpus.test), len(corpus.classes), sum(corpus.left_out.values())) == SHAPES[name]


SAME = {
    "named.csv": ("Title row\n" + delimited([("Review", "Sentiment"), *ROWS]), "The text is the column 'Review'."),
    "v.csv": (delimited([("v1", "v2", ""), *((b, a, "") for a, b in ROWS)]), "--text-column v2 --label-column v1"),
    "two.csv": (delimited([("text", "topic", "sentiment"), *((a, b, b) for a, b in ROWS)]), "--label-column topic"),
    "Collection": (delimited(((b, a) for a, b in ROWS), delimiter="\t"), "--no-header --text-column 2"),
    "single.csv": (delimited(ROWS, quotechar="'"), """--quote "'\""""),
    "tweets.csv": (
        delimited((b, 7000 + n, f"Mon Apr 06 22:19:{n} 2009", f"u{n}", a) for n, (a, b) in enumerate(ROWS)),
        "--text-column 5 ",
    ),
    "rows.jsonl.gz": (gzip.compress(lines(RECORDS).encode()), "Made"),
    "download": (json.dumps(RECORDS), "Made"),
    "columns.json": (TABLE.to_json(), "Made"),
    "index.json": (TABLE.to_json(orient="index", indent=2), "Made"),
    "lists.json": (json.dumps(TABLE.to_dict("list")), "Made"),
    "wrapped.json": (json.dumps({"version": 1, "data": RECORDS}), "Made"),
    "pairs.json": (json.dumps({"train": ROWS[:8], "test": ROWS[8:]}), "--text-column 1 --label-column 2"),
    "short.json": (json.dumps([{"text": a, "sentiment": {"choices": [b]}} for a, b in ROWS]), "'sentiment'"),
    "data.parquet": (hugging_face([0, 1] * 6), "Made"),
    "lists.parquet": (hugging_face([[0], [1]] * 6, {"feature": {"names": ["cat", "dog"]}}), "Made"),
    "late.train": ("\n".join(f"{a} __label__{b}" for a, b in ROWS), "fasttext"),
    "w.arff": (
        "@relation r\n@attribute text string\n@attribute class {cat,dog}\n@data\n"
        + "\n".join(f"'{a}', {b}" for a, b in ROWS),
        "arff",
    ),
    "one.zip": ({"readme": "Notes", "Collection": delimited(ROWS, delimiter="\t")}, "Reading Collection."),
    "only": ({"train.csv": TABLE.to_csv(), "classes.txt": "cat", "train.py": ""}, "Reading train.csv."),
    "shards": ({f"data/train-0{n}-of-02.jsonl": lines(RECORDS[n::2]) for n in range(2)}, "train-01-of-02"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_shape_gives_the_same_documents_and_says_what_it_worked_out(tmp_path, name):
    content, expected = SAME[name]
    corpus, said = start(tmp_path / "my study", write(tmp_path / name, content))
    assert labelled(corpus) == TEXTS
    assert expected in said


def test_bare_quotes_that_pair_up_swallow_no_message(tmp_path):
    rows = [('"Open up', "cat"), *ROWS, ('and shut"', "dog")]
    corpus, _ = start(tmp_path / "s", write(tmp_path / "c.tsv", "\n".join(map("\t".join, [("text", "label"), *rows]))))
    assert labelled(corpus) == dict(rows)
    assert load_study(tmp_path / "s").corpus.quote == "none"


def test_a_title_beside_the_text_is_asked_about_and_other_columns_are_kept(tmp_path):
    path = write(
        tmp_path / "c.csv", delimited([("Title", "Body", "Class", "Year"), *((b, a, b, 1999) for a, b in ROWS)])
    )
    corpus, said = start(tmp_path / "s", path)
    assert "--text-column Title --text-column Body --label-column Class" in said
    assert labelled(corpus) == {f"{label}\n\n{text}": label for text, label in ROWS}
    assert corpus.pool[0].columns == {"year": "1999"}
    assert labelled(load(path, text_column=2, label_column=3)) == TEXTS


def test_a_first_document_of_a_rare_class_is_no_header(tmp_path):
    path = write(tmp_path / "c.csv", delimited([("It is the only one of its kind", "emu"), *ROWS]))
    assert "--no-header" in str(command("init", tmp_path / "s", "--corpus", path).exception)


def test_numbers_alone_do_not_take_the_first_document_for_a_header(tmp_path):
    path = write(tmp_path / "c.csv", delimited(ROWS))
    corpus, said = start(tmp_path / "s", path, "--text-column", 1, "--label-column", 2, "--language", "en")
    assert "seems to have no header" in said
    assert (labelled(corpus), load_study(tmp_path / "s").corpus.language) == (TEXTS, "en")
    assert load(path, no_header=True, text_column=1, label_column=2) == corpus


GOOD, WITHHELD = hugging_face([0, 1] * 6), hugging_face([-1] * 12)
GLUE = delimited([("sentence", "label"), *ROWS], delimiter="\t")
SIGNED = delimited([("text", "label"), *((a, -1 if b == "cat" else 1) for a, b in ROWS)])
TREE = {f"{split}/{b}/{n}.txt": a for split in ("train", "test") for n, (a, b) in enumerate(ROWS)}


@pytest.mark.parametrize(
    ("files", "test", "left_out"),
    [
        (
            {f"d/{n}-00-of-01.parquet": GOOD for n in ("train", "validation", "test")},
            "test",
            {"of the validation split": 12},
        ),
        (
            {"train.parquet": GOOD, "validation.parquet": GOOD, "test.parquet": WITHHELD},
            "validation",
            {"without a label": 12},
        ),
        (
            {"train.parquet": GOOD, "test.parquet": GOOD, "unsupervised.parquet": WITHHELD},
            "test",
            {"without a label": 12},
        ),
        (
            {
                f"{n}/{file}": data
                for n in ("train", "test")
                for file, data in (("data.arrow", hugging_face([0, 1] * 6, arrow=True)), ("state.json", "{}"))
            },
            "test",
            {},
        ),
        (
            {"S/train.tsv": GLUE, "S/dev.tsv": GLUE, "S/test.tsv": "index\tsentence\n0\ta", "S/original/a.txt": "a"},
            "validation",
            {"without a label": 1},
        ),
        ({"train.csv": SIGNED, "test.csv.gz": gzip.compress(SIGNED.encode())}, "test", {}),
        (TREE | {"train/unsup/1.txt": "a", "train/labeledBow.feat": "1 0:1"}, "test", {"without a label": 1}),
        (TREE | {"train.csv": SIGNED}, "test", {}),
    ],
)
def test_published_splits(tmp_path, files, test, left_out):
    corpus, _ = start(tmp_path / "s", pack(tmp_path / "c.zip", files))
    assert [document.id.partition("/")[0] for document in corpus.pool + corpus.test] == ["train"] * 12 + [test] * 12
    assert corpus.left_out == left_out


def test_a_withheld_test_split_alone_leaves_it_to_the_fraction(tmp_path):
    corpus = load(pack(tmp_path / "c", {"train.parquet": GOOD, "test.parquet": WITHHELD}))
    assert (len(corpus.pool), len(corpus.test), corpus.left_out) == (8, 4, {"without a label": 12})


def test_numbered_classes_take_their_names_from_a_column(tmp_path):
    records = [{"text": a, "label": int(b == "dog"), "label_text": b} for a, b in ROWS]
    corpus, _ = start(tmp_path / "s", write(tmp_path / "c.jsonl", lines(records)))
    assert (corpus.classes, corpus.names) == (("0", "1"), ("cat", "dog"))


def test_prodigy_with_several_labels_gives_no_class_for_a_rejection(tmp_path):
    answers = [record | {"answer": "accept", "_input_hash": n} for n, record in enumerate(RECORDS)]
    answers += [answers[0] | {"label": "dog"}, answers[1], answers[2] | {"label": "dog", "answer": "reject"}]
    path = write(tmp_path / "c.jsonl", lines(answers))
    corpus, _ = start(tmp_path / "s", path)
    assert labelled(corpus) == dict(ROWS[1:])
    assert corpus.left_out == {"with several labels": 1, "about a text that was answered before": 2, "rejected": 1}
    plain = load(path)
    assert len(plain.pool + plain.test) == 15, "a study file without the format reads it as it always has"


def test_label_studio_with_two_questions_and_annotators_who_disagree(tmp_path):
    def annotation(pet):
        answers = {"Pet": pet, "mood": "calm"}.items()
        return {"result": [{"type": "choices", "from_name": name, "value": {"choices": [a]}} for name, a in answers]}

    tasks = [
        {"id": n, "data": {"text": a}, "annotations": [annotation(b), annotation(b if n else "dog")]}
        for n, (a, b) in enumerate(ROWS)
    ]
    corpus, said = start(tmp_path / "s", write(tmp_path / "c.json", json.dumps(tasks)))
    assert "--label-column pet" in said
    assert (labelled(corpus), corpus.left_out) == (dict(ROWS[1:]), {"with several labels": 1})


def test_spacy_with_one_category(tmp_path):
    path = write(tmp_path / "c.jsonl", lines({"text": a, "cats": {"cat": b == "cat"}} for a, b in ROWS))
    assert labelled(start(tmp_path / "s", path)[0]) == {a: b.replace("dog", "not cat") for a, b in ROWS}


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("c.csv", TABLE.to_csv(index=False) + '"A text,cat"\n', [], "row 14: the whole row is in one cell"),
        ("c.csv", TABLE.to_csv(), ["--label-column", "lable"], "has no column 'lable'"),
        ("c.csv", TABLE.to_csv(), ["--label-column", "text"], "both text and label"),
        ("c.csv", TABLE.to_csv(), ["--label-column", 0], "its number from 1"),
        ("c.csv", TABLE.to_csv(), ["--quote", "single"], "give one character"),
        ("c.csv", TABLE.to_csv(), ["--language", "German"], "no language tag"),
        ("c.txt", "One line\nAnother\nA third", [], "Name its columns with"),
        ("c.csv.gz", gzip.compress(TABLE.to_csv().encode())[:-9], [], "Cannot read"),
        ("c.zip", {"en/train.jsonl": "", "de/train.jsonl": ""}, [], "several train tables"),
        ("c.zip", {"a.csv": "", "b.csv": ""}, [], "no tables named train and test"),
        ("c.json", '[{"data": {"text": "a"}, "annotations": [1]}]', [], "record 1 is not as Label Studio"),
        ("c.arff", "@relation r\n@attribute a numeric\n@data\n{0 1}", [], "line 4 has not one value"),
    ],
)
def test_init_names_the_cause_and_makes_nothing(tmp_path, name, content, flags, message):
    assert message in str(
        command("init", tmp_path / "s", "--corpus", write(tmp_path / name, content), *flags).exception
    )
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("terminal", "answer", "chosen"), [(True, "\n", "prolific"), (True, "lnk\nLink\n", "link"), (False, "", "prolific")]
)
def test_only_a_terminal_is_asked_for_the_marketplace(tmp_path, monkeypatch, terminal, answer, chosen):
    if terminal:
        monkeypatch.setattr(init_module, "_at_a_terminal", lambda: True)
    command("init", tmp_path, answer=answer)
    assert load_study(tmp_path).recruitment.marketplace == chosen
