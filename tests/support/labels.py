"""Made-up answers of people who label items with a model's help, as a flat table and as tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.labelling.chapter import chapter
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.tables import pairs, trial_outcomes

CLASSES = np.array(["ham", "spam"])


def flat(people=12, items=16, within=False, seed=0):
    """The model is wrong on every fourth item and silent on the last. Those who see it follow it half the time.

    Within people, half of the items are in each block, and orders and corpora are crossed.
    """
    generator = np.random.default_rng(seed)
    person, item = (grid.ravel() for grid in np.indices((people, items)))
    block = item * 2 // items if within else 0 * item
    aided = (person + block) % 2 == 1
    gold = item // 2 % 2
    suggested = gold ^ (item % 4 == 3)
    label = gold ^ (generator.random(len(item)) < 0.3)
    silent = item == items - 1
    label = np.where(aided & ~silent & (generator.random(len(item)) < 0.5), suggested, label)
    corpus = np.array(["mail", "texts"])[(person // 2 + block) % 2]
    table = pd.DataFrame(
        {
            "participant": [f"s{number:02}" for number in person],
            "condition": np.where(aided, "aided", "alone"),
            "item": [f"i{number % (items // 2) if within else number}" for number in item],
            "label": CLASSES[label],
            "gold": CLASSES[gold],
            "suggested": np.where(silent, "", CLASSES[suggested]),
            "suggestion_shown": aided,
        }
    )
    return table.assign(block=block + 1, corpus=corpus) if within else table


def frames_of(table):
    """What a careful researcher would make of a flat table."""
    people = table.drop_duplicates("participant")[["participant", "condition"]].assign(task="mail", status="complete")
    actions = table.drop(columns=["condition", "corpus"], errors="ignore")
    frames = {"participants": people, "actions": actions}
    if "block" in table:
        frames["trials"] = table[["participant", "block", "condition", "corpus"]].drop_duplicates()
    return frames


def labelled(table, **info):
    return tables_from(frames_of(table), {"kind": "labelling", **info})


class Told:
    """The labelling chapter's words and numbers, and the outcomes, each worked out only if it is asked for."""

    def __init__(self, tables, keep_all=True):
        (self.cohort,) = cohorts_of([tables], keep_all=keep_all)

    @cached_property
    def chapter(self):
        return chapter([self.cohort])

    @property
    def blocks(self):
        return [block for section in self.chapter.sections for block in section.blocks]

    @property
    def findings(self):
        return " ".join(map(str, self.chapter.findings))

    @property
    def notes(self):
        return " ".join(block.text for block in self.blocks if hasattr(block, "text"))

    def __getitem__(self, name):
        if name == "outcomes":
            return pd.DataFrame(pairs(Results(self.cohort)))
        if name == "trial_outcomes":
            return trial_outcomes(Results(self.cohort))
        return next(block.data for block in self.blocks if hasattr(block, "data") and block.name == name)


def assert_matches(ours, reference):
    """`reference` is what expected.R wrote. Either condition may come first."""
    ours = ours[ours["by"] == "condition"].set_index(["outcome", "a", "b"]).sort_index()
    for row in reference.itertuples():
        same = (row.outcome, row.a, row.b) in ours.index
        own = ours.loc[(row.outcome, row.a, row.b) if same else (row.outcome, row.b, row.a)].squeeze()
        found = [own.difference, own.low, own.high, own.adjusted_difference, own.n_a, own.n_b]
        if not same:
            found = [-own.difference, -own.high, -own.low, -own.adjusted_difference, own.n_b, own.n_a]
        expected = [row.difference, row.low, row.high, row.adjusted_difference, row.n_a, row.n_b]
        np.testing.assert_allclose(np.array(found, float), expected, atol=1e-6, err_msg=row.outcome)
        p_values = np.array([own.p, own.rank_p, own.adjusted_p], float)
        np.testing.assert_allclose(p_values, [row.p, row.rank_p, row.adjusted_p], rtol=1e-6, err_msg=row.outcome)
        assert not same or own.rank_statistic == row.rank_statistic
