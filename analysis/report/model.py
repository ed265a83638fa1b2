"""What a report is made of. Every string is plain text, which each format escapes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pandas as pd

from crowdtrial.analysis.report.wording import MISSING, cell_text, sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


@dataclass(frozen=True)
class Finding:
    """One part of the answer, which leads the report and goes to the terminal."""

    task: str
    """The `Cohort.title` of the task that the sentence is about, or nothing if it is about the whole report."""
    text: str
    """The answer in a plain sentence or two, with no interval or p-value. After a task, it starts in lower case."""
    in_full: str = ""
    """The same with its tests, intervals and p-values, which replaces `text` in the paragraph for a paper."""

    def __str__(self) -> str:
        return f"{self.task}: {self.text}" if self.task else self.text


def grouped_by_task(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings with each task's together, and otherwise in their order."""
    by_task: dict[str, list[Finding]] = {}
    for finding in findings:
        by_task.setdefault(finding.task, []).append(finding)
    return [finding for of_task in by_task.values() for finding in of_task]


def results_paragraph(findings: Iterable[Finding]) -> str:
    """Return the findings as running text for a paper."""
    paragraphs = []
    for task, own in groupby(findings, lambda finding: finding.task):
        texts = [finding.in_full or finding.text for finding in own]
        opening = f"In the {task} data, " if task else ""
        paragraphs.append(opening + sentences(*texts))
    return " ".join(paragraphs)


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Words that open the paragraph in bold, such as the title of the task that it is about."""

    def __str__(self) -> str:
        return f"{self.lead}: {self.text}" if self.lead else self.text


@dataclass(frozen=True)
class Note(Paragraph):
    """A remark, or what stands in place of something that cannot be computed."""


@dataclass(frozen=True)
class Caution(Note):
    """A reason to distrust the result that it stands beside."""


@dataclass(frozen=True)
class ReportColumn:
    """One column of a table, as the CSV file, the codebook and the page have it."""

    name: str
    """The column's key in the table's rows, and its name in the CSV file."""
    meaning: str
    """The codebook's entry."""
    heading: str = ""
    """The heading on the page. A column without one is only in the CSV file."""
    format: Callable[[Any], object] | None = None
    """Makes the page's cell from the whole row, a named tuple. By default the cell is the column's own value."""

    @classmethod
    def page_only(cls, heading: str, format: Callable[[Any], object]) -> "ReportColumn":
        """Return a column that the page works out from others, and that the CSV file does not have."""
        return cls("", "", heading, format)

    def shown_as(self, heading: str, format: Callable[[Any], object] | None = None) -> "ReportColumn":
        """Return this column with another heading, and perhaps another format. An empty heading hides it."""
        return replace(self, heading=heading, format=format or self.format)

    def cells(self, rows: pd.DataFrame) -> list[str]:
        """Return the page's text for each of the rows."""
        values = map(self.format, rows.itertuples(index=False)) if self.format else rows[self.name]
        return [cell_text(value) for value in values]


TASK = ReportColumn("task", "The task. With two folders of one task, also what tells them apart.")
"""The page groups a table's rows by this column whenever they are of several tasks."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files in `tables/`, and its key in `results.json`."""
    caption: str
    rows: pd.DataFrame
    """The unrounded values. A column that `columns` does not name is seen only by the formats."""
    columns: Sequence[ReportColumn]
    """The columns in order. If none has a heading, there is only the CSV file."""
    footnote: str = ""
    folded: bool = False
    """Whether the table is closed on the screen until it is clicked. It is always printed."""
    on_page: bool = True
    """If false, the page only names the table's files, since another table shows the same."""
    page_rows: pd.DataFrame | None = None
    """The rows for the page, Markdown and LaTeX, where they are a selection or a summary of `rows`."""
    dash_note: str = "A dash marks what does not apply, or needs more people or values that vary."
    """The sentence that ends the footnote if any cell is a dash."""

    @cached_property
    def data(self) -> pd.DataFrame:
        """Return the table for the CSV file and `results.json`."""
        names = [column.name for column in self.columns if column.name]
        return self.rows.reindex(columns=names) if self.rows.empty else self.rows[names]

    @property
    def has_headings(self) -> bool:
        return any(column.heading for column in self.columns)

    @cached_property
    def printed(self) -> pd.DataFrame | None:
        """Return the formatted cells under their headings, without columns of dashes, or None if nothing is left."""
        rows = self.rows if self.page_rows is None else self.page_rows
        if not self.has_headings or self.rows.empty or rows.empty:
            return None
        columns = [column for column in self.columns if column.heading]
        if TASK.name in rows and rows[TASK.name].nunique() > 1:
            columns.insert(0, TASK.shown_as("Task"))
        by_row = zip(*(column.cells(rows) for column in columns), strict=True)
        cells = pd.DataFrame(list(by_row), columns=[column.heading for column in columns])
        only_dashes = cells.eq(MISSING).all().to_numpy()
        kept = cells.loc[:, ~only_dashes]
        return None if kept.empty else kept

    @property
    def is_shown(self) -> bool:
        return self.on_page and self.printed is not None

    @property
    def printed_footnote(self) -> str:
        """Return the footnote, with `dash_note` if the table has a dash to explain."""
        if self.printed is None or not self.printed.eq(MISSING).to_numpy().any():
            return self.footnote
        return f"{self.footnote} {self.dash_note}".strip()


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its files in `figures/`."""
    caption: str
    draw: Callable[["Canvas"], None]
    """Draws on an empty matplotlib figure that has the report's style and a constrained layout."""
    size: tuple[float, float] = (9, 3.2)
    """Inches."""


SectionContent = str | Paragraph | Table | Figure
"""A string is a paragraph without a lead."""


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

    findings: Sequence[Finding]
    sections: Sequence[ReportSection]
    methods: str = ""
    """Sentences on the task, screening and statistics. They follow those on recruitment in the methods paragraph."""
    results: Sequence[Finding] = ()
    """What goes in the Results paragraph. A finding without a task is a whole sentence, and stands as it is."""
    warnings: Sequence[str] = ()
    about_participants: Sequence[SectionContent] = ()
    """What is added to the end of the section on participants."""
    replaced_defaults: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By task: a default primary outcome that had no values, and the outcome that was tested in its place."""


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    simulated: bool
    findings: Sequence[Finding]
    warnings: Sequence[str]
    sections: Sequence[ReportSection]
    facts: Mapping[str, object]
    """More keys for `results.json`."""
    interim: bool = False
    """Whether the study had yet to end when its tables were exported."""

    @property
    def stamp(self) -> str:
        """Return what every figure and table file must say, since it may be used without the page."""
        marks = {"Simulated participants, not people.": self.simulated, "Interim results.": self.interim}
        return " ".join(text for text, applies in marks.items() if applies)

    @property
    def notes(self) -> list[Note]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Note)]

    @property
    def tables(self) -> list[Table]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Table)]

    @property
    def figures(self) -> list[Figure]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Figure)]
