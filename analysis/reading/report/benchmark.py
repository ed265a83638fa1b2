"""The retrieval benchmark's report, with each published value beside the one found."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.reading import published
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report import benchmark_figures as draw
from crowdtrial.analysis.reading.report.common import MEAN_EVIDENCE, POSITION, decimals
from crowdtrial.analysis.reading.retrieval import FROM_ZERO, LEVELS, Benchmark
from crowdtrial.analysis.report.model import Figure, Finding, Report, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import MISSING, count, number, percent, plain, rows

TOLERANCE = 0.1
"""A mean of words read reproduces the paper's if it is within this share of it."""

_MODEL = ReportColumn("model", "The accumulator, or the random walk from the log prior odds or from zero.")
_THRESHOLDS = (
    ReportColumn("yes_threshold", "The evidence, in nats, that a yes must exceed."),
    ReportColumn("no_threshold", "The evidence, in nats, that a no must exceed."),
)
_PRECISION = ReportColumn("precision", "The share of the model's yes answers that are right.")
_RECALL = ReportColumn("recall", "The share of the relevant pairs of document and topic that got a yes.")
_F1 = ReportColumn("f1", "The harmonic mean of precision and recall.")
_MEAN_WORDS = ReportColumn("mean_words", "The mean number of words read.")
_MIN_WORDS = ReportColumn("min_words", "The fewest words read.")
_MAX_WORDS = ReportColumn("max_words", "The most words read.")
_OUTCOME = ReportColumn("outcome", "hit, miss, false alarm or correct rejection.")
_PAIRS = ReportColumn("pairs", "The number of pairs of a document and a topic.")


def benchmark_report(found: Benchmark) -> Report:
    how = found.settings
    method = (
        f"Words are {'split at spaces' if how.words == 'spaces' else 'runs of letters'} and lower-cased, from "
        f"{'title and body' if how.titles else 'the body alone'}. No word's probability is under {plain(how.floor)}, "
        "and a word that training lacks gives no evidence. Precision and recall are micro-averaged."
    )
    size = f"{count(found.documents, 'document')} by {count(found.topics, 'topic')}"
    best = rows(found.grid.nlargest(1, "f1"))[0]
    table_3 = _beside_table_3(found)
    is_reuters = (found.documents, found.topics) == published.RETRIEVAL_SIZE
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
        findings=[Finding("", text) for text in findings],
        warnings=[] if is_reuters else ["The published values are for Reuters-21578, and this corpus is another."],
        sections=[
            ReportSection("Precision and recall", list(_accuracy(found))),
            ReportSection("Words read", list(_table_3(table_3))),
            ReportSection("Confidence", list(_confidence(found))),
            ReportSection("Evidence by position", list(_positions(found))),
        ],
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

    def like_the_paper(value: float, row: Any) -> str:
        return number(value, 0 if row.published > 1 else 2)

    columns = [
        ReportColumn("result", "What the paper reports.", "Result"),
        ReportColumn("found", "The value on this corpus.", "Here", lambda row: like_the_paper(row.found, row)),
        ReportColumn("published", "The paper's value.", "Published", lambda row: like_the_paper(row.published, row)),
    ]
    footnote = 'The paper calls the two values of 1 "perfect", and gives the last four as "about".'
    yield Table("summary", "The figures in the paper's text.", data, columns, footnote)
    caption = "Precision and recall at every pair of thresholds. The pairs of the paper's Table 3 are labelled."
    yield Figure("precision_recall", caption, partial(draw.precision_recall, found), (9, 4))
    columns = [_MODEL, *_THRESHOLDS, _PRECISION, _RECALL, _F1, _MEAN_WORDS, _MIN_WORDS, _MAX_WORDS]
    yield Table("grid", "Every model and pair of thresholds.", found.grid, columns)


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
    ratios = data[["mean_words", "mean_words_from_zero"]].div(data["published_mean"], axis=0)
    near = (ratios - 1).abs() <= TOLERANCE
    return data.assign(reproduces=near["mean_words"], reproduces_from_zero=near["mean_words_from_zero"])


