"""The passages of a text that speak for a class: as a corpus column gives them, or from a learner's words."""

import ast
import html
import json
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


def spans_in(cell: str, text: str, untidied: str, class_named: Callable[[object], str]) -> list[Span]:
    """The cell's positions count in `untidied`, and the result's in `text`. Raises `ValueError`, with the cause."""
    if (entries := _entries(cell)) is None:
        return _spans_of_markup(cell, text, class_named)
    spans = []
    for entry in entries:
        match entry:
            case {"start": start, "end": end} | {"start_offset": start, "end_offset": end} | [int(start), end, *_]:
                if not (type(start) is type(end) is int and 0 <= start < end <= len(untidied)):
                    raise ValueError(f"{start} to {end} is no passage of a text of {len(untidied)} characters.")
                if isinstance(entry, dict) and entry.get("text", untidied[start:end]) != untidied[start:end]:
                    raise ValueError(f"{start} to {end} is {untidied[start:end][:40]!r}, not {entry['text']!r:.40}.")
                places = [(_tidied(start, untidied, text), _tidied(end, untidied, text))]
            case {"text": str(passage)} | [str(passage), _] | str(passage):
                if not (places := _occurrences(passage, text)):
                    raise ValueError(f"{passage[:40]!r} is not in the text.")
            case _:
                raise ValueError(f"{entry!r:.40} is no highlight. {_FORMS}")
        label = class_named(_label_of(entry))
        spans += [Span(start, end, label) for start, end in places]
    return spans


def spans_of_words(text: str, words: Mapping[str, Sequence[str]], rules: WordRules) -> list[Span]:
    """`words` are by class, as the learner spells them."""
    classes = {word: label for label, own in words.items() for word in own}
    spans, at = [], 0
    for piece in rules.shown(text) if classes else ():
        if (start := text.find(piece, at)) >= 0:
            at = start + len(piece)
            for word in filter(classes.__contains__, rules.split(piece)):
                (begin, end), *_ = _occurrences(word, piece) or [(0, len(piece))]
                spans.append(Span(start + begin, start + end, classes[word]))
    return spans


def pieces(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, str | None]]:
    """The whole text in order, each piece with its class, or None where it is plain. An overlap goes to the first."""
    at = 0
    for span in sorted(spans):
        if (start := max(span.start, at)) < min(span.end, len(text)):
            if at < start:
                yield text[at:start], None
            yield text[start : span.end], span.label
            at = span.end
    if at < len(text):
        yield text[at:], None


def _entries(cell: str) -> Sequence[object] | None:
    """None if it is no list. pandas writes a list as Python would."""
    if len(cell) > _LONGEST_CELL:
        raise ValueError(f"it is over the limit of {_LONGEST_CELL:,} characters.")
    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(entries := parse(cell or "[]"), list):
                return entries
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _spans_of_markup(cell: str, text: str, class_named: Callable[[object], str]) -> list[Span]:
    """The cell is the text with tags round its passages. Only their places are taken, so spacing may differ."""
    parts = _TAG.split(cell)
    places = [place for place, character in enumerate(text) if not character.isspace()]
    for read in (str, html.unescape):
        runs = ["".join(read(run).split()) for run in parts[::2]]
        if "".join(runs) == "".join(text.split()):
            break
    else:
        raise ValueError(f"{cell[:40]!r} is no list, and without its tags it is not the text. {_FORMS}")
    spans, at = [], len(runs[0])
    labels: list[str] = []
    for tag, run in zip(parts[1::2], runs[1:], strict=True):
        labels = labels[:-1] if tag.startswith("</") else [*labels, _class_of(tag, class_named)]
        if labels and run:
            spans.append(Span(places[at], places[at + len(run) - 1] + 1, labels[-1]))
        at += len(run)
    return spans


def _class_of(tag: str, class_named: Callable[[object], str]) -> str:
    """CSS has no class that starts with a digit, so the class 0 is written `class0`."""
    name = "".join(filter(None, found.groups())) if (found := _CLASS.search(tag)) else ""
    try:
        return class_named(name)
    except ValueError:
        return class_named(re.sub(r"^class[-_]?(?=.)", "", name))


def _label_of(entry: object) -> object:
    match entry:
        case {"label": label} | {"labels": [label]} | {"class": label} | [int(), int(), label, *_] | [str(), label]:
            return label
    return None


def _occurrences(passage: str, text: str) -> list[tuple[int, int]]:
    """As whole words if there are any such, since a script without spaces has none."""
    pattern = r"\s+".join(map(re.escape, passage.split()))
    for bounded in (rf"(?<!\w){pattern}(?!\w)", pattern) if pattern else ():
        if found := [match.span() for match in re.finditer(bounded, text, re.IGNORECASE)]:
            return found
    return []


def _tidied(position: int, untidied: str, text: str) -> int:
    return min(len(untidied[:position].replace("\r\n", "\n").replace("\0", "").lstrip()), len(text))
