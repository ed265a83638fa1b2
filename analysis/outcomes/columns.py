"""The columns that tables of comparisons share, whichever chapter they are in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes.planned import METHODS, bracketed
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.report.model import TASK, ReportColumn
from crowdtrial.analysis.report.wording import (
    MISSING,
    coverage,
    interval,
    number,
    p_value,
    plain,
    signed,
    with_interval,
)
from crowdtrial.analysis.stats.contrasts import Contrast


def frame(entries: Iterable[Mapping[str, object]], columns: Sequence[ReportColumn]) -> pd.DataFrame:
    """Return the entries as a table that has all of these columns, and no others, even when it is empty."""
    table = pd.DataFrame(list(entries), columns=[column.name for column in columns if column.name])
    return table.astype({"block": "Int64"}) if "block" in table else table


def stacked(parts: Iterable[Mapping[Any, object]], columns: Sequence[ReportColumn]) -> pd.DataFrame:
    """Do as `frame`, where each part has arrays for some columns and so gives many rows."""
    frames = [pd.DataFrame(dict(part)) for part in parts]
    table = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    return table.reindex(columns=[column.name for column in columns if column.name])


def p_column(name: str, meaning: str, heading: str = "") -> ReportColumn:
    """Return a column of p-values."""
    return ReportColumn(name, meaning, heading, lambda row: p_value(getattr(row, name)))


def number_column(name: str, meaning: str, heading: str = "", digits: int = 3) -> ReportColumn:
    """Return a column of numbers that the page rounds to `digits` decimals."""
    return ReportColumn(name, meaning, heading, lambda row: number(getattr(row, name), digits))


def estimate_columns(
    name: str, meaning: str, heading: str = "", *, digits: int = 3, sign: bool = False
) -> list[ReportColumn]:
    """Return the columns `name`, `name_low` and `name_high`, which the page shows in one cell."""

    def cell(row: Any) -> str:
        value, low, high = (getattr(row, name + end) for end in ("", "_low", "_high"))
        return with_interval(value, low, high, digits, sign=sign)

    return [
        ReportColumn(name, meaning, heading, cell),
        ReportColumn(f"{name}_low", f"The lower end of the interval of {name}."),
        ReportColumn(f"{name}_high", f"The upper end of the interval of {name}."),
    ]


def estimate_values(name: str, estimate: Contrast) -> dict[str, object]:
    """Return a row's values for `estimate_columns`."""
    return {name: estimate.difference, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def at_block(row: Any) -> str:
    return "" if pd.isna(getattr(row, "block", None)) else f", block {row.block}"


def pair_name(row: Any) -> str:
    """Return a row's pair as it is printed, such as `a − b, block 2`."""
    return f"{bracketed(row.a)} − {bracketed(row.b)}{at_block(row)}"


def f_test(row: Any) -> str:
    return MISSING if pd.isna(row.f) else f"{number(row.f, 2)} ({degrees_of_freedom(row)})"


def degrees_of_freedom(row: Any) -> str:
    """Return both degrees of freedom of a row's F test, such as `1, 17.3`."""
    return ", ".join(plain(df, 1).replace(",", "") for df in (row.df, row.error_df))


OUTCOME = ReportColumn("outcome", "The outcome's name.")
CONDITION = ReportColumn("condition", "The condition.", "Condition")
BY = ReportColumn("by", "What is compared: condition, sequence, system, or a column of the items.")
BLOCK = ReportColumn("block", "The block at which sequences are compared. Empty for the mean of a person's trials.")
CONTRAST = ReportColumn("contrast", "What is compared.")
A = ReportColumn("a", "The first of a pair.")
B = ReportColumn("b", "The second of a pair.")
N = ReportColumn("n", "The number of people.", "People")
N_A = ReportColumn("n_a", "The number of people in a. If paired, those with both values.")
N_B = ReportColumn("n_b", "The number of people in b.")
MEAN_A = ReportColumn("mean_a", "The mean of the people in a.")
MEAN_B = ReportColumn("mean_b", "The mean of the people in b.")
DIFFERENCE = ReportColumn("difference", "a minus b, or the contrast's weighted sum.")
LOW = ReportColumn("low", "The lower end of the interval, which covers 1 - alpha.")
HIGH = ReportColumn("high", "The upper end of the interval.")
P = p_column("p", "The two-sided p-value, not adjusted.", "p")
P_HOLM = p_column("p_holm", "The p-value after Holm's adjustment over the contrasts of one task, outcome and block.")
ITEM_P = p_column("item_p", "For an outcome that is measured on items, the p-value if they are a sample too.")
BY_PERSON = [
    DIFFERENCE,
    ReportColumn("low", "The lower end of the t test's interval, which takes the items as given."),
    ReportColumn("high", "The upper end of that interval."),
    p_column("p", "The t test's two-sided p-value, not adjusted. It takes the items as given."),
]
TEST = [
    ReportColumn(
        "test_difference",
        "The difference by the test that the page shows: the confirmatory one, or else the default, which treats any "
        "items as a sample.",
    ),
    ReportColumn("test_low", "The lower end of that test's interval."),
    ReportColumn("test_high", "The upper end of that interval."),
    p_column("test_p", "That test's p-value, not adjusted."),
]
F_TEST = [
    ReportColumn("f", "The F statistic.", "F (df)", f_test),
    ReportColumn("df", "The degrees of freedom of the effect."),
    ReportColumn("error_df", "The degrees of freedom of its error."),
    ReportColumn(
        "epsilon",
        "Only with equal_variances: Greenhouse and Geisser's factor, by which p multiplies both degrees of freedom.",
    ),
]
CONFIRMATORY = [
    TASK,
    OUTCOME,
    ReportColumn("test", "The plan's test: t, rank, adjusted, items, adjusted_items, equivalence or anova."),
    ReportColumn("method", f"One of {', '.join(name for name in METHODS if name != 'ks')}."),
    ReportColumn("design", "between, within or sequences."),
    BY,
    BLOCK,
    CONTRAST,
    ReportColumn("weights", "The contrast's weights, as JSON."),
    A,
    B,
    N,
    N_A,
    N_B,
    DIFFERENCE,
    LOW,
    HIGH,
    P,
    P_HOLM,
    ReportColumn("margin", "The plan's equivalence margin."),
    ReportColumn("equivalence_low", "The lower end of the interval that covers 1 - 2 alpha."),
    ReportColumn("equivalence_high", "The upper end of that interval."),
    p_column("equivalence_p", "The larger p-value of two one-sided t tests against the margin."),
    p_column("equivalence_p_holm", "That p-value after Holm's adjustment."),
    *F_TEST,
]


def with_own_page(columns: Iterable[ReportColumn], page: Mapping[str, Callable[[Any], object]]) -> list[ReportColumn]:
    """Return the columns of a table whose page has other headings, in another order, than its CSV file."""
    in_csv = [column.shown_as("") for column in columns]
    return in_csv + [ReportColumn.page_only(heading, cell) for heading, cell in page.items()]


class OutcomeFormat:
    """Prints each row of a table with the title and the decimals of its own `task` and `outcome`."""

    def __init__(self, samples: Mapping[str, Sequence[Sample]], alphas: Iterable[float]) -> None:
        """`samples` has the samples of each task, by its name."""
        self.coverage = coverage(*alphas)
        by_key = {(task, sample.outcome.name): sample for task in samples for sample in samples[task]}
        self._titles = {key: sample.outcome.title for key, sample in by_key.items()}
        self._digits = {key: sample.digits for key, sample in by_key.items()}

    def title(self, row: Any) -> str:
        title: str = self._titles.get((row.task, row.outcome), row.outcome)
        return title.removeprefix("the ").strip("“”")

    def digits(self, row: Any) -> int:
        return self._digits.get((row.task, row.outcome), 3)

    def number(self, name: str, meaning: str, heading: str) -> ReportColumn:
        """Return a column of values on the outcome's scale."""
        return ReportColumn(name, meaning, heading, lambda row: number(getattr(row, name), self.digits(row)))

    def estimate(self, difference: ReportColumn = DIFFERENCE) -> list[ReportColumn]:
        """Return the columns `difference`, `low` and `high`, shown as a difference and its interval."""
        return [
            difference.shown_as("Difference", lambda row: signed(row.difference, self.digits(row))),
            LOW.shown_as(f"{self.coverage} interval", lambda row: interval(row.low, row.high, self.digits(row))),
            HIGH,
        ]
