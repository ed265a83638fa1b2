"""The columns that several tables of a teaching report have."""

from dataclasses import replace

from crowdtrial.analysis.report.model import ReportColumn

SECONDS = ReportColumn("seconds", "The time since the trial began.")
SUBGROUP = ReportColumn("subgroup", "DV++ volunteered many words, DV+ some and DV- none.")
AREA = ReportColumn("area", "A person's mean accuracy over the trial: the area under their curve, over its length.")
DOCS = ReportColumn("docs", "The number of document labels that a person gave and did not undo.")
WORDS = ReportColumn("words", "The number of query words that a person labelled and did not undo.")
VOLUNTEERED = ReportColumn("volunteered", "The number of words that a person volunteered and did not undo.")
ERROR_RATE = ReportColumn("error_rate", "The share of a person's document labels that differ from gold.")
ENTROPY = ReportColumn("entropy", "The entropy of the classes of a person's word labels in nats, or 0 with none.")
BEHAVIOUR = (DOCS, WORDS, VOLUNTEERED, ERROR_RATE, ENTROPY)


def mean_of(column: ReportColumn) -> ReportColumn:
    """Return the column as a table of groups has it."""
    return replace(column, meaning=f"{column.meaning} Here it is the group's mean.")
