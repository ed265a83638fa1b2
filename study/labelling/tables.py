"""Builds a labelling study's own tables from its logs."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import pandas as pd

from crowdtrial.config.item_questions import LABEL as LABEL_QUESTION
from crowdtrial.config.item_questions import question_and_output
from crowdtrial.config.labelling import LabellingSettings, LabellingStudy
from crowdtrial.study.labelling.steps import ANSWER, LABEL, RATE, REQUEST, REVISE, actions_of
from crowdtrial.study.store.log import LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog

_ACTION_COLUMNS = (
    *("participant", "seconds", "action", "item", "label", "gold"),
    *("suggested", "suggestion_shown", "suggestion_confidence", "confidence"),
    *("attention", "position", "item_seconds", "received_seconds"),
)
_ANSWER_COLUMNS = (
    *("participant", "question", "answer", "item", "system", "system_a", "system_b", "position", "seconds"),
    *("attention", "gold", "correct", "suggested", "suggestion_shown", "suggestion_confidence"),
    *("first_answer", "revised", "requested", "confidence"),
)


def labelling_tables(study: LabellingStudy, trials: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """Return `answers`, which has each final answer, and `actions`, which is the log of the question `label`.

    `answers` has only the columns that something fills.
    """
    task = study.task
    has_label = not task.outputs and any(q.name == LABEL_QUESTION and q.type == "choice" for q in task.item_questions())
    has_model = task.has_model
    actions: list[Json] = []
    answers: list[Json] = []
    for trial in trials:
        for _, group in groupby(actions_of(trial), key=lambda action: action.data["position"]):
            steps = list(group)
            person = {"participant": trial.pseudonym}
            answers += (person | row for row in _answer_rows(steps, task, has_model=has_model))
            answers += (person | row for row in _questionnaire_rows(steps, task))
            if has_label:
                actions += (person | row for row in _action_rows(steps))
    tables = {"actions": pd.DataFrame(actions, columns=_ACTION_COLUMNS)}
    if answers:
        filled = dict.fromkeys(name for row in answers for name, cell in row.items() if cell is not None)
        columns = [name for name in dict.fromkeys([*_ANSWER_COLUMNS, *filled]) if name in filled]
        tables["answers"] = pd.DataFrame(answers, columns=columns, dtype=object)
    return tables


def _answer_rows(steps: Sequence[LogEntry], task: LabellingSettings, *, has_model: bool) -> Iterator[Json]:
    """Yield the rows of the final answers to one item. Where a revision was cut short, the first answer stands."""
    given = [action for action in steps if action.name in (LABEL, REVISE)]
    for name in dict.fromkeys(name for action in given for name in action.data["answers"]):
        own = [action for action in given if name in action.data["answers"]]
        final = own[-1]
        data = final.data
        if final is not given[-1] and not given[-1].data["unfinished"]:
            continue  # They took back an optional answer.
        row = _about(name, data, task) | {
            "answer": data["answers"][name],
            "position": data["position"] + 1,
            "seconds": _seconds_on_item(final, steps),
            "attention": data["attention"],
            "gold": data["gold"].get(name),
            "correct": data["correct"].get(name),
            "confidence": _confidence_in(final, steps),
            **{f"judge_{judge}": answer for judge, answer in data["judges"].get(name, {}).items()},
        }
        if has_model or data["suggestion_confidence"] is not None or data["suggestion_shown"]:
            row |= {
                "suggested": data["suggested"].get(name),
                "suggestion_shown": data["suggestion_shown"],
                "suggestion_confidence": data["suggestion_confidence"],
                "first_answer": own[0].data["answers"][name] if len(own) > 1 else None,
                "revised": final.name == REVISE,
                "requested": any(action.name == REQUEST for action in steps),
            }
        yield row


def _questionnaire_rows(steps: Sequence[LogEntry], task: LabellingSettings) -> Iterator[Json]:
    """Yield the answers to the questionnaires after one item, unless it is an attention item."""
    for action in steps:
        if action.name == ANSWER and not action.data["attention"]:
            for name, answer in action.data["answers"].items():
                yield _about(name, action.data, task) | {"answer": answer}


def _about(name: str, data: Json, task: LabellingSettings) -> Json:
    """Return the cells that say which question an answer is to, and about which item and outputs."""
    question, output = question_and_output(name)
    cells = {"question": question, "item": data["item"]}
    systems = data["systems"]
    if output or task.outputs == "one":
        cells["system"] = systems[(output or 1) - 1]
    elif task.outputs == "pairs":
        cells["system_a"], cells["system_b"] = systems
    return cells


def _action_rows(steps: Sequence[LogEntry]) -> Iterator[Json]:
    """Yield one item's rows. A confidence joins the row of its answer, and has its own only if it alone came late."""
    for action in steps:
        data = action.data
        label = data["answers"].get(LABEL_QUESTION) if action.name in (LABEL, REVISE) else None
        if label is not None:
            name = "label_doc" if label else "unsure_doc"
        elif action.name == REQUEST:
            name = "request_suggestion"
        elif action.name == RATE and action is steps[0]:
            name = "rate_doc"
        else:
            continue
        yield data | {
            "seconds": action.seconds,
            "action": name,
            "label": label,
            "gold": data["gold"].get(LABEL_QUESTION, ""),
            "suggested": data["suggested"].get(LABEL_QUESTION, ""),
            "confidence": data["confidence"] if action.name == RATE else _confidence_in(action, steps),
            "position": data["position"] + 1,
            "item_seconds": _seconds_on_item(action, steps),
            "received_seconds": action.received_seconds,
        }


def _confidence_in(answer: LogEntry, steps: Sequence[LogEntry]) -> float | None:
    """Return the confidence that was given straight after an answer."""
    following = steps[steps.index(answer) + 1 :][:1]
    return next((action.data["confidence"] for action in following if action.name == RATE), None)


def _seconds_on_item(action: LogEntry, steps: Sequence[LogEntry]) -> float:
    """Return how long an action's item had been on the page, without the time that was spent on rating confidence.

    Only the page knows how late a reply reached it.
    """
    since_sent: float = action.seconds - action.data["shown_at"]
    on_page: float | None = action.data.get("open_seconds")
    earlier = steps[: steps.index(action)]
    rating = sum(step.seconds - before.seconds for before, step in pairwise(earlier) if step.name == RATE)
    return round(max((since_sent if on_page is None else min(on_page, since_sent)) - rating, 0), 3)
