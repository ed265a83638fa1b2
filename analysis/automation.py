"""Screening for programs, from the `automation` table. docs/bots.md says what it catches and what it does not."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.plan import AutomationSign

REGULAR_SPREAD = 0.1
"""Timing is machine-regular when its spread is under this."""


def automation(tables: Tables) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """The evidence of those who were watched, with `automation_signs`; and a reason for each whom the plan excludes."""
    evidence = tables["automation"].drop_duplicates("participant", keep="last").set_index("participant")
    signs = [dict(_signs(person)) for person in evidence.itertuples()]
    excluding = tables.info.plan.exclude_automation
    reasons = [" ".join(sentence for sign, sentence in own.items() if sign in excluding) for own in signs]
    evidence.insert(0, "automation_signs", [", ".join(own) for own in signs])
    return evidence, pd.Series(reasons, evidence.index, str).loc[lambda said: said != ""]


def _signs(person: Any) -> Iterator[tuple[AutomationSign, str]]:
    """No count of clicks or copies is a sign, since screen readers and translators make them for honest people."""
    if person.automation_flag:
        yield "automation_flag", "The browser said that a program was driving it."
    if person.no_script > 0:
        yield "no_script", f"Sent {count(person.no_script, 'action')} without the page's script."
    if person.untrusted_keys > 0:
        yield "untrusted_keys", f"A script made {count(person.untrusted_keys, 'key press', 'key presses')}."
    if person.timing_spread < REGULAR_SPREAD:
        yield "regular_timing", f"The times between actions had a spread of only {person.timing_spread:.0%}."
