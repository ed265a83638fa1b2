"""What a report is made of. Every string is plain text, which each format escapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from crowdtrial.analysis.report.wording import MISSING

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


@dataclass(frozen=True)
class Note:
    """A remark, or what stands in place of something that cannot be computed."""

    text: str


@dataclass(frozen=True)
class Caution(Note):
    """A reason to distrust the result that it stands beside."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files in `tables/`, and its key in `results.json`."""
    caption: str
    data: pd.DataFrame
    """Unrounded, for the CSV file and `results.json`. The index is dropped."""
    shown: pd.DataFrame | None = None
    """Formatted strings under readable headings, for the page, Markdown and LaTeX. Without it there is only the CSV."""
    footnote: str = ""
    folded: bool = False
    """Closed on the screen until it is clicked, and always printed."""
    on_page: bool = True
    """Without it the page only names the files, since another table shows the same."""

    @cached_property
    def printed(self) -> pd.DataFrame | None:
        """`shown`, without the columns that hold only dashes. None if that leaves nothing."""
        if self.shown is None or self.data.empty:
            return None
        kept = self.shown.loc[:, ~self.shown.eq(MISSING).all().to_numpy()]
        return None if kept.empty else kept

    @property
    def is_shown(self) -> bool:
        return self.on_page and self.printed is not None

    @property
    def printed_footnote(self) -> str:
        """No dash goes unexplained."""
        if self.printed is None or "dash" in self.footnote or not self.printed.eq(MISSING).to_numpy().any():
            return self.footnote
        return f"{self.footnote} A dash marks what does not apply, or needs more people or values that vary.".strip()


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its files in `figures/`."""
    caption: str
    draw: Callable[["Canvas"], None]
    """Draws on an empty matplotlib figure that has the report's style and a constrained layout."""
    size: tuple[float, float] = (9, 3.2)
    """Inches."""


SectionContent = str | Note | Table | Figure
"""A string is a paragraph."""


@dataclass(frozen=True)
class ReportSection:
    title: str
    blocks: Sequence[SectionContent]
    leading: bool = False
    """Part of the answer, which the page sets directly under the findings. The other sections are for look-up."""

    @property
    def is_empty(self) -> bool:
        return all(isinstance(block, Table) and not block.is_shown for block in self.blocks)


@dataclass(frozen=True)
class Chapter:
    """A kind's share of the report. The participant flow, exclusions, survey, plan and provenance are added to it."""

    findings: Sequence[str]
    """A few short sentences that lead the report and go to the terminal. Name each task by its `Cohort.title`."""
    sections: Sequence[ReportSection]
    methods: str = ""
    """Sentences on the task, screening and statistics. They follow those on recruitment in the methods paragraph."""
    results: str = ""
    warnings: Sequence[str] = ()
    glossary: Mapping[str, str] = field(default_factory=dict)
    """For the codebook: what each column of `Table.data` and of the evidence means, by `column` or `table.column`."""
    replaced_defaults: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By task: a default primary outcome that had no values, and the outcome that was tested in its place."""


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    simulated: bool
    findings: Sequence[str]
    warnings: Sequence[str]
    sections: Sequence[ReportSection]
    leads: Sequence[str]
    """Words that the page sets in bold where they open a paragraph, before a colon."""
    facts: Mapping[str, object]
    """More keys for `results.json`."""

    @property
    def notes(self) -> list[Note]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Note)]

    @property
    def tables(self) -> list[Table]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Table)]

    @property
    def figures(self) -> list[Figure]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Figure)]
