"""How each outcome is measured, in a sentence, for a preregistration and a codebook."""

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes.surveys import PREFIX, SCORE_NAMES
from crowdtrial.config.questions import Question
from crowdtrial.config.study import Study

_OVER_TIME = "averaged over the time of the trial."
_DEFINITIONS = {
    "final_accuracy": "the share of the test documents that the person's classifier gets right when the trial ends.",
    "mean_accuracy": f"the share of the test documents that the person's classifier gets right, {_OVER_TIME}",
    "macro_f1": "the mean F1 of the classes, of the person's classifier on the test documents when the trial ends.",
    "label_accuracy": "of the items with a gold label, the share where the person's last answer equals it.",
    "agreement": "of the items with a suggestion, shown or not, the share where the person's last answer equals it.",
    "over_reliance": "of the items whose suggestion is wrong, the share where the person's last answer equals it.",
    "under_reliance": "of the items whose suggestion is right, the share where the person's last answer differs.",
    "switch_rate": "of the first answers that differed from the suggestion, the share that were changed to it.",
    "request_rate": "the share of the items on which the person asked for the suggestion.",
    "seconds_per_item": "the median time that the person took for an item in a trial.",
    "confidence": "the mean of the confidence that the person gave with each answer in a trial.",
    "words_read": "the mean number of words that had appeared when the person decided.",
}
_WHEN = {
    "before": "before the task",
    "after_each_block": "after each block",
    "after": "at the end",
    "after_each_item": "after each item",
}


def definition_of(outcome: str, study: Study) -> str:
    """Return a sentence that starts in lower case, or nothing for an outcome that only a plug-in knows."""
    own = kind_named(study.task.kind).outcome_definition(study, outcome)
    return own or (_DEFINITIONS | answer_definitions(study)).get(outcome, "")


def answer_definitions(study: Study) -> dict[str, str]:
    """Return the definition of every question and scale, by `survey_<name>`."""
    found: dict[str, str] = {}
    for page in study.questionnaires:
        asked = f"asked {_WHEN[page.when]}"
        found |= {part.name: f"the answer to “{part.question}” ({_range(part)}), {asked}." for part in page.parts}
        for scale in page.scales:
            parts = (f"“{p.question}”{' (reversed)' if p.name in scale.reversed else ''}" for p in page.parts_of(scale))
            found[scale.name] = f"the {SCORE_NAMES[scale.score]} of the answers to {', '.join(parts)}, {asked}."
    return {PREFIX + name: text for name, text in found.items()}


def _range(question: Question) -> str:
    if question.type == "likert":
        return ", ".join(f"{question.point(at):g} {label}".strip() for at, label in enumerate(question.options))
    if question.options:
        return f"{'any' if question.type == 'choices' else 'one'} of: {'; '.join(question.options)}"
    ends = [f"{word} {end:g}" for word, end in zip(("from", "up to"), question.bounds, strict=True) if end is not None]
    return "free text" if question.type == "text" else " ".join(["a number", *ends])
