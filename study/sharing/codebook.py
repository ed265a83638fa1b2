"""Write the codebook, which gives the meaning of every column in a deposit's tables, and of every question."""

from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.outcomes.definitions import answer_definitions
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.study.export.folder import FolderContents

EXPORTED_COLUMNS = {
    "participant": "The participant's pseudonym.",
    "block": "The trial's place in the person's sequence, from 1. Empty for a question that was asked once.",
    "corpus": "The name of the corpus.",
    "seconds": "Time since the trial began.",
    "received_seconds": "When the server got the action, on the same clock.",
    "consent_version": "Equal for people who agreed to the same text.",
    "consented_at": "When the person consented, in UTC. A deposit has only the day.",
    "failed_comprehension": "Whether the person failed every attempt at the comprehension check.",
    "failed_attention_checks": "How many of the questionnaires' attention checks the person failed.",
    "unanswered_attention_checks": "How many of those checks a person who finished has not answered.",
    "data": "What a late action held, as JSON, where it has no columns of its own.",
    "screened_out": "The check that ended the study for this person.",
    "outage_seconds": "Time lost to a server outage.",
    "away_seconds": "Time spent away from the tab.",
    "round": "What the server showed at once is a round. They count from 0.",
    "in_corpus": "Whether the corpus has a typed word.",
    "wait_seconds": "How long the person waited for this round.",
    "position": "Its place among what was shown, from 1.",
    "item": "A document's ID, or a word.",
    "label": "A class.",
    "suggested": "The model's label, also where it was not shown.",
    "suggestion_shown": "Whether the model's help was on the page.",
    "suggestion_confidence": "The model's confidence, from 0 to 1.",
    "suggestion_words": "The words that weighed most for the suggestion.",
    "event": "What happened, such as away, offline, outage, check_failed or prompt.",
    "value": "How many seconds the event lasted.",
    "order": "The item's place in this person's order, from 1.",
    "reached_end": "Whether the text had ended before the decision.",
    "response_ms": "The time from the first word to the decision.",
    "paused_ms": "How long the text was paused.",
    "onset_ms": "When the word appeared, from the start of the item.",
    "document": "The document's ID in the corpus.",
    "topic": "The topic that was asked about.",
    "items.question": "The question that was asked about the document.",
    "words": "The document's length in words.",
    "word": "The word.",
    "word_offsets": "Where each word of the text starts and ends, in characters from 0.",
    "scale": "The scale's name.",
    "score": "The score that the scale makes of the answers to its questions.",
}
"""The columns that an export has beside those that the analysis reads."""


def codebook(groups: Sequence[FolderContents], tables: Tables) -> pd.DataFrame:
    """Return a row for each column of each table, and for each question."""
    rows = dict.fromkeys(row for each in reversed(groups) for row in _entries(each, tables))
    return pd.DataFrame(list(rows), columns=["table", "column", "question", "meaning"])


def _meaning_by_name(stem: str, column: str) -> str:
    """Return the meaning of a column whose name the researcher or the marketplace chose."""
    if column.startswith("demographic_"):
        return "From the marketplace's records."
    if column.startswith("judge_"):
        return "This judge's answer to the question. Participants never saw it."
    return "A column of the corpus." if stem == "items" else ""


def _entries(contents: FolderContents, tables: Tables) -> Iterator[tuple[str, str, str, str]]:
    known = EXPORTED_COLUMNS | {
        f"{each.name}.{column.name}": column.meaning for each in tables.schemas for column in each.columns
    }
    answers = {name: text[:1].upper() + text[1:] for name, text in answer_definitions(contents.design.study).items()}
    for question in contents.info.get("questions", ()):
        options = f" Its options: {'; '.join(question['options'])}." if any(question["options"]) else ""
        answers[f"survey_{question['name']}"] = (
            f"{question['question']} ({question['type']}, about each item).{options}"
        )
    for stem, table in contents.tables.items():
        schema = stem.removeprefix("late_")
        if schema == "actions" and "decision" in table:
            schema = "decisions"
        for column in table.columns:
            other = answers.get(column) or _meaning_by_name(stem, column)
            yield f"{stem}.csv", column, "", known.get(f"{schema}.{column}") or known.get(column, other)
        if stem == "answers":
            for name in table["question"].unique():
                yield f"{stem}.csv", "answer", name, answers.get(f"survey_{name}", "")
