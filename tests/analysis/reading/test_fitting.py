from itertools import product

import numpy as np
import pytest
from scipy.stats import pearsonr

from crowdtrial.analysis.reading.first_passage import FirstPassage
from crowdtrial.analysis.reading.fitting import FOLDS, Observed, cross_validate, fit_thresholds, paper_grid
from crowdtrial.analysis.reading.models import Model, Thresholds, decide

LEVELS = np.arange(1.0, 25, 2)


def problem(seed, model, levels=LEVELS):
    rng = np.random.default_rng(seed)
    streams = [rng.normal(rng.normal(), 2, rng.integers(15, 60)) for _ in range(15)]
    observed = Observed(np.array([s[:6].sum() > 0 for s in streams]), rng.uniform(1, 30, 15), rng.uniform(0, 4, 15))
    return streams, FirstPassage.of([(s[:, None], -1) for s in streams], model, levels), observed


def search(streams, observed, model):
    """The decision region by brute force: each pair of thresholds with the decisions that it makes."""
    runs = {pair: [decide(s, model, Thresholds(*pair), -1) for s in streams] for pair in product(LEVELS, repeat=2)}
    matches = {pair: sum([d.yes for d in run] == observed.yes) for pair, run in runs.items()}
    most = max(matches.values())
    return most, {pair: run for pair, run in runs.items() if matches[pair] == most}


def test_the_papers_grid_has_four_million_pairs():
    grid = paper_grid()
    assert (grid[0], grid[1], grid[-1], len(grid) ** 2) == (0, 0.25, 500, 4_004_001)


@pytest.mark.parametrize(("seed", "model"), list(product(range(3), Model)))
def test_the_fit_equals_a_brute_force_search(seed, model):
    streams, first_passage, observed = problem(seed, model)
    most, region = search(streams, observed, model)
    fit = fit_thresholds(first_passage, observed)
    assert fit.matched == most
    assert list(zip(LEVELS[fit.yes], LEVELS[fit.no], strict=True)) == list(region)

    def correlations(measure, seen):
        return [pearsonr([getattr(d, measure) for d in run], seen).statistic for run in region.values()]

    words = correlations("words_read", observed.words_read)
    assert fit.words_r == pytest.approx(words)
    assert words[list(region).index((fit.thresholds.yes, fit.thresholds.no))] == pytest.approx(max(words))
    balance, speed = fit.confidence_r()
    assert speed == pytest.approx(correlations("speed", observed.confidence))
    if model is Model.ACCUMULATOR:
        assert balance == pytest.approx(correlations("balance", observed.confidence))
    best = pearsonr([d.words_read for d in list(region.values())[fit.best]], observed.words_read)
    assert list(fit.close) == [r >= best.confidence_interval().low for r in words]


@pytest.mark.parametrize("model", Model)
def test_a_noiseless_reader_is_fitted_exactly_on_the_papers_grid(model):
    streams, first_passage, _ = problem(4, model, paper_grid())
    true = Thresholds(7.25, 14.5)
    run = [decide(s, model, true, -1) for s in streams]
    observed = Observed(*(np.array([getattr(d, name) for d in run]) for name in ("yes", "words_read", "confidence")))
    fit = fit_thresholds(first_passage, observed)
    assert (fit.matched, fit.words_r[fit.best]) == (15, pytest.approx(1))
    assert fit.close[fit.at(true)].tolist() == [True]
    assert fit.close.sum() < 50


def test_cross_validation_predicts_each_document_from_the_others():
    streams, first_passage, observed = problem(5, Model.ACCUMULATOR)
    predicted = []
    for held, stream in enumerate(streams):
        rest = np.flatnonzero(np.arange(15) % FOLDS != held % FOLDS)
        fit = fit_thresholds(first_passage.take(rest), observed.take(rest))
        predicted.append(decide(stream, Model.ACCUMULATOR, fit.thresholds))
    validation = cross_validate(first_passage, observed)
    assert validation.matched == sum([d.yes for d in predicted] == observed.yes)
    assert validation.words_r == pytest.approx(pearsonr([d.words_read for d in predicted], observed.words_read)[0])
    assert validation.balance_r == pytest.approx(pearsonr([d.balance for d in predicted], observed.confidence)[0])


def test_readers_who_always_read_as_much_have_a_region_and_no_correlation():
    _, first_passage, observed = problem(0, Model.ACCUMULATOR)
    fit = fit_thresholds(first_passage, Observed(observed.yes, np.full(15, 3.0), observed.confidence))
    assert np.isnan(fit.words_r).all()
    assert fit.close.all()
