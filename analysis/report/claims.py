"""A paper's claims, each with a verdict by one rule."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import count, listed, p_is, plain, with_interval
from crowdtrial.analysis.stats.contrasts import Contrast

CLAIMS = "The paper's claims"
"""The section that a preset's report opens with."""
RULE = (
    "A claim is replicated if the whole interval lies in the claimed range, and contradicted if none of it does, or if "
    "it holds both no effect and nothing as large as the published one. Otherwise it is inconclusive. The ranges are "
    "crowdtrial's reading of the paper, and the intervals are not adjusted for their number."
)


class Verdict(StrEnum):
    REPLICATED = "replicated"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Range:
    """The values that bear a claim out."""

    low: float = -math.inf
    high: float = math.inf
    published: float = -math.inf
    """For an effect above `low`, the least that the paper's rounded figure can have been."""

    def __str__(self) -> str:
        if self.low == -self.high:
            return f"within ±{plain(self.high)}"
        return f"over {plain(self.low)}" if self.high == math.inf else f"under {plain(self.high)}"

    def verdict(self, found: Contrast) -> Verdict:
        if self.low < found.low and found.high < self.high:
            return Verdict.REPLICATED
        if found.high < max(self.low, self.published) or found.low > self.high:
            return Verdict.CONTRADICTED
        return Verdict.INCONCLUSIVE


@dataclass(frozen=True)
class PaperClaim:
    text: str
    published: str
    here: str
    sample: str
    claimed: str
    verdict: Verdict
    found: Contrast = Contrast(math.nan)  # noqa: RUF009
    caution: str = ""


@dataclass(frozen=True)
class Untested:
    needs: str
    """What the data lack, as the end of a sentence."""


def measured(
    text: str, published: str, found: Contrast, sample: str, claimed: Range, digits: int = 3
) -> PaperClaim | Untested:
    """Judge a claim by where the interval of `found` lies."""
    if math.isnan(found.low):
        return Untested("values that vary")
    here = with_interval(found.difference, found.low, found.high, digits)
    return PaperClaim(text, published, here, sample, str(claimed), claimed.verdict(found), found)


def with_test(claim: PaperClaim, name: str, p: float, alpha: float, *, significant: bool) -> PaperClaim:
    """Add the paper's own test to a claim, and weaken the verdict if it is not `significant` as the paper's was."""
    verdict = claim.verdict
    if p < alpha and not significant:
        verdict = Verdict.CONTRADICTED
    elif significant and not p < alpha and verdict is Verdict.REPLICATED:
        verdict = Verdict.INCONCLUSIVE
    return replace(claim, here=f"{claim.here}; {name} {p_is(p)}", verdict=verdict)


def tally(claims: Sequence[PaperClaim]) -> str:
    """Count the verdicts in words, such as `3 replicated and 2 inconclusive`."""
    counts = Counter(claim.verdict for claim in claims)
    return listed(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


@dataclass(frozen=True)
class Replication:
    """One task's claims."""

    task: str
    title: str
    simulated: bool
    claims: Sequence[PaperClaim | Untested]

    @property
    def judged(self) -> list[PaperClaim]:
        return [claim for claim in self.claims if isinstance(claim, PaperClaim)]


def claims_chapter(paper: str, replications: Sequence[Replication], rule: str) -> Chapter:
    """Return the table that opens a report, and a finding for each task that counts its verdicts."""
    if not replications:
        return Chapter([], [])
    contents: list[SectionContent] = [_claims_table(paper, replications, rule)]
    findings = []
    for replication in replications:
        judged = replication.judged
        needs = [claim.needs for claim in replication.claims if isinstance(claim, Untested)]
        if needs and judged:
            left_out = f"{len(needs)} of the paper's {len(replication.claims)} claims cannot be judged without"
            contents.append(Note(f"{left_out} {listed(dict.fromkeys(needs))}.", lead=replication.title))
        elif needs:
            contents.append(Note(f"no claim can be judged yet. The first needs {needs[0]}.", lead=replication.title))
        if judged:
            findings.append(
                Finding(replication.title, f"of {count(len(judged), 'claim')} of {paper}, {tally(judged)}.")
            )
    return Chapter(findings, [ReportSection(CLAIMS, contents, leading=True)])


def _claims_table(paper: str, replications: Sequence[Replication], rule: str) -> Table:
    rows = pd.DataFrame(
        {
            "task": replication.task,
            "simulated": replication.simulated,
            "claim": claim.text,
            "published": claim.published,
            "found": claim.found.difference,
            "low": claim.found.low,
            "high": claim.found.high,
            "here": claim.here,
            "sample": claim.sample,
            "claimed": claim.claimed,
            "verdict": claim.verdict.value,
            "caution": claim.caution,
        }
        for replication in replications
        for claim in replication.judged
    )
    columns = [
        TASK,
        ReportColumn("claim", "What the paper claims, and the measure of it.", "Claim"),
        ReportColumn("published", "The paper's figure or words.", "Published"),
        ReportColumn("found", "The value in these data."),
        ReportColumn("low", "The lower end of its interval."),
        ReportColumn("high", "The upper end of its interval."),
        ReportColumn("here", "The result, as the page gives it.", "Here", lambda row: f"{row.here} ({row.sample})"),
        ReportColumn("sample", "Whom or what it is computed from."),
        ReportColumn("claimed", "The values that would bear the claim out.", "Claimed range"),
        ReportColumn(
            "verdict",
            "replicated, contradicted or inconclusive, by the rule under the table.",
            "Verdict",
            _verdict_cell,
        ),
        ReportColumn("caution", "A reason to distrust the verdict."),
    ]
    return Table("claims", f"The claims of {paper}.", rows, columns, rule)


def _verdict_cell(row: Any) -> str:
    verdict = f"{row.verdict} (simulated)" if row.simulated else str(row.verdict)
    return f"{verdict}; {row.caution}" if row.caution else verdict
