"""What `check` says of a corpus: its counts, its commonest words, and what would make a study on it meaningless."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import regex

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.question_types.base import name_key
from crowdtrial.config.study import Study
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.words import Segmenter, languages_with_stop_words

COMMON_WORDS = 50
_SHOWN_WORDS = 15
_SAMPLE_TEXTS = 500
_SAMPLE_CHARACTERS = 2000
_MANGLED_CHARACTERS = 0.05
_MANGLED_TEXTS = 0.2
_TOP_WORDS = 20
_FOREIGN_STOP_WORDS = 4
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_MARKED = regex.compile(r"\p{L}[\p{M}\u200c\u200d]")
_SOCIAL = regex.compile(r"&#?\w{2,8};|\w(?:<br ?/?>)+\w|</?3(?!\d)|\p{Emoji_Presentation}")
_LANGUAGES = {"Hiragana": "ja", "Han": "zh", "Thai": "th", "Devanagari": "hi", "Bengali": "bn", "Tamil": "ta"}


@dataclass(frozen=True)
class CorpusReport:
    """One entry of `corpora` in `check --json`. The counts of `left_out_reasons` add up to `left_out`."""

    name: str
    pool: int
    test: int
    left_out: int
    left_out_reasons: dict[str, int]
    classes: list[str]
    class_names: list[str]
    language: str | None
    common_words: list[str]
    problems: list[str]

    @classmethod
    def of(cls, study: Study, corpus: Corpus, common_words: Sequence[str], problems: list[str]) -> Self:
        return cls(
            name=study.name,
            pool=len(corpus.pool),
            test=len(corpus.test),
            left_out=sum(corpus.left_out.values()),
            left_out_reasons=corpus.left_out,
            classes=list(corpus.classes),
            class_names=list(corpus.names),
            language=study.corpus.language,
            common_words=list(common_words[:COMMON_WORDS]),
            problems=problems,
        )


@runtime_checkable
class ReportsCorpora(Protocol):
    """A task may have this method beside those of `Task`."""

    def corpora(self) -> list[CorpusReport]: ...


def corpus_reports(task: object) -> list[CorpusReport]:
    return task.corpora() if isinstance(task, ReportsCorpora) else []


def left_out_lines(reasons: Mapping[str, int]) -> list[str]:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
    return [f"Left out: {counts}"] if reasons else []


def common_words_line(words: Sequence[str]) -> str:
    return f"Commonest words: {' '.join(words[:_SHOWN_WORDS])}"


def unnamed_classes(names: Sequence[str]) -> Iterator[str]:
    """Yield a problem if some classes have only numbers for names."""
    numbers = [name for name in names if re.fullmatch(r"[+-]?\d+([.,]\d+)?", name.strip())]
    if numbers:
        yield (
            f"Participants would see bare numbers as classes, such as {', '.join(numbers[:6])}. "
            f'Give each a name under [corpus.classes] in study.toml, as in "{numbers[0]}" = "Negative".'
        )


def spelt_alike(what: str, names: Iterable[str]) -> Iterator[str]:
    """Yield a problem if two names differ only in letter case, spacing or a full stop. `what` is their plural noun."""
    first_spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        first = first_spellings.setdefault(name_key(name), name)
        if name != first:
            yield (
                f"The {what} {first!r} and {name!r} differ only in spelling. "
                "Write them alike if they are the same, or else give them plainly different names."
            )
            return


def word_problems(settings: CorpusSettings, texts: Sequence[str], common_words: Sequence[str]) -> list[str]:
    """Return what would keep a learner from learning the words of these texts."""
    mangled = list(mangled_words(texts)) if settings.words == "dualist" else []
    return mangled or list(foreign_stop_words(settings, common_words))


def foreign_stop_words(settings: CorpusSettings, common_words: Sequence[str]) -> Iterator[str]:
    """Yield a problem if the commonest words that a learner counts are the stop words of another language."""
    own = Segmenter(settings.language or "en")
    if settings.stop_words is not None or not own.stop_words:
        return
    # Single letters are stop words in many languages, and also initials, variables and ends of cut words.
    top = [word for word in common_words[:_TOP_WORDS] if len(word) > 1 or not word.isascii()]
    found = {}
    for language in languages_with_stop_words():
        stop_words = Segmenter(language).stop_words
        found[language] = [word for word in top if word in stop_words]
    language = max(found, key=lambda each: len(found[each]))
    if len(found[language]) >= _FOREIGN_STOP_WORDS:
        remove = " Remove corpus.words." if settings.words == "dualist" else ""
        yield (
            f"The commonest words include {' '.join(found[language][:6])}, which are stop words of another language. "
            f'Set corpus.language in study.toml to the texts\' language, such as "{language}", or list '
            f"corpus.stop_words.{remove}"
        )


def mangled_words(texts: Sequence[str], *, letters_only: bool = True) -> Iterator[str]:
    """Yield a problem if DUALIST's rules cannot split these texts into words.

    By those rules a word is a run of letters or, unless `letters_only`, whatever stands between spaces.
    """
    step = max(len(texts) // _SAMPLE_TEXTS, 1)
    sample = [unicodedata.normalize("NFC", text[:_SAMPLE_CHARACTERS]) for text in texts[::step]]
    whole = " ".join(sample)
    chunks = whole.split()

    def is_common(pattern: "regex.Pattern[str]") -> bool:
        characters = sum(len(chunk) for chunk in chunks if not chunk.isascii() and pattern.search(chunk))
        return characters > _MANGLED_CHARACTERS * len(whole)

    if is_common(_UNSPACED):
        cause = "are written without spaces, so whole phrases would count as words"
    elif letters_only and is_common(_MARKED):
        cause = "have vowel signs or joiners, at which their words would be cut apart"
    elif letters_only and sum(bool(_SOCIAL.search(text)) for text in sample) > _MANGLED_TEXTS * len(sample):
        cause = "have emoji or HTML, so words would be lost, joined or made up"
    else:
        return
    example = _likely_language(whole)
    yield f'The texts {cause}. In study.toml, replace corpus.words by corpus.language, such as "{example}".'


def _likely_language(text: str) -> str:
    """Guess a language from the text's script, as an example for a message."""
    languages = _LANGUAGES | {"Arabic": "fa" if "\u200c" in text else "ar", "Hebrew": "he"}
    for script, language in languages.items():
        if len(regex.findall(rf"\p{{{script}}}", text)) > len(text) / 20:
            return language
    return "en"
