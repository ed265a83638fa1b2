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
    """Which conditions had the model's help, by `study.json` or, where that does not say, by the answers."""

    cohort: Cohort
    answers: pd.DataFrame
    """Each final answer has a row: `participant`, `block`, `item`, `label`, `gold`, `suggested`, and
    `suggestion_shown`, which is NA where the tables do not say."""

    @cached_property
    def aided(self) -> dict[str, bool]:
        """Return whether each condition had help. One of which nothing is known is left out."""
        rows = self.answers.merge(self.cohort.tables["trials"][[*TRIAL, "condition"]], on=TRIAL, suffixes=("_", ""))
        found = {}
        for name, answers in rows.groupby("condition"):
            if answers["suggestion_shown"].notna().any():
                found[str(name)] = bool(answers["suggestion_shown"].any())
            elif (answers["suggested"] == "").all() and (rows["suggested"] != "").any():
                found[str(name)] = False
        for condition in self.cohort.info.conditions:
            timing = condition.switches.get("suggestions")
            if timing is not None:
                found[condition.name] = timing != "none" or any(map(condition.switches.get, _OTHER_HELP))
        return {name: found[name] for name in self.cohort.conditions if name in found}

    @property
    def unaided(self) -> list[str]:
        return [name for name, aided in self.aided.items() if not aided]

    def caveat(self, a: str, b: str) -> str:
        """Return a sentence to follow a finding on two conditions that do not differ in having help, or nothing."""
        if not self.aided.keys() >= {a, b} or self.aided[a] != self.aided[b]:
            return ""
        which = f"Both {a} and {b}" if self.aided[a] else f"Neither {a} nor {b}"
        return f"{which} had the model's help, so this is not the effect of having it."

    def outcomes(self) -> Iterator[Outcome]:
        """Yield the outcomes of `RELIANCE`. A suggestion counts whether or not it was shown."""
        advised = self.answers[self.answers["suggested"] != ""]
        agreed = advised["label"] == advised["suggested"]
        has_gold = advised["gold"] != ""
        model_right = advised["suggested"] == advised["gold"]
        for name, title, rows in (
            ("agreement", "agreement with the model", advised.assign(value=agreed)),
            ("over_reliance", "over-reliance", advised.assign(value=agreed)[has_gold & ~model_right]),
            ("under_reliance", "under-reliance", advised.assign(value=~agreed)[model_right]),
        ):
            yield Outcome.of_items(name, title, rows, caveat=self.caveat)
