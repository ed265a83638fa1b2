"""Small studies with their own questions, about texts or about three systems' outputs."""

from tests.support.labelling import MODEL, write_labelling

SYSTEMS = {"sys-best": ("Fine", 3), "sys-middle": ("Fair", 2), "sys-worst": ("Poor", 1)}
"""This has the first word of each system's outputs, and their score."""


def asked(name, kind, **keys):
    return {"name": name, "type": kind, "question": f"What of {name}?", **keys}


BETTER = asked("better", "preference")
RATED = asked("good", "likert", options=["Bad", "", "", "", "Great"])
TAGS = asked("tags", "choices", options=["x", "y", "z"])
MARKED = asked("names", "spans", options=["who", "where"])


def outputs(count=2):
    return [
        {
            "item": f"secret{number}",
            "system": system,
            "input": f"Input {number}",
            "text": f"{word} words for input {number}.",
            "score": score,
            "best": "sys-best",
            "topic": "even" if number % 2 == 0 else "odd",
        }
        for number in range(count)
        for system, (word, score) in SYSTEMS.items()
    ]


def write_items(folder, questions, rows=None, condition=None, *, task=None, corpus=None, **changes):
    """The rows are outputs if they have a system, and then the input is shown too."""
    rows = outputs() if rows is None else rows
    own = dict.fromkeys(MODEL) | {"questions": questions}
    source = {"classes": None}
    if "system" in rows[0]:
        own["show"] = [{"column": "input", "heading": "Prompt"}, {"column": "text", "heading": "Answer"}]
        source |= {"item_column": "item", "system_column": "system"}
    changes = {"plan": {"primary_outcome": "seconds_per_item"}, "payment": {"score_bonus_cents": 0}} | changes
    return write_labelling(folder, condition, rows, task=own | (task or {}), corpus=source | (corpus or {}), **changes)
