"""The base of every table in the study file."""

from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A frozen table that refuses unknown keys. A field's docstring is its entry in the study-file reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def repeated(names: Iterable[str]) -> str | None:
    """Return the first name that occurs twice, if any."""
    return next((name for name, count in Counter(names).items() if count > 1), None)
