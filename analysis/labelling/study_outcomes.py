"""The outcomes that a labelling study's file promises, before there are any answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from crowdtrial.analysis.labelling.answers import label_question
from crowdtrial.analysis.labelling.questions import answer_outcome_names, gold_outcome_names, reliance_outcome_names
from crowdtrial.analysis.outcomes.planned import item_columns_of
from crowdtrial.analysis.outcomes.reliance import RELIANCE
from crowdtrial.analysis.tables.info import QuestionInfo
from crowdtrial.analysis.tables.outcome import OutcomeShape
from crowdtrial.config.item_questions import ItemQuestion
from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.config.question_types import TYPES

_RELIANCE_DEFINITIONS = (
    "the share of the answers to {0} that equal the suggestion, shown or not.",
    "of the items whose suggestion for {0} is wrong, the share where the answer equals it.",
    "of the items whose suggestion for {0} is right, the share where the answer differs.",
    "the mean distance of the answers to {0} from the suggestion, shown or not.",
)


@dataclass(frozen=True)
class _Asked:
    """One question, or one row of a matrix."""

    part: ItemQuestion
    names_systems: bool
    """Whether each answer is about one system's output, or is a preference between two."""
    is_suggested: bool

    @property
    def info(self) -> QuestionInfo:
        options = () if self.part.option_columns else self.part.options
        return QuestionInfo(name=self.part.name, type=self.part.type, options=options)


@dataclass(frozen=True)
class _Promised:
    name: str
    definition: str = ""
    """This is empty for the outcomes that `outcomes.definitions` has."""
    asked: _Asked | None = None
    is_answer: bool = False


def outcome_names(study: LabellingStudy) -> list[str]:
    """Return the outcomes' names, of which the first is the default primary outcome."""
    return list(_promised(study))


def outcome_shape(study: LabellingStudy, name: str) -> OutcomeShape:
    """Return what decides the tests that an outcome allows."""
    outcome = _promised(study)[name]
    asked = outcome.asked
    is_preference = bool(asked and outcome.is_answer and asked.part.type == "preference")
    names_systems = study.task.outputs in ("one", "all")
    if asked:
        names_systems = asked.names_systems and (is_preference or asked.part.type != "preference")
    columns = ["system"] if names_systems else []
    return OutcomeShape(
        has_items=True,
        is_question=outcome.is_answer,
        is_preference=is_preference,
        item_groups=dict.fromkeys([*columns, *item_columns_of(study.plan)]),
    )


def outcome_definition(study: LabellingStudy, name: str) -> str:
    """Return how one of the questions' outcomes is measured, in a sentence that starts in lower case."""
    return _promised(study).get(name, _Promised(name)).definition


def _promised(study: LabellingStudy) -> dict[str, _Promised]:
    """Return the outcomes by name, in the order that `answers.outcomes` gives them."""
    every = _questions(study)
    has_systems = bool(study.task.outputs)
    label = label_question([asked.info for asked in every.values()], has_systems=has_systems)
    others = [asked for name, asked in every.items() if name != label]
    of_answers = [outcome for asked in others for outcome in _of_answers(asked)]
    of_gold = [outcome for asked in others for outcome in _of_gold(asked)]
    of_label = list(_of_label(study, every[label])) if label else []
    found = [*of_answers, *of_label, *of_gold] if has_systems else [*of_label, *of_gold, *of_answers]
    if label and has_systems:
        found += _of_answers(every[label])
    found += [outcome for asked in others for outcome in _of_suggestions(asked)]
    found.append(_Promised("seconds_per_item"))
    if any(condition.ask_confidence for condition in study.conditions):
        found.append(_Promised("confidence"))
    by_name: dict[str, _Promised] = {}
    for outcome in found:
        if outcome.is_answer or outcome.name not in by_name:
            by_name[outcome.name] = outcome
    return by_name


def _questions(study: LabellingStudy) -> dict[str, _Asked]:
    """Return each question of any block. One that has a suggestion in some block counts as suggested."""
    found: dict[str, _Asked] = {}
    blocks = {block.model_dump_json(): block for sequence in study.sequences for block in sequence.blocks}
    for block in sorted(blocks.values(), key=lambda block: block.practice):
        own = study.for_block(block)
        task = own.task
        for question in task.item_questions(tuple(own.corpus.classes or ())):
            names_systems = task.outputs == "one" or question.type == "preference" or task.is_of_each_output(question)
            for part in question.parts:
                if part.name not in found or not found[part.name].is_suggested:
                    found[part.name] = _Asked(part, names_systems, part.name in task.suggested_questions)
    return found


def _of_label(study: LabellingStudy, asked: _Asked) -> Iterator[_Promised]:
    timings = {condition.suggestions for condition in study.conditions}
    possible = {
        "label_accuracy": True,
        **dict.fromkeys(RELIANCE, asked.is_suggested),
        "switch_rate": "after" in timings,
        "request_rate": "on_request" in timings,
    }
    yield from (_Promised(name, asked=asked) for name, is_possible in possible.items() if is_possible)


def _of_answers(asked: _Asked) -> Iterator[_Promised]:
    wording = f"“{asked.part.question}”"
    for name, option in answer_outcome_names(asked.info).items():
        if option is not None:
            definition = f"the share of the answers to {wording} that have “{option}”."
        elif asked.part.type == "preference":
            definition = f"the choice in answer to {wording}, as Bradley-Terry strengths, with a tie as half a win."
        elif asked.part.type == "spans":
            definition = f"the mean number of passages marked for {wording}."
        else:
            definition = f"the mean answer to {wording}."
        yield _Promised(name, definition, asked, is_answer=True)


def _of_gold(asked: _Asked) -> Iterator[_Promised]:
    if not asked.part.gold_column:
        return
    measure = TYPES[asked.part.type].gold_measure
    for name in gold_outcome_names(asked.info):
        yield _Promised(name, f"the mean {measure} of the answers to “{asked.part.question}” against gold.", asked)


def _of_suggestions(asked: _Asked) -> Iterator[_Promised]:
    names = reliance_outcome_names(asked.info) if asked.is_suggested else []
    for name, definition in zip(names, _RELIANCE_DEFINITIONS, strict=False):
        yield _Promised(name, definition.format(f"“{asked.part.question}”"), asked)
