"""The retrieval benchmark's report, with each published value beside the one found."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.reading import published
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report import benchmark_figures as draw
from crowdtrial.analysis.reading.retrieval import FROM_ZERO, LEVELS, Benchmark
from crowdtrial.analysis.report.model import Figure, Report, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import MISSING, count, number, percent, plain, rows, shown

TOLERANCE = 0.1
"""A mean of words read reproduces the paper's if it is within this share of it."""


def benchmark_report(found: Benchmark) -> Report:
    how = found.settings
    method = (
        f"Words are {'split at spaces' if how.words == 'spaces' else 'runs of letters'} and lower-cased, from "
        f"{'title and body' if how.titles else 'the body alone'}. No word's probability is under {plain(how.floor)}, "
        "and a word that training lacks gives no evidence. Precision and recall are micro-averaged."
    )
    size = f"{count(found.documents, 'document')} by {count(found.topics, 'topic')}"
    best = rows(found.grid.nlargest(1, "f1"))[0]
    table_3, is_reuters = _beside_table_3(found), (found.documents, found.topics) == published.RETRIEVAL_SIZE
    findings = [
        f"{best.model} {best.yes_threshold}–{best.no_threshold} has the highest F1, {number(best.f1, 2)}, and reads "
        f"{number(best.mean_words, 1)} of {found.mean_words:.0f} words on average. Naive Bayes reads them all, for an "
        f"F1 of {number(found.naive_bayes['f1'], 2)}.",
        *([_reproduced(table_3)] if is_reuters else []),
        method,
    ]
    return Report(
        title="Retrieval benchmark",
        subtitle=f"{size} by {len(LEVELS) ** 2} pairs of thresholds, beside {published.CITATION}",
        simulated=False,
        findings=findings,
        warnings=[] if is_reuters else ["The published values are for Reuters-21578, and this corpus is another."],
        sections=[
            ReportSection("Precision and recall", list(_accuracy(found))),
            ReportSection("Words read", list(_table_3(table_3))),
            ReportSection("Confidence", list(_confidence(found))),
            ReportSection("Evidence by position", list(_positions(found))),
        ],
        leads=(),
        facts={"settings": how.model_dump(mode="json")},
    )


def _accuracy(found: Benchmark) -> Iterator[SectionContent]:
    grid = found.grid.set_index(["model", "yes_threshold", "no_threshold"])
    reward = found.effort.set_index(["model", "effort"])["reward"]
    ours = {
        "Test documents": found.documents,
        "Topics": found.topics,
        "Mean words in a test document": found.mean_words,
        "Naive Bayes precision": found.naive_bayes["precision"],
        "Naive Bayes recall": found.naive_bayes["recall"],
        "Accumulator 25–0 precision": grid["precision"]["Accumulator", 25, 0],
        "Accumulator 5–200 recall": grid["recall"]["Accumulator", 5, 200],
        "Accumulator 25–10: found in the first 1%": reward["Accumulator", 0.01],
        "Accumulator 25–10: found in the first 10%": reward["Accumulator", 0.1],
        "Random walk 25–5: found in the first 1%": reward["Random walk", 0.01],
        "The same walk, started at zero": reward[FROM_ZERO, 0.01],
    }
    data = pd.DataFrame(
        [(name, ours[name], value) for name, value in published.RETRIEVAL.items()],
        columns=["result", "found", "published"],
    )
    headings: dict[str, Any] = {
        "Result": "result",
        "Here": lambda row: number(row.found, 0 if row.published > 1 else 2),
        "Published": lambda row: number(row.published, 0 if row.published > 1 else 2),
    }
    footnote = 'The paper calls the two values of 1 "perfect", and gives the last four as "about".'
    yield Table("summary", "The figures in the paper's text.", data, shown(data, headings), footnote)
    caption = "Precision and recall at every pair of thresholds. The pairs of the paper's Table 3 are labelled."
    yield Figure("precision_recall", caption, partial(draw.precision_recall, found), (9, 4))
    yield Table("grid", "Every model and pair of thresholds.", found.grid)


