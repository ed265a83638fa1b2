"""The claims of Lee and Corlett 2003 (sections 4 and 5), judged on a study that began as its preset."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from crowdtrial.analysis.reading import published
from crowdtrial.analysis.reading.comparisons import MIN_POINTS
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.paper import has_the_papers_items
from crowdtrial.analysis.reading.results import STARTS, Readers
from crowdtrial.analysis.report import claims
from crowdtrial.analysis.report.claims import PaperClaim, Range, Replication, Untested, Verdict, measured
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.report.wording import count, listed, plain, rows
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.stats.contrasts import Contrast, contrast
from crowdtrial.analysis.stats.correlation import fisher_interval

_RULE = (
    f"{claims.RULE} Differences are the accuracy condition less the speed condition, and each r is "
    "cross-validated. A claim about the models' decisions has no interval: it is replicated if in each condition only "
    "the accumulator reproduces them all, and contradicted if in each the walk does as well."
)
_NO_READERS = Untested(f"{MIN_PEOPLE} readers each in conditions named speed and accuracy")
_NO_FIT = Untested("a fit of the models to each condition")


def paper_claims(results: Sequence[Readers]) -> Chapter:
    """Return the verdict on each claim, for the tasks that began as the preset or have its items."""
    replications = [
        Replication(readers.cohort.name, readers.cohort.title, readers.cohort.tables.simulated, list(_claims(readers)))
        for readers in results
        if readers.cohort.info.preset == "reading" or has_the_papers_items(readers)
    ]
    built_in = " Simulated readers are accumulators, so that model fits them by construction."
    rule = _RULE + (built_in if any(readers.simulated for readers in replications) else "")
    return claims.claims_chapter("Lee and Corlett (2003)", replications, rule)


def _claims(readers: Readers) -> Iterator[PaperClaim | Untested]:
    names = {name.casefold(): name for name in readers.conditions}
    pair = [names[name] for name in published.CONDITIONS if name in names]
    answers = readers.answers[readers.answers["condition"].isin(pair)]
    if len(pair) < 2:
        yield from [_NO_READERS] * 11
        return
    by_condition = [answers[answers["condition"] == name] for name in pair]
    yield _slope(readers, by_condition)
    yield _alike(
        readers, by_condition, "yes", "Instructions leave the share of yes alone", "alike in 4 of 5 types", 0.05, 3
    )
    yield _alike(readers, by_condition, "confidence", "Instructions leave confidence alone", "3.1 and 3.1", 0.25, 2)
    yield _read_to_end(readers, answers)
    yield _yes_sooner(readers, answers)
    fitted = readers.fits[readers.fits["condition"].isin(pair)] if len(readers.fits) else readers.fits
    if len(fitted) < len(pair) * len(Model):
        yield from [_NO_FIT] * 6
        return
    accumulator = fitted[fitted["model"] == Model.ACCUMULATOR.label].set_index("condition").loc[pair]
    for start in STARTS:
        walk = readers.walks[readers.walks["start"] == start].set_index("condition").loc[pair]
        yield _decisions(accumulator, walk, start)
    for column, what in (("words_r", "words read"), ("balance_r", "confidence")):
        for name, r in zip(pair, published.BY_CONDITION[column][1:], strict=True):
            documents = int(accumulator["documents"][name])
            found = fisher_interval(float(accumulator[f"cv_{column}"][name]), documents, readers.cohort.info.plan.alpha)
            text = f"The accumulator predicts {what} in {name} (r)"
            claimed = Range(0, published=r - 0.005)
            yield measured(text, plain(r), found, count(documents, "document"), claimed, 2)


def _sizes(by_condition: Sequence[pd.DataFrame]) -> str:
    return "n = " + listed(f"{answers['participant'].nunique():,}" for answers in by_condition)


def _slope(readers: Readers, by_condition: Sequence[pd.DataFrame]) -> PaperClaim | Untested:
    """Judge the slope, with an interval that resamples readers. With too few types, the points are the documents."""
    plan = readers.cohort.info.plan
    generator = readers.cohort.generator("slope")
    unit = "type" if readers.answers["type"].nunique() >= MIN_POINTS else "item"
    shared = sorted(set(by_condition[0][unit]) & set(by_condition[1][unit]))
    if len(shared) < MIN_POINTS:
        return Untested(f"{MIN_POINTS} documents that both conditions read")
    means = []
    for answers in by_condition:
        words = answers.groupby(["participant", unit])["words_read"]
        sums, counts = (part.unstack(fill_value=0)[shared].to_numpy(float) for part in (words.sum(), words.size()))
        drawn = generator.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), plan.resamples)
        weights = np.vstack([np.ones(len(sums)), drawn])
        means.append(np.ma.masked_array(weights @ sums) / (weights @ counts))
    x, y = means
    either_is_unread = np.ma.getmaskarray(x) | np.ma.getmaskarray(y)  # a resample may lack every reader of a point
    x = np.ma.masked_where(either_is_unread, x)
    slopes = ((x * y).sum(axis=1) / (x * x).sum(axis=1)).filled(np.nan)
    low, high = np.quantile(slopes[1:], [plan.alpha / 2, 1 - plan.alpha / 2])
    text = "Told to be accurate, people read more (slope)"
    claimed = Range(1, published=published.SLOPE - 0.005)
    return measured(text, plain(published.SLOPE), Contrast(slopes[0], low, high), _sizes(by_condition), claimed, 2)


def _alike(
    readers: Readers,
    by_condition: Sequence[pd.DataFrame],
    measure: str,
    text: str,
    said: str,
    margin: float,
    digits: int,
) -> PaperClaim | Untested:
    """Judge a claim that the conditions' means differ by less than `margin`. `said` is the paper's result."""
    means = [answers.groupby("participant")[measure].mean() for answers in by_condition]
    found = contrast(means, [-1, 1], readers.cohort.info.plan.alpha)
    return measured(text, said, found, _sizes(by_condition), Range(-margin, margin), digits)


def _read_to_end(readers: Readers, answers: pd.DataFrame) -> PaperClaim | Untested:
    """Judge the share of answers after the last word. If there is none, the upper end is Clopper and Pearson's."""
    shares = (answers["words_read"] == answers["words"]).groupby(answers["participant"]).mean()
    alpha = readers.cohort.info.plan.alpha
    mean = contrast([shares], [1], alpha)
    if shares.any():
        low, high = np.clip([mean.low, mean.high], 0, 1)
    else:
        low, high = 0, 1 - (alpha / 2) ** (1 / len(shares))
    text = "People seldom read to the end (share)"
    return measured(text, "3 of 4,100", Contrast(mean.difference, low, high), f"n = {len(shares):,}", Range(high=0.05))


