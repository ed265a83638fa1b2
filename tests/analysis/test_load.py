import re

import pandas as pd
import pytest

from crowdtrial.analysis import read_tables, tables_from
from crowdtrial.config.errors import UserError
from tests.support.tables import CLASSES, made_up, one_person, write_folder

FRAMES = made_up(people=2)


def european(frame, path):
    frame.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")


def titled(frame, path):
    headed = frame.rename(columns=lambda name: f" {name.title()} ").iloc[:, ::-1]
    path.with_name(path.name.upper()).write_text("My study\n\n" + headed.to_csv(index=False) + ",,\n")


def percentages(frame, path):
    shown = {"accuracy": frame["accuracy"].map("{:.2%}".format)} if "accuracy" in frame else {}
    frame.assign(**shown).to_csv(path.with_suffix(".tsv"), sep="\t", index=False)


def workbook(frame, path):
    frame.to_excel(path.with_suffix(".xlsx"), index=False)


def retyped(frame, path):
    loud = {name: frame[name].str.upper() for name in ("status", "action") if name in frame}
    if path.stem == "actions":
        loud |= {"participant": frame["participant"].str.upper(), "label": frame["label"].str.title() + " "}
    frame.assign(**loud).to_csv(path, index=False)


def sorted_backwards(frame, path):
    (frame.sort_values("seconds", ascending=False) if "seconds" in frame else frame).to_csv(path, index=False)


def plain(tables):
    keys = ["participant", "seconds"]
    return [tables["participants"].reset_index(drop=True)] + [
        tables[stem].sort_values(keys[0], kind="stable").reset_index(drop=True) for stem in ("actions", "accuracy")
    ]


@pytest.mark.parametrize("save", [european, titled, percentages, workbook, retyped, sorted_backwards])
def test_tables_as_people_save_them_are_the_same_tables(tmp_path, save):
    for stem, frame in FRAMES.items():
        save(frame, tmp_path / f"{stem}.csv")
    info = write_folder(tmp_path, {}, {"classes": CLASSES})

    for found, expected in zip(plain(read_tables(info)), plain(tables_from(FRAMES)), strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_words_that_look_like_missing_values_or_formulas_stay_words(tmp_path):
    words = ["null", "na", "nan", "none", "=sum", "-1", "true", "007"]
    frames = one_person([(at, "volunteer_word", word, "NA", "") for at, word in enumerate(words)], condition="null")

    tables = read_tables(write_folder(tmp_path, frames))

    assert tables["actions"]["item"].tolist() == words
    assert set(tables["actions"]["label"]) == {"NA"}
    assert tables["participants"]["condition"].tolist() == ["null"]


def test_a_class_has_one_spelling():
    spellings = ["Café noir", "café noir", "cafe\u0301\u00a0noir", "Café noir.", "Café noir"]
    frames = one_person([(at, "label_doc", at, name, "CAFÉ NOIR" * (at == 0)) for at, name in enumerate(spellings)])

    actions = tables_from(frames)["actions"]

    assert {*actions["label"], *actions["gold"]} == {"Café noir", ""}


def test_ids_that_lost_their_zeros_still_match():
    frames = one_person([(1, "skip_doc", "d1", "", "")], participant="007")
    frames["actions"]["participant"] = 7

    assert tables_from(frames)["actions"]["participant"].tolist() == ["007"]


@pytest.mark.parametrize(
    ("stem", "column", "value", "problem"),
    [
        ("accuracy", "accuracy", "61.5", "above 1"),
        ("accuracy", "accuracy", "high", "not a number"),
        ("accuracy", "accuracy", "", "empty"),
        ("accuracy", "seconds", "-3", "below 0"),
        ("accuracy", "seconds", "1700000000", "above"),
        ("accuracy", "participant", "p999", "nobody of that name"),
        ("actions", "action", "label_dog", "Write one of label_doc"),
        ("actions", "label", "", "needs its class"),
        ("actions", "label", "cts", "lists the classes cats, dogs"),
        ("actions", "gold", "cts", "lists the classes cats, dogs"),
        ("actions", "seconds", "", "Time every action"),
        ("participants", "participant", "p001", "same participant"),
        ("participants", "status", "compelte", "Did you mean complete"),
        ("participants", "condition", "", "empty"),
    ],
)
def test_a_wrong_value_is_reported_with_file_row_and_column(tmp_path, stem, column, value, problem):
    frame = FRAMES[stem].astype(object)
    frame.loc[2, column] = value
    write_folder(tmp_path, FRAMES | {stem: frame}, {"classes": CLASSES})

    with pytest.raises(UserError, match=rf"{stem}\.csv, row 4, column {column}\b.*{problem}"):
        read_tables(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("study.json", "{", "not valid UTF-8 JSON"),
        ("study.json", "[" * 100_000, "not valid UTF-8 JSON"),
        ("study.json", "[]", "one JSON object"),
        ("study.json", '{"kind": "typing"}', "kind cannot be 'typing'"),
        ("study.json", '{"format": 4}', "format is '4'"),
        ("study.json", '{"plan": {"alpah": 0.1}}', "plan.alpah is not a setting"),
        ("actions.tsv", "", "both actions.csv and actions.tsv"),
        ("overrides.csv", "participant,excluded,reason\np001,maybe,x\n", "row 2, column excluded"),
        ("overrides.csv", "participant,excluded,reason\np001,TRUE,\n", "row 2, column reason"),
    ],
    ids=range(9),
)
def test_other_mistakes_name_their_cause(tmp_path, name, text, problem):
    (write_folder(tmp_path, FRAMES) / name).write_text(text)

    with pytest.raises(UserError, match=re.escape(problem)):
        read_tables(tmp_path)


def test_a_study_folder_points_to_its_tables(tmp_path):
    write_folder(tmp_path / "tables", FRAMES)

    with pytest.raises(UserError, match=r"no participants\.csv\. Did you mean .*tables"):
        read_tables(tmp_path)