def _reproduced(data: pd.DataFrame) -> str:
    is_walk = data["model"] == Model.RANDOM_WALK.label
    walks, accumulators = data[is_walk], data[~is_walk]
    return (
        f"The paper's mean words read are reproduced within {percent(TOLERANCE)} for "
        f"{accumulators['reproduces'].sum()} of {len(accumulators)} accumulators. Of {len(walks)} random walks, "
        f"{walks['reproduces'].sum()} are reproduced from the log prior odds, as in the paper's equation, and "
        f"{walks['reproduces_from_zero'].sum()} from zero."
    )


def _table_3(data: pd.DataFrame) -> Iterator[SectionContent]:
    def within_tolerance(row: Any) -> str:
        if row.reproduces:
            return "yes"
        return "from zero" if row.reproduces_from_zero else "no"

    columns = [
        _MODEL.shown_as("Model", lambda row: f"{row.model} {row.yes_threshold}–{row.no_threshold}"),
        *_THRESHOLDS,
        _PRECISION.shown_as("Precision", decimals("precision")),
        _RECALL.shown_as("Recall", decimals("recall")),
        _F1,
        _MEAN_WORDS.shown_as("Mean words", decimals("mean_words", 1)),
        ReportColumn(
            "mean_words_from_zero",
            "The same for a random walk that starts at zero.",
            "From zero",
            decimals("mean_words_from_zero", 1),
        ),
        ReportColumn("published_mean", "The paper's mean words read.", "Published mean", decimals("published_mean", 1)),
        ReportColumn("reproduces", "Whether mean_words is within 10% of the paper's.", "Within 10%", within_tolerance),
        ReportColumn("reproduces_from_zero", "Whether mean_words_from_zero is."),
        _MIN_WORDS.shown_as("Range", lambda row: f"{row.min_words}–{row.max_words}"),
        _MAX_WORDS,
        ReportColumn(
            "published_min",
            "The paper's fewest words read.",
            "Published range",
            lambda row: f"{row.published_min}–{row.published_max}",
        ),
        ReportColumn("published_max", "The paper's most words read."),
    ]
    footnote = (
        "From zero: the mean words of a random walk that starts at zero, not at the log prior odds. The paper's two "
        "10–25 rows are identical, which is probably a misprint."
    )
    yield Table("table_3", "Words read, as in the paper's Table 3.", data, columns, footnote)


def _confidence(found: Benchmark) -> Iterator[SectionContent]:
    groups = found.confidence.groupby(["model", "outcome"], sort=False)
    data = groups.agg(pairs=("pairs", "sum"), confidence=("outcome_mean", "first")).reset_index()
    data["published"] = [published.CONFIDENCE.get((row.model, row.outcome), "") for row in rows(data)]
    columns = [
        _MODEL.shown_as("Model"),
        _OUTCOME.shown_as("Outcome"),
        _PAIRS.shown_as("Pairs"),
        ReportColumn("confidence", "Their mean confidence, from 0 to 1.", "Mean confidence", decimals("confidence")),
        ReportColumn("published", "What the paper says of it.", "Published", lambda row: row.published or MISSING),
    ]
    caption = "Confidence by outcome: the balance of evidence at 25–10, and for the walks one over the words at 25–5."
    yield Table("confidence", caption, data, columns, "The paper's text gives no numbers for these.")
    yield Figure("confidence", "The distributions of confidence.", partial(draw.confidence, found), (9, 4))
    columns = [
        _OUTCOME,
        ReportColumn("from", "The lower end of a tenth of the confidence scale."),
        _PAIRS,
        ReportColumn("outcome_mean", "The mean confidence of all the pairs with this outcome."),
        _MODEL,
    ]
    yield Table("confidence_bins", "Pairs by tenth of the confidence scale.", found.confidence, columns)
    caption = "Relevant pairs found by working down the list, from the surest yes to the surest no."
    yield Figure("effort_reward", caption, partial(draw.effort_reward, found), (6, 3.4))
    columns = [
        ReportColumn("effort", "The share of the list that was examined."),
        ReportColumn("reward", "The share of the relevant pairs that it held."),
        _MODEL,
    ]
    yield Table("effort_reward", "The effort-reward curves.", found.effort, columns)


def _positions(found: Benchmark) -> Iterator[SectionContent]:
    caption = "The strength of a word's evidence along the training documents. The paper finds it highest at the start."
    yield Figure("positions", caption, partial(draw.positions, found), (6, 2.8))
    columns = [POSITION, MEAN_EVIDENCE, ReportColumn("words", "The number of words there.")]
    yield Table("positions", "Evidence by position.", found.positions, columns)
