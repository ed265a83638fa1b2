"""Finds the passages of a text that speak for a class, from a corpus column or from a learner's words."""

import ast
import html
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crowdtrial.study.corpus.words import WordRules

_LONGEST_CELL = 200_000
_FORMS = 'Write a JSON list of [start, end, "class"] or of ["passage", "class"], or the text with <span class="class">.'
_TAG = re.compile(r"(</?(?:span|mark)\b[^<>]*>)", re.IGNORECASE)
_CLASS = re.compile(r"""\sclass\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)


class Span(NamedTuple):
    """Positions count characters from 0, and `end` is not included. `label` is empty if it speaks for no class."""

    start: int
    end: int
    label: str
    weight: float | None = None


def parse_spans(
    cell: str, text: str, untidied: str, find_class: Callable[[object], str], *, weighted: bool = True
) -> list[Span]:
    """Read the highlights in a cell, or raise `ValueError` with the cause.

    The cell's positions count in `untidied`, the text as its file has it. The result's count in `text`.
    Unless highlights are `weighted`, a fraction in the place of the class is a class.
    """
    entries = _list_in(cell)
    if entries is None:
        return _spans_of_markup(cell, text, find_class)
    spans = []
    for entry in entries:
        match entry:
            case {"start": start, "end": end} | {"start_offset": start, "end_offset": end} | [int(start), end, *_]:
                if not (type(start) is type(end) is int and 0 <= start < end <= len(untidied)):
                    raise ValueError(f"{start} to {end} is no passage of a text of {len(untidied)} characters.")
                if isinstance(entry, dict) and entry.get("text", untidied[start:end]) != untidied[start:end]:
                    raise ValueError(f"{start} to {end} is {untidied[start:end][:40]!r}, not {entry['text']!r:.40}.")
                positions = [(_tidied_position(start, untidied, text), _tidied_position(end, untidied, text))]
            case {"text": str(passage)} | [str(passage), _] | [str(passage), _, _] | str(passage):
                positions = _occurrences(passage, text)
                if not positions:
                    raise ValueError(f"{passage[:40]!r} is not in the text.")
            case _:
                raise ValueError(f"{entry!r:.40} is no highlight. {_FORMS}")
        label = find_class(_label_of(entry, weighted))
        weight = _weight_of(entry) if weighted else None
        spans += [Span(start, end, label, weight) for start, end in positions]
    return spans


def spans_of_words(text: str, words: Mapping[str, Sequence[str]], rules: WordRules) -> list[Span]:
    """Return a span for each use of these words in the text. `words` are by class, as the learner spells them."""
    classes = {word: label for label, class_words in words.items() for word in class_words}
    if not classes:
        return []
    spans = []
    at = 0
    for piece in rules.shown(text):
        start = text.find(piece, at)
        if start < 0:
            continue
        at = start + len(piece)
        for word in rules.split(piece):
            if word in classes:
                found = _occurrences(word, piece)
                begin, end = found[0] if found else (0, len(piece))
                spans.append(Span(start + begin, start + end, classes[word]))
    return spans


def pieces(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, Span | None]]:
    """Cut the text into pieces, each with its span, or with None if it is plain. An overlap goes to the first span."""
    at = 0
    for span in sorted(spans, key=lambda span: span[:3]):
        start = max(span.start, at)
        if start < min(span.end, len(text)):
            if at < start:
                yield text[at:start], None
            yield text[start : span.end], span
            at = span.end
    if at < len(text):
        yield text[at:], None


def _list_in(cell: str) -> Sequence[object] | None:
    """Return the list that a cell holds, as JSON or as Python (which pandas writes), or None if it holds none."""
    if len(cell) > _LONGEST_CELL:
        raise ValueError(f"it is over the limit of {_LONGEST_CELL:,} characters.")
    for parse in (json.loads, ast.literal_eval):
        try:
            entries = parse(cell or "[]")
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(entries, list):
            return entries
    return None


def _spans_of_markup(cell: str, text: str, find_class: Callable[[object], str]) -> list[Span]:
    """Read a cell that is the text with tags round its passages. Its spacing may differ from the text's."""
    runs_and_tags = _TAG.split(cell)
    positions = [position for position, character in enumerate(text) if not character.isspace()]
    for read in (str, html.unescape):
        runs = ["".join(read(run).split()) for run in runs_and_tags[::2]]
        if "".join(runs) == "".join(text.split()):
            break
    else:
        raise ValueError(f"{cell[:40]!r} is no list, and without its tags it is not the text. {_FORMS}")
    spans = []
    at = len(runs[0])
    labels: list[str] = []
    for tag, run in zip(runs_and_tags[1::2], runs[1:], strict=True):
        labels = labels[:-1] if tag.startswith("</") else [*labels, _class_of(tag, find_class)]
        if labels and run:
            spans.append(Span(positions[at], positions[at + len(run) - 1] + 1, labels[-1]))
        at += len(run)
    return spans


def _class_of(tag: str, find_class: Callable[[object], str]) -> str:
    """Return the class that a tag names. No CSS class starts with a digit, so the class 0 is written `class0`."""
    found = _CLASS.search(tag)
    name = "".join(filter(None, found.groups())) if found else ""
    try:
        return find_class(name)
    except ValueError:
        return find_class(re.sub(r"^class[-_]?(?=.)", "", name))


def _label_of(entry: object, weighted: bool) -> object:
    match entry:
        case [int(), int(), float(number)] | [str(), float(number)] if weighted and not number.is_integer():
            return None
        case {"label": label} | {"labels": [label]} | {"class": label} | [int(), int(), label, *_] | [str(), label, *_]:
            return label
    return None


def _weight_of(entry: object) -> float | None:
    """Return a highlight's weight. It follows the class, or stands in its place if it is no whole number."""
    match entry:
        case {"weight": weight} | {"score": weight} | [int(), int(), _, weight, *_] | [str(), _, weight]:
            return float(weight) if isinstance(weight, int | float) and math.isfinite(weight) else None
        case [int(), int(), float(number)] | [str(), float(number)] if not number.is_integer():
            return number if math.isfinite(number) else None
    return None


def _occurrences(passage: str, text: str) -> list[tuple[int, int]]:
    """Return where the passage occurs: as whole words, or else anywhere, since some scripts have no spaces."""
    pattern = r"\s+".join(map(re.escape, passage.split()))
    if not pattern:
        return []
    as_words = [match.span() for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE)]
    return as_words or [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]


def _tidied_position(position: int, untidied: str, text: str) -> int:
    """Convert a position in the file's text to one in the text that is shown."""
    if untidied == text:
        return position
    return min(len(untidied[:position].replace("\r\n", "\n").replace("\0", "").lstrip()), len(text))
