import json

import pytest

from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.labelling.highlights import Span, parse_spans, pieces, spans_of_words

TEXT = "😀 Good start, bad end. Goodness!"


def marked(cell, text=TEXT, untidied=None):
    spans = parse_spans(cell, text, untidied or text, lambda name: name or "")
    assert "".join(piece for piece, _ in pieces(text, spans)) == text
    return [(piece, span.label) for piece, span in pieces(text, spans) if span]


@pytest.mark.parametrize(
    "cell",
    [
        '[[2, 6, "pos"], [14, 17, "neg"]]',
        "[(14, 17, 'neg'), (2, 6, 'pos')]",
        '[["good", "pos"], ["bad", "neg"]]',
        '[{"start": 2, "end": 6, "label": "pos", "text": "Good"}, {"text": "bad", "label": "neg"}]',
        '[{"start": 2, "end": 6, "labels": ["pos"]}, {"start_offset": 14, "end_offset": 17, "label": "neg"}]',
        "😀 <span class=pos>Good</span> start, <span class='neg'>bad </span>end. Goodness!",
        '&#128512;<MARK title="a" class="pos"> Good</MARK> start,\n<mark class="neg">bad</mark> end. Goodness!',
    ],
)
def test_each_way_of_writing_highlights_marks_the_same_words(cell):
    assert marked(cell) == [("Good", "pos"), ("bad", "neg")]


def test_a_passage_needs_no_class_and_an_overlap_goes_to_the_first():
    assert marked('["bad end", [2, 12], [7, 13, "pos"]]') == [("Good start", ""), (",", "pos"), ("bad end", "")]
    assert marked("") == marked("[]") == marked(TEXT) == []
    assert marked("I <3 <mark>it &amp; you</mark>", "I <3 it & you") == [("it & you", "")]


def test_positions_count_in_the_text_as_its_file_has_it():
    untidied = "\r\n  one\r\ntwo three"
    start = untidied.index("two")
    assert marked(json.dumps([[start, start + 3, "x"]]), "one\ntwo three", untidied) == [("two", "x")]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("good; bad", "is no list"),
        ("<span class=pos>Good</span> start", "without its tags it is not the text"),
        ("[[2, 99]]", "no passage of a text of 32"),
        ("[[6, 2]]", "no passage"),
        ('["awful"]', "not in the text"),
        ('[{"start": 3, "end": 7, "text": "Good"}]', "is 'ood ', not 'Good'"),
        ("[7]", "is no highlight"),
        ("[" * 5000, "is no list"),
    ],
)
def test_a_highlight_that_does_not_fit_is_refused_with_the_cause(cell, cause):
    with pytest.raises(ValueError, match=cause):
        marked(cell)


def test_a_learners_words_are_found_as_the_text_spells_them():
    spans = spans_of_words("The OVEN, an oven-glove; ovens.", {"cook": ["oven"]}, word_rules(None))
    assert spans == [Span(4, 8, "cook"), Span(13, 17, "cook")]
    assert spans_of_words("我喜欢音乐和旅行", {"music": ["音乐"]}, word_rules("zh")) == [Span(3, 5, "music")]