def _beside_table_3(found: Benchmark) -> pd.DataFrame:
    paper = pd.DataFrame(
        [(model.label, yes, no, *values) for (model, yes, no), values in published.TABLE_3.items()],
        columns=["model", "yes_threshold", "no_threshold", "published_mean", "published_min", "published_max"],
    )
    from_zero = found.grid[found.grid["model"] == FROM_ZERO].assign(model=Model.RANDOM_WALK.label)
    keys = ["model", "yes_threshold", "no_threshold"]
    data = paper.merge(found.grid, on=keys).merge(
        from_zero[[*keys, "mean_words"]].rename(columns={"mean_words": "mean_words_from_zero"}), "left", keys
    )
    near = data[["mean_words", "mean_words_from_zero"]].div(data["published_mean"], axis=0).sub(1).abs() <= TOLERANCE
    return data.assign(reproduces=near["mean_words"], reproduces_from_zero=near["mean_words_from_zero"])


def _reproduced(data: pd.DataFrame) -> str:
    is_walk = data["model"] == Model.RANDOM_WALK.label
    walks, accumulators = data[is_walk], data[~is_walk]
    return (
        f"Of the paper's mean words read, {accumulators['reproduces'].sum()} of {len(accumulators)} accumulators' are "
        f"reproduced within {percent(TOLERANCE)}. Of {len(walks)} random walks', {walks['reproduces'].sum()} from the "
        f"log prior odds, where its equation starts, and {walks['reproduces_from_zero'].sum()} from zero."
    )


def _table_3(data: pd.DataFrame) -> Iterator[SectionContent]:
    headings: dict[str, Any] = {
        "Model": lambda row: f"{row.model} {row.yes_threshold}–{row.no_threshold}",
        "Precision": lambda row: number(row.precision, 2),
        "Recall": lambda row: number(row.recall, 2),
        "Mean words": lambda row: number(row.mean_words, 1),
        "From zero": lambda row: number(row.mean_words_from_zero, 1),
        "Published mean": lambda row: number(row.published_mean, 1),
        "Within 10%": lambda row: "yes" if row.reproduces else "from zero" if row.reproduces_from_zero else "no",
        "Range": lambda row: f"{row.min_words}–{row.max_words}",
        "Published range": lambda row: f"{row.published_min}–{row.published_max}",
    }
    footnote = (
        "From zero: the mean words of a random walk that starts at zero, not at the log prior odds. The paper's two "
        "10–25 rows are identical, which is probably a misprint."
    )
    yield Table("table_3", "Words read, as in the paper's Table 3.", data, shown(data, headings), footnote)


def _confidence(found: Benchmark) -> Iterator[SectionContent]:
    groups = found.confidence.groupby(["model", "outcome"], sort=False)
    data = groups.agg(pairs=("pairs", "sum"), confidence=("outcome_mean", "first")).reset_index()
    data["published"] = [published.CONFIDENCE.get((row.model, row.outcome), "") for row in rows(data)]
    headings: dict[str, Any] = {
        "Model": "model",
        "Outcome": "outcome",
        "Pairs": lambda row: f"{row.pairs:,}",
        "Mean confidence": lambda row: number(row.confidence, 2),
        "Published": lambda row: row.published or MISSING,
    }
    caption = "Confidence by outcome: the balance of evidence at 25–10, and for the walks one over the words at 25–5."
    yield Table("confidence", caption, data, shown(data, headings), "The paper's text gives no numbers for these.")
    yield Figure("confidence", "The distributions of confidence.", partial(draw.confidence, found), (9, 4))
    yield Table("confidence_bins", "Pairs by tenth of the confidence scale.", found.confidence)
    caption = "Relevant pairs found by working down the list, from the surest yes to the surest no."
    yield Figure("effort_reward", caption, partial(draw.effort_reward, found), (6, 3.4))
    yield Table("effort_reward", "The effort-reward curves.", found.effort)


def _positions(found: Benchmark) -> Iterator[SectionContent]:
    caption = "The strength of a word's evidence along the training documents. The paper finds it highest at the start."
    yield Figure("positions", caption, partial(draw.positions, found), (6, 2.8))
    yield Table("positions", "Evidence by position.", found.positions)
