"""Finds the words of a text that a span can start or end at."""

import regex

from crowdtrial.config.question_types.settings import Word

_MARKABLE = regex.compile(r"[\p{L}\p{N}\p{S}]")


def word_offsets(text: str, language: str | None = None) -> tuple[Word, ...]:
    """Return where each word, number, symbol and emoji starts and ends, by Unicode's rules (UAX 29).

    ICU's dictionaries cut the scripts that have no spaces. A combining mark or a joiner stays with its word.
    """
    from icu4py.breakers import WordBreaker

    words = []
    start = 0
    for segment in WordBreaker(text, (language or "en").partition("-")[0].lower()):
        if _MARKABLE.search(segment):
            words.append((start, start + len(segment)))
        start += len(segment)
    return tuple(words)
