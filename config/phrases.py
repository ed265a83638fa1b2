"""Mark what Python says to a participant, so that it is in the catalogues and is translated where it is shown."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Phrase(str):
    """English text that remembers how it was made."""

    source: str
    values: Mapping[str, object]

    def __str__(self) -> str:
        """Return the phrase itself, so that `str(error)` can still be translated."""
        return self


def phrase(source: str, /, **values: object) -> Phrase:
    """Make a phrase. `source` is a literal and a whole sentence, with a `{name}` for each value.

    `scripts.catalogues` finds these calls.
    """
    made = Phrase(fill(source, values))
    made.source, made.values = source, values
    return made


def fill(text: str, values: Mapping[str, object]) -> str:
    """Fill in the placeholders, and leave other braces as they are.

    `str.format` would trip on those, and would let a study file read attributes.
    """
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text)
