"""A paper's claims, each with a verdict by one rule."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from crowdtrial.analysis.report.model import Chapter, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    Headings,
    count,
    listed,
    p_is,
    plain,
    shown,
    table_of,
    with_interval,
)
from crowdtrial.analysis.stats.contrasts import Contrast

CLAIMS = "The paper's claims"
"""The section that a preset's report opens with."""
RULE = (
    "A claim is replicated if the whole interval lies in the claimed range, and contradicted if none of it does, or if "
    "it holds both no effect and nothing as large as the published one. Otherwise it is inconclusive. The ranges are "
    "crowdtrial's reading of the paper, and the intervals are not adjusted for their number."
)
GLOSSARY = {
    "claim": "What the paper claims, and the measure of it.",
    "claims.published": "The paper's figure or words.",
    "claims.found": "The value in these data.",
    "claims.low": "The lower end of its interval.",
    "claims.high": "The upper end of its interval.",
    "claims.here": "The result, as the page gives it.",
    "claims.sample": "Whom or what it is computed from.",
    "claims.claimed": "The values that would bear the claim out.",
    "claims.verdict": "replicated, contradicted or inconclusive, by the rule under the table.",
    "claims.caution": "A reason to distrust the verdict.",
}
_COLUMNS = "task claim published found low high here sample claimed verdict caution"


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
    if math.isnan(found.low):
        return Untested("values that vary")
    here = with_interval(found.difference, found.low, found.high, digits)
    return PaperClaim(text, published, here, sample, str(claimed), claimed.verdict(found), found)


def with_test(claim: PaperClaim, name: str, p: float, alpha: float, *, significant: bool) -> PaperClaim:
    """Where the paper's claim is that a test of its own was `significant`, or was not, that test has its say too."""
    verdict = claim.verdict
    if p < alpha and not significant:
        verdict = Verdict.CONTRADICTED
    elif significant and not p < alpha and verdict is Verdict.REPLICATED:
        verdict = Verdict.INCONCLUSIVE
    return replace(claim, here=f"{claim.here}; {name} {p_is(p)}", verdict=verdict)


def tally(claims: Sequence[PaperClaim]) -> str:
    """`3 replicated and 2 inconclusive`."""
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
    """The table that opens a report, and a finding that counts its verdicts."""
    if not replications:
        return Chapter([], [])
    simulated = {own.task for own in replications if own.simulated}
    entries = (
        {"task": own.task, "claim": claim.text, "found": claim.found.difference}
        | vars(claim.found)
        | {key: str(getattr(claim, key)) for key in ("published", "here", "sample", "claimed", "verdict", "caution")}
        for own in replications
        for claim in own.judged
    )
    data = table_of(entries, _COLUMNS)
    headings: Headings = {
        "PaperClaim": "claim",
        "Published": "published",
        "Here": lambda row: f"{row.here} ({row.sample})",
        "Claimed range": "claimed",
        "Verdict": lambda row: (
            row.verdict
            + (" (simulated)" if row.task in simulated else "")
            + (f"; {row.caution}" if row.caution else "")
        ),
    }
    blocks: list[SectionContent] = [Table("claims", f"The claims of {paper}.", data, shown(data, headings), rule)]
    findings = []
    for own in replications:
        needs = [claim.needs for claim in own.claims if isinstance(claim, Untested)]
        if needs and own.judged:
            left_out = f"{len(needs)} of the paper's {len(own.claims)} claims cannot be judged without"
            blocks.append(Note(f"{own.title}: {left_out} {listed(dict.fromkeys(needs))}."))
        elif needs:
            blocks.append(Note(f"{own.title}: no claim can be judged yet. The first needs {needs[0]}."))
        if own.judged:
            findings.append(f"{own.title}: of {count(len(own.judged), 'claim')} of {paper}, {tally(own.judged)}.")
    section = ReportSection(CLAIMS, blocks, leading=True)
    return Chapter(findings, [section], glossary=GLOSSARY)
