"""How far people's labels follow a model's suggestions, in any kind of task that has them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.analysis.tables.schema import Column

SUGGESTION_SHOWN = Column(
    "suggestion_shown", "Whether the model's help was on the page.", "flag", required=False, blank=True
)
RELIANCE = ("agreement", "over_reliance", "under_reliance")
_OTHER_HELP = ("show_confidence", "show_explanation", "highlights")


@dataclass(frozen=True)
class Exposure:
    """Which conditions had the model's help: by `study.json` or, where that does not say, by the answers."""

    cohort: Cohort
    answers: pd.DataFrame
    """Those that stand: `participant`, `block`, `item`, `label`, `gold`, `suggested`, and `suggestion_shown`, which
    is NA where the tables do not say."""

    @cached_property
    def aided(self) -> dict[str, bool]:
        """A condition of which nothing is known is left out."""
        rows = self.answers.merge(self.cohort.tables["trials"][[*TRIAL, "condition"]], on=TRIAL, suffixes=("_", ""))
        found = {}
        for name, own in rows.groupby("condition"):
            if own["suggestion_shown"].notna().any():
                found[str(name)] = bool(own["suggestion_shown"].any())
            elif (own["suggested"] == "").all() and (rows["suggested"] != "").any():
                found[str(name)] = False
        for condition in self.cohort.info.conditions:
            if (when := condition.switches.get("suggestions")) is not None:
                found[condition.name] = when != "none" or any(map(condition.switches.get, _OTHER_HELP))
        return {name: found[name] for name in self.cohort.conditions if name in found}

    @property
    def unaided(self) -> list[str]:
        return [name for name, aided in self.aided.items() if not aided]

    def caveat(self, a: str, b: str) -> str:
        if not self.aided.keys() >= {a, b} or self.aided[a] != self.aided[b]:
            return ""
        which = f"Both {a} and {b}" if self.aided[a] else f"Neither {a} nor {b}"
        return f"{which} had the model's help, so this is not the effect of having it."

    def outcomes(self) -> Iterator[Outcome]:
        """Those of `RELIANCE`. A suggestion counts whether or not it was shown."""
        advised = self.answers[self.answers["suggested"] != ""]
        agreed, graded = advised["label"] == advised["suggested"], advised["gold"] != ""
        right = advised["suggested"] == advised["gold"]
        for name, title, rows in (
            ("agreement", "agreement with the model", advised.assign(value=agreed)),
            ("over_reliance", "over-reliance", advised.assign(value=agreed)[graded & ~right]),
            ("under_reliance", "under-reliance", advised.assign(value=~agreed)[right]),
        ):
            yield Outcome.of_items(name, title, rows, caveat=self.caveat)
