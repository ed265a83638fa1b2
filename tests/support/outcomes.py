"""Made-up studies of ratings, in any design."""

import pandas as pd

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes import tables
from crowdtrial.analysis.outcomes.results import Results


def ratings(rows):
    """`rows` has a `participant`, `sequence`, `block`, `condition` and rating `y` for each trial."""
    people = rows.drop_duplicates("participant")
    frames = {
        "participants": people[["participant"]].assign(task="rated", condition=people["sequence"], status="complete"),
        "answers": rows[["participant", "block"]].assign(question="ease", answer=rows["y"]),
    }
    return frames | ({"trials": rows.drop(columns=["sequence", "y"])} if rows["block"].max() > 1 else {})


def between(**groups):
    values = [(name, y) for name, own in groups.items() for y in own]
    rows = pd.DataFrame(values, columns=["condition", "y"])
    return ratings(rows.assign(participant=[f"p{at}" for at in rows.index], sequence=rows["condition"], block=1))


def in_blocks(sequences):
    """From each sequence's name, as `a > b`, to its people's ratings in order."""
    people = [(name, values) for name, own in sequences.items() for values in own]
    rows = [
        (f"p{at}", name, block, condition, y)
        for at, (name, values) in enumerate(people)
        for block, (condition, y) in enumerate(zip(name.split(" > "), values, strict=False), 1)
    ]
    return ratings(pd.DataFrame(rows, columns=["participant", "sequence", "block", "condition", "y"]))


def results_of(frames, info=None, **plan):
    (cohort,) = cohorts_of([tables_from(frames, {**(info or {}), "plan": plan})], keep_all=True)
    return Results(cohort)


def pairs_of(study):
    """The rows of `outcomes.csv`."""
    return pd.DataFrame([row for each in cohorts_of([study], keep_all=True) for row in tables.pairs(Results(each))])
