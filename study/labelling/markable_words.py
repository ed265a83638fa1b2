"""The words of a shown text that a span can start or end at."""

from functools import lru_cache

from crowdtrial.config.question_types.settings import Word
from crowdtrial.config.question_types.words import word_offsets
from crowdtrial.study.task import MAX_SHOWN_CHARACTERS


@lru_cache(256)
def markable_words(text: str, language: str | None) -> tuple[Word, ...]:
    """Return where each word starts and ends, as far as a page shows the text."""
    return word_offsets(text[:MAX_SHOWN_CHARACTERS], language)
