"""What a word is: by Unicode's rules or, where `corpus.words` says so, by DUALIST's."""

import html
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import regex

_RULES = 1  # Raise this with any change to the words that a text gives.
_MAX_REMEMBERED = 1_000_000
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_ATTRIBUTE = r"""\s++[\w:-]++\s*+=\s*+(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>"']++)"""
_TAG = re.compile(rf"</?[a-zA-Z][a-zA-Z\d:]*+(?:{_ATTRIBUTE})*+\s*+/?>|<!--[^<>]*+>")
_EMOTICON = re.compile(r"(</?3(?![.,]?\d)|[:;]-?[()](?!\w))")
_MISSING_SPACE = re.compile(r"[.:](?<=\w\w.)(?=\w\w)")
_ELISION = re.compile(r"\b(\w\w?|[dns]?[aeu]ll|\w+qu|que[sl][tl])'(?=\w)")
_INVISIBLE = "\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\ud800-\udfff"
_OPTIONAL_MARKS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652\u0670\u06d6-\u06dc"
"""These are the vowel signs of Hebrew and Arabic, which most writers leave out, and Arabic's stretching stroke."""
_IGNORED = re.compile(f"[{_INVISIBLE}{_OPTIONAL_MARKS}]")
_RESPELT = {"’": "'", "\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
"""NFKC takes the Thai and Lao vowel "am" apart, and ICU's dictionaries have it whole."""
_DOTLESS = {"I": "\u0131", "İ": "i"}
_PERSIAN = {"\u064a": "\u06cc", "\u0643": "\u06a9"}
_RESPELT_IN = {"tr": _DOTLESS, "az": _DOTLESS, "fa": _PERSIAN, "ur": _PERSIAN}
_WORD = regex.compile(r"[\p{L}\p{Regional_Indicator}]|(?![©®])\p{Extended_Pictographic}")
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}]+\w")
_ANY_TAG = re.compile(r"<[^>\n]*(>?)")  # Matching unclosed tags too keeps a line full of `<` from being quadratic.
_LETTERS = re.compile(r"[^\W\d_]{2,}")


class WordRules:
    """DUALIST's rules, by which words are lower-cased runs of two or more letters, without `<...>` within a line."""

    language: str | None = None
    version: str | None = None
    """It changes whenever a text could give other words."""

    @property
    def facts(self) -> dict[str, str | None]:
        """Return what a design and `study.json` record of these rules."""
        return {"language": self.language, "segmenter": self.version} if self.language else {}

    def split(self, text: str) -> list[str]:
        """Return the words as a learner counts them, stop words included."""
        untagged = _ANY_TAG.sub(lambda tag: "" if tag[1] else tag[0], text)
        return _LETTERS.findall(unicodedata.normalize("NFC", untagged).lower())

    def shown(self, text: str) -> list[str]:
        """Return the words as a person reads them, one at a time, each with its punctuation."""
        return text.split()


class Segmenter(WordRules):
    """Unicode's word boundaries (UAX 29), with ICU's dictionaries for the scripts that have no spaces."""

    def __init__(self, language: str) -> None:
        from icu4py import icu_version_info
        from icu4py.breakers import WordBreaker

        self.language = language
        self.version = f"ICU {icu_version_info[0]}, rules {_RULES}"
        self._code = language.partition("-")[0].lower()
        self._breaker = WordBreaker
        self._respelt = _RESPELT | _RESPELT_IN.get(self._code, {})
        self._words = _Words()

    def split(self, text: str) -> list[str]:
        spelled = self.spelling(without_markup(text))
        spaced = _MISSING_SPACE.sub(" ", spelled)
        words = []
        for number, part in enumerate(_EMOTICON.split(spaced)):
            is_emoticon = number % 2 == 1
            if is_emoticon:
                words.append(part.replace("-", ""))
            else:
                words.extend(map(self._words.__getitem__, self._breaker(part, self._code)))
        return list(filter(None, words))

    def shown(self, text: str) -> list[str]:
        pieces = []
        for chunk in without_markup(text).encode(errors="replace").decode().split():
            piece, has_word, at = "", False, 0
            segments = [chunk] if chunk.isascii() else self._breaker(chunk, self._code)
            for segment in segments:
                is_word = bool(_WORD.search(segment)) or segment[0].isdigit()
                if has_word and (is_word or _OPENING.match(chunk, at)) and not _holds_together(piece[-1], segment[0]):
                    pieces.append(piece)
                    piece, has_word = "", False
                piece += segment
                has_word = has_word or is_word
                at += len(segment)
            pieces.append(piece)
        return pieces

    def spelling(self, text: str) -> str:
        """Return one spelling for all the ways to type a text."""
        if not text.isascii():
            text = _IGNORED.sub("", unicodedata.normalize("NFKC", text.replace("™", " ")))
        for typed, meant in self._respelt.items():
            text = text.replace(typed, meant)
        text = unicodedata.normalize("NFC", text.lower())
        return _ELISION.sub(r"\1 ", text) if self._code in ("fr", "it", "ca") else text

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """Return the language's own stop words. See `stop-words.toml`."""
        lists = _stop_word_lists()
        code = {"nb": "no", "nn": "no", "fil": "tl"}.get(self._code, self._code)
        if code in lists["stop"]:
            return self.spellings(lists["stop"][code].split())
        if code not in lists["spared"]:
            return frozenset()
        from stopwordsiso import stopwords

        short = [word for word in stopwords(code) if len(word) <= 3]
        return self.spellings(short) - self.spellings(lists["spared"][code].split())

    def spellings(self, words: Sequence[str]) -> frozenset[str]:
        return frozenset(map(self.spelling, words))


def _holds_together(before: str, after: str) -> bool:
    """Return whether a reader takes in both sides at once, as in "e-mail" and "and/or"."""
    return before in "-/" or (before + after).isascii()


class _Words(dict[str, str]):
    """A memo of each distinct segment's word, which is an empty string for spaces, punctuation and numbers."""

    def __missing__(self, segment: str) -> str:
        word = segment.replace(" ", "").strip("_\u200c\u200d") if _WORD.search(segment) else ""
        if len(self) < _MAX_REMEMBERED:
            self[segment] = word
        return word


@cache
def word_rules(language: str | None) -> WordRules:
    """Return the rules for a corpus's `word_language`."""
    return Segmenter(language) if language else WordRules()


def languages_with_stop_words() -> list[str]:
    """Return the languages that have stop words, those with a list of their own first."""
    lists = _stop_word_lists()
    return [*lists["stop"], *lists["spared"]]


@cache
def _stop_word_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("stop-words.toml").read_text(encoding="utf-8"))


def without_markup(text: str) -> str:
    """Turn entities into their characters, and tags into spaces. Feeds escape their tags, so the entities go first."""
    return _TAG.sub(" ", _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text))
