"""The paper's own documents: their lengths, and whether simulated readers of them are screened and fitted rightly."""

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from crowdtrial.analysis.reading.model_fits import Fitter, agreed, item_means
from crowdtrial.analysis.reading.models import Model, Thresholds
from crowdtrial.study.reading.simulation import Reader, ReaderStyle
from devtools.readers import papers_task
from tests.support.needs import archive

PUBLISHED_THRESHOLDS = (Thresholds(25, 50), Thresholds(46, 212))


@pytest.fixture(scope="module")
def paper():
    return papers_task(archive("reading"))


def answers(paper, thresholds, readers, rng, style=ReaderStyle.HONEST):
    return pd.DataFrame(
        {"participant": str(number), "item": s.item.name, **vars(reader.respond(s.evidence, rng))}
        for number in range(readers)
        for reader in [Reader.around(thresholds, style, rng)]
        for s in paper.materials.stimuli
    )


def recoveries(paper, true, seeds):
    """For each crowd of 41: whether the fitting region and the close region hold `true`, and the best pair."""
    stimuli = paper.materials.stimuli
    fitter = Fitter.of({s.item.name: np.array(s.evidence) for s in stimuli}, {s.item.name: 0 for s in stimuli})
    crowds = (answers(paper, true, 41, np.random.default_rng(seed)) for seed in seeds)
    fits = (fitter.fit(Model.ACCUMULATOR, agreed(item_means(crowd))) for crowd in crowds)
    return np.array([(f.at(true).any(), f.close[f.at(true)].any(), f.thresholds.yes, f.thresholds.no) for f in fits])


def excluded_share(paper, thresholds, style, readers):
    decisions = answers(paper, thresholds, readers, np.random.default_rng(0), style).rename(columns={"yes": "decision"})
    people = decisions[["participant"]].drop_duplicates().assign(task="t", condition="c", status="complete")
    frames = {name: pd.DataFrame(table) for name, table in paper.facts()["tables"].items()}
    tables = tables_from(frames | {"decisions": decisions, "participants": people}, {"kind": "reading"})
    return screen(tables)["excluded"].mean()


def test_the_documents_are_as_long_as_the_papers_table_2_says(paper):
    lengths = np.array([len(s.words) for s in paper.materials.stimuli]).reshape(5, 10)
    assert lengths.mean(axis=1) == pytest.approx([307, 239, 328, 381, 89], rel=0.04)
    assert paper.materials.training_documents == 9603


@pytest.mark.parametrize("true", PUBLISHED_THRESHOLDS, ids=str)
def test_the_fitting_region_holds_the_thresholds_of_simulated_readers(paper, true):
    ((in_region, _, yes, no),) = recoveries(paper, true, [0])
    assert in_region
    assert (yes, no) == pytest.approx((true.yes, true.no), rel=0.15)


@pytest.mark.soak
@pytest.mark.parametrize("true", PUBLISHED_THRESHOLDS, ids=str)
def test_it_does_so_for_nearly_every_crowd(paper, true):
    in_region, in_close = recoveries(paper, true, range(100))[:, :2].mean(axis=0)
    print(f"{true}: fitting region {in_region:.0%}, close region {in_close:.0%}")
    assert in_region >= 0.95
    assert in_close >= 0.8


@pytest.mark.soak
def test_screening_keeps_honest_readers_and_catches_most_spam(paper):
    shares = {style: excluded_share(paper, PUBLISHED_THRESHOLDS[0], style, 500) for style in ReaderStyle}
    careful = excluded_share(paper, PUBLISHED_THRESHOLDS[1], ReaderStyle.HONEST, 500)
    print(shares, careful)
    assert shares[ReaderStyle.HONEST] == careful == 0
    assert min(shares[ReaderStyle.CLICKER], shares[ReaderStyle.YEA_SAYER]) >= 0.95
    assert shares[ReaderStyle.GUESSER] >= 0.75
