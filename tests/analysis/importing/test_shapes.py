"""Flat tables as other tools export them give what R computes from the tables that a careful person would make."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import import_table, read_tables
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.labelling.performance import performance
from tests.support.labels import Told, assert_matches, flat, frames_of
from tests.support.needs import program, shared
from tests.support.tables import write_folder

CODES = {"ham": 0, "spam": 1}


def expected(table, folder):
    script = shared("reference/studies/expected.R")
    write_folder(folder, frames_of(table))
    subprocess.run([program("Rscript"), script, folder, folder / "expected.csv"], check=True)
    return pd.read_csv(folder / "expected.csv")


@pytest.fixture(scope="module")
def between(tmp_path_factory):
    return expected(flat(), tmp_path_factory.mktemp("between"))


@pytest.fixture
def imported(tmp_path):
    def run(table, saved=None, name="answers.csv", **options):
        save = table.to_excel if name.endswith("xlsx") else table.to_csv
        save(tmp_path / name, **{"index": False, **(saved or {})})
        found = import_table(tmp_path / name, tmp_path / "tables", **options)
        return found, read_tables(tmp_path / "tables")

    return run


def coded(table):
    return table.assign(**{name: table[name].map(CODES) for name in ("label", "gold", "suggested")})


THEIRS = {"participant": "assignmentId", "item": "questionId", "label": "choice", "gold": "y", "suggested": "pred"}
SHAPES = {
    "our own names": (flat(), {}),
    "R's row names and NA": (coded(flat()), {"saved": {"index": True, "na_rep": "NA"}}),
    "numbers, with floats where there is a gap": (coded(flat()).rename(columns=THEIRS), {"columns": THEIRS}),
    "semicolons and decimal commas": (coded(flat()), {"saved": {"sep": ";", "decimal": ","}}),
    "a workbook": (coded(flat()), {"name": "answers.xlsx"}),
    "packed": (flat(), {"name": "answers.tsv.gz", "saved": {"sep": "\t"}}),
    "sorted by item": (flat().sort_values("item"), {}),
    "answers in words and a key in numbers": (
        coded(flat()).assign(label=flat()["label"]),
        {"same": {0: "ham", 1: "spam"}},
    ),
    "true and false against 1 and 0": (coded(flat()).assign(label=flat()["label"] == "spam"), {}),
    "suggestions only where they were shown": (
        flat().assign(suggested=lambda t: t["suggested"].where(t["suggestion_shown"])).drop(columns="suggestion_shown"),
        {"unaided": ["Alone"]},
    ),
    "a first answer beside the last": (flat().assign(first_label=lambda t: t["gold"].where(t["suggestion_shown"])), {}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_different_people(shape, imported, between):
    table, options = SHAPES[shape]
    found, tables = imported(table, **options)
    told = Told(tables)

    assert (found.participants, found.items, found.answers, found.warnings) == (12, 16, 192, [])
    assert_matches(told["outcomes"], between)
    assert Labellers(told.cohort).exposure.unaided == ["alone"]


def test_the_same_people(imported, tmp_path):
    table = flat(within=True)
    reference = expected(table, tmp_path / "careful")
    assert reference["adjusted_p"].notna().all()

    for shaped, options in (
        (table.assign(block="Session " + (table["block"] - 1).astype(str)).sample(frac=1, random_state=1), {}),
        (table.drop(columns="block"), {"columns": {"block": "condition"}}),
    ):
        found, tables = imported(shaped, **options)
        assert found.blocks == 2 and found.conditions == {"aided": 12, "alone": 12}
        assert_matches(Told(tables)["outcomes"], reference)


def test_ratings_without_gold_or_conditions_have_agreement_only(imported):
    ratings = pd.DataFrame({"Coder": list("abc") * 4, "Doc ID": np.repeat(range(4), 3), "Rating": list("112233455544")})

    found, tables = imported(ratings)
    told = Told(tables)

    assert found.conditions == {"all": 3} and told["majority_vote"].empty
    assert told["rater_agreement"]["alpha"][0] == pytest.approx(1 - (8 / 12) / (114 / 132))
    assert "If the labels are ordered" in told.findings and "no gold labels" in told.notes


SPENT = np.random.default_rng(0).lognormal(1.5, 0.8, 192).round(3)
CLOCK = pd.Series(SPENT).groupby(np.arange(192) // 16).cumsum()


@pytest.mark.parametrize(
    ("name", "ours", "cells", "skipped"),
    [
        ("rt", "item_seconds", SPENT, 0),
        ("rt", "item_seconds", SPENT * 1000, 0),
        ("duration_ms", "item_seconds", SPENT * 1000, 0),
        ("time", "seconds", SPENT, 0),
        ("time_elapsed", "seconds", CLOCK * 1000, 0),
        ("stamp", "seconds", (CLOCK + 1.7e9) * 1000, 1),
        ("day", "seconds", CLOCK / 86400 + 45365, 1),
        ("created_at", "seconds", pd.to_datetime(CLOCK + 1.7e9, unit="s").dt.round("ms"), 1),
    ],
)
def test_times_in_any_unit(imported, name, ours, cells, skipped):
    _, tables = imported(flat().assign(**{name: cells}), columns={ours: name})

    found = Told(tables)["trial_outcomes"].sort_values("participant")["seconds_per_item"]
    assert list(found) == pytest.approx(np.median(SPENT.reshape(12, 16)[:, skipped:], axis=1), abs=2e-3)


@pytest.mark.parametrize(
    ("levels", "column", "values"),
    [
        ([0.5, 1], "confidence", {0.5, 1}),
        ([50, 90], "confidence", {0.5, 0.9}),
        (["50%", "90%"], "confidence", {0.5, 0.9}),
        ([1, 7], "confidence_rating", {"1", "7"}),
        (["low", "high"], "confidence_rating", {"low", "high"}),
    ],
)
def test_a_rating_of_confidence_is_not_taken_for_a_probability(imported, levels, column, values):
    _, tables = imported(flat().assign(confidence=levels * 96))
    (section,) = performance([Labellers(Told(tables).cohort)]).sections

    assert set(tables["actions"][column]) == values
    assert len(section.blocks[-1].data) == 4
    assert section.blocks[0].data["brier"].notna().all() == (column == "confidence")