def _yes_sooner(readers: Readers, answers: pd.DataFrame) -> PaperClaim | Untested:
    no, yes = (answers[answers["yes"] == said].groupby("participant")["words_read"].mean() for said in (False, True))
    gaps = (no - yes).dropna()
    if len(gaps) < MIN_PEOPLE:
        return Untested(f"{MIN_PEOPLE} readers who said both yes and no")
    found = contrast([gaps], [1], readers.cohort.info.plan.alpha)
    return measured(
        "A no takes more words than a yes", "more, in Figure 8", found, f"n = {len(gaps):,}", Range(low=0), 1
    )


def _decisions(accumulator: pd.DataFrame, walk: pd.DataFrame, start: str) -> PaperClaim:
    """Judge the claim that only the accumulator reproduces all the decisions that readers agree on."""
    ahead = accumulator["matched"] > walk["matched"]
    verdict = Verdict.INCONCLUSIVE if ahead.any() else Verdict.CONTRADICTED
    if (ahead & (accumulator["matched"] == accumulator["documents"])).all():
        verdict = Verdict.REPLICATED
    here = "; ".join(
        f"{name}: {a.matched} of {a.documents}, and the walk {b.matched}"
        for name, a, b in zip(accumulator.index, rows(accumulator), rows(walk), strict=True)
    )
    text = f"The accumulator fits every agreed decision, and the walk from {start} does not"
    return PaperClaim(text, "all, and the walk fewer", here, "agreed documents", "all, and the walk fewer", verdict)
