import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from crowdtrial.analysis.reading.schemas import answers_of
from crowdtrial.config.errors import UserError

READING = {"kind": "reading"}


@pytest.mark.parametrize(
    ("stem", "column", "value", "message"),
    [
        ("decisions", "item", "other:corn", "items table has no such item"),
        ("decisions", "item", "d0:corn", "earlier row"),
        ("decisions", "words_read", 31, "at most the document's length"),
        ("decisions", "words_read", 2.5, "whole number"),
        ("decisions", "confidence", 5, "4"),
        ("decisions", "decision", "perhaps", "perhaps"),
        ("decisions", "decision", "", "is empty"),
        ("decisions", "words_read", "", "is empty"),
        ("words", "position", 1, "Number each item's words"),
        ("items", "item", "d0:corn", "Keep one"),
    ],
)
def test_tables_that_do_not_fit_together_are_refused_by_row_and_column(frames, stem, column, value, message):
    frames[stem] = frames[stem].astype({column: object})
    frames[stem].loc[1, column] = value
    with pytest.raises(UserError, match=rf"{stem}, row 1, column {column}.*{message}"):
        tables_from(frames, READING)


def test_an_item_without_words_is_refused(frames):
    with pytest.raises(UserError, match="words table lacks it"):
        tables_from(frames | {"words": frames["words"].tail(-30)}, READING)


def test_row_order_and_letter_case_change_nothing(frames):
    decisions = frames["decisions"]
    retyped = decisions.assign(
        item=decisions["item"].str.upper(), decision=decisions["decision"].map({True: "Yes", False: "NO"})
    )
    clean = tables_from(frames, READING)
    saved = tables_from(frames | {"decisions": retyped, "words": frames["words"][::-1]}, READING)
    pd.testing.assert_frame_equal(answers_of(saved), answers_of(clean))
    pd.testing.assert_frame_equal(saved["words"], clean["words"])


@pytest.mark.parametrize("words_read", [3, None])
@pytest.mark.parametrize("answered", [19, 0])
def test_an_item_that_the_clock_cut_off_counts_for_nothing(frames, answered, words_read):
    decisions = frames["decisions"].head(answered)
    shown = frames["words"].query("position <= 3").assign(participant="ann", duration_ms=1000.0)
    cut = pd.DataFrame([{"participant": "ann", "item": "d19:corn", "words_read": words_read}])
    its_words = shown[shown["item"].isin([*decisions["item"], "d19:corn"])]

    found = tables_from(frames | {"decisions": pd.concat([decisions, cut]), "display": its_words}, READING)

    clean = tables_from(frames | {"decisions": decisions, "display": its_words.head(-3)}, READING)
    for stem in ("decisions", "display"):
        pd.testing.assert_frame_equal(found[stem].reset_index(drop=True), clean[stem].reset_index(drop=True))
    pd.testing.assert_frame_equal(screen(found), screen(clean))
