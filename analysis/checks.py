"""Failed comprehension and attention checks, from the columns that an export adds to `participants.csv` for them."""

from collections.abc import Iterator

import pandas as pd

from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.cohort import Rule
from crowdtrial.config.plan import ChecksPlan

SCREENED_OUT_FOR = {
    "comprehension": "failing the comprehension check",
    "attention": "failing attention checks",
    "pass_mark": "a practice score under the pass mark",
}


def check_evidence(people: pd.DataFrame) -> pd.DataFrame:
    """Those of the columns that the table has."""
    evidence = pd.DataFrame(index=people.index)
    if "failed_comprehension" in people:
        evidence["failed_comprehension"] = people["failed_comprehension"].str.casefold().isin(["true", "1", "yes"])
    if "failed_attention_checks" in people:
        evidence["failed_attention_checks"] = pd.to_numeric(people["failed_attention_checks"], errors="coerce")
    return evidence


def failed_checks(evidence: pd.DataFrame, plan: ChecksPlan) -> Iterator[tuple[Rule, "pd.Series[str]"]]:
    """Each rule of the plan, with a reason for everyone whom it excludes."""
    if "failed_comprehension" in evidence and plan.comprehension != "keep":
        failed = evidence["failed_comprehension"]
        yield Rule.COMPREHENSION, failed[failed].map(lambda _: "Failed every attempt at the comprehension check.")
    if "failed_attention_checks" in evidence and plan.attention != "keep":
        failed, allowed = evidence["failed_attention_checks"], plan.attention_failures_allowed
        said = failed[failed > allowed].map(
            lambda n: f"Failed {count(n, 'attention check')}; the plan allows {allowed}."
        )
        yield Rule.ATTENTION, said


def screened_out(people: pd.DataFrame) -> "pd.Series[str]":
    """A reason for everyone whose study a check ended."""
    why = people["screened_out"] if "screened_out" in people else pd.Series("", people.index)
    why = why[why.isin(SCREENED_OUT_FOR) & (people["status"] != "complete")]
    return why.map(lambda check: f"Screened out for {SCREENED_OUT_FOR[check]}.")
