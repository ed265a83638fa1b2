"""When to nudge a participant toward teaching every class, and toward words of their own."""

from collections.abc import Mapping

LEAST_GAP = 2
"""A class is neglected when it has at most half the words of the best-served one, and at least this many fewer."""


def prompt(words: Mapping[str, int], volunteered: int) -> tuple[str, str] | None:
    """The kind of prompt and the class that it names, from each class's count of standing words."""
    neglected = min(words, key=words.__getitem__)
    fewest, most = words[neglected], max(words.values())
    if most >= 2 * fewest and most - fewest >= LEAST_GAP:
        return "neglected_class", neglected
    return None if volunteered else ("first_word", "")
