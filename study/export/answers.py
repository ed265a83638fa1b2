"""Export the answers to questionnaires and checks. A study without them gets no such table or column."""

from collections.abc import Sequence

import pandas as pd

from crowdtrial.config.study import Study
from crowdtrial.study.participants.questionnaires import attention_failures, unanswered_attention_checks
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus
from crowdtrial.study.task import TrialLog
from crowdtrial.study.trials.checks import CHECK_FAILED


def answers_table(
    study: Study, people: Sequence[Participant], about_items: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """Return `answers.csv`: each person's answers in the order shown, and then those about each item."""
    if not study.questionnaires and about_items is None:
        return {}
    rows: list[Json] = [
        {"participant": person.pseudonym, "block": key.partition("/")[2], "question": question, "answer": answer}
        for person in people
        if person.status is not ParticipantStatus.WITHDRAWN
        for key, page in (person.answers or {}).items()
        for question, answer in page["given"].items()
    ]
    columns = ["participant", "block", "question", "answer"]
    if any(each.when == "after_each_item" for each in study.questionnaires):
        columns.append("item")
    if about_items is not None:
        columns = list(dict.fromkeys([*columns, *map(str, about_items.columns)]))
        rows += [{str(name): value for name, value in row.items()} for row in about_items.to_dict("records")]
    order = {person.pseudonym: place for place, person in enumerate(people)}
    rows.sort(key=lambda row: order[row["participant"]])
    return {"answers": pd.DataFrame(rows, columns=columns, dtype=object)}


def answer_columns(study: Study) -> list[str]:
    """Return the columns of `participants.csv` that repeat the answers to supplementary pages."""
    return [f"survey_{part.name}" for page in study.questionnaires if page.supplementary for part in page.parts]


def answer_cells(person: Participant, theirs: Study) -> Json:
    """Return a participant's cells in those columns, by their own design."""
    cells: Json = {}
    for page in theirs.questionnaires:
        if page.supplementary and person.answers and page.name in person.answers:
            given = person.answers[page.name]["given"]
            cells |= {f"survey_{question}": answer for question, answer in given.items()}
    return cells


def check_results(person: Participant, theirs: Study, first: TrialLog) -> Json:
    """Return a participant's cells about checks, by their own design. `first` is the log of their first block."""
    found: Json = {}
    attempts = theirs.pages.comprehension_attempts
    if attempts:
        found["failed_comprehension"] = sum(entry.name == CHECK_FAILED for entry in first.entries) >= attempts
    if any(each.attention_checks for each in theirs.questionnaires):
        found["failed_attention_checks"] = str(attention_failures(person, theirs))
        found["unanswered_attention_checks"] = str(unanswered_attention_checks(person, theirs))
    if person.screened_out:
        found["screened_out"] = person.screened_out.value
    return found
