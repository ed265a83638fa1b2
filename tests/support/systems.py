"""Tables folders that hold judgements of systems' outputs."""

import pandas as pd

from crowdtrial.analysis import tables_from

TYPES = {"good": {"type": "likert", "min": 1, "max": 7}, "better": {"type": "preference"}}


def folder_of(answers, items=None, questions=None, **plan):
    """The frames and the `study.json` of a tables folder with these answers."""
    people = pd.DataFrame({"participant": answers["participant"].unique(), "task": "t", "status": "complete"})
    frames = {"participants": people.assign(condition="all"), "answers": answers.assign(block=1)}
    frames["trials"] = people[["participant"]].assign(block=1, condition="all")
    asked = questions or [{"name": name, **TYPES[name]} for name in answers["question"].unique()]
    return frames | ({} if items is None else {"items": items}), {"kind": "labelling", "questions": asked, "plan": plan}


def judged(answers, items=None, questions=None, **plan):
    return tables_from(*folder_of(answers, items, questions, **plan))
