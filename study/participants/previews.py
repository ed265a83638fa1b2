"""Make the links with which a researcher tries a study as a participant would."""

from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.config.questionnaires import schedule
from crowdtrial.config.schema import nearest
from crowdtrial.config.study import Study
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.workspace import Workspace


@dataclass(frozen=True)
class Previews:
    """Paths on the study's server, by name: one into each sequence, and one straight to each questionnaire."""

    sequences: dict[str, str]
    questionnaires: dict[str, str]


def make_previews(workspace: Workspace, name: str | None, now: float) -> Previews:
    """Make a preview of the sequence or condition that is named, or of every sequence."""
    study = workspace.study
    admission = Admission(workspace)
    names = list(study.quotas) if name is None else [sequence_to_try(study, name)]
    paths = {sequence: f"/t/{admission.preview(sequence, now)}" for sequence in names}
    return Previews(paths, _questionnaire_paths(study, paths))


def questionnaire_names(study: Study) -> list[str]:
    """Return the names under which `make_previews` gives the questionnaires of every sequence."""
    return list(_questionnaire_paths(study, dict.fromkeys(study.quotas, "")))


def sequence_to_try(study: Study, name: str) -> str:
    """Return the sequence of that name or, for a condition, the sequence that comes to it soonest."""
    if name in study.quotas:
        return name
    positions = {}
    for sequence in study.sequences:
        conditions = [block.condition for block in sequence.blocks]
        if name in conditions:
            positions[sequence.name] = conditions.index(name)
    if not positions:
        near = nearest(name, [*study.quotas, *(condition.name for condition in study.conditions)])
        raise UserError(f"There is no {study.group_word} {name!r}. Did you mean {near!r}?")
    return min(positions, key=lambda sequence: positions[sequence])


def _questionnaire_paths(study: Study, previews: dict[str, str]) -> dict[str, str]:
    """Return a path for each set of questions that a questionnaire can have in the previewed sequences."""
    paths = {}
    seen = set()
    for sequence in study.sequences:
        if sequence.name not in previews:
            continue
        for page in schedule(study.questionnaires, sequence.blocks):
            questionnaire = page.questionnaire
            asked = questionnaire.asked_in(page.conditions)
            version = (questionnaire.name, *(question.name for question in asked))
            if version in seen:
                continue
            seen.add(version)
            title = questionnaire.name
            if asked != questionnaire.questions:
                title += f" in {'+'.join(sorted(page.conditions))}"
            paths[title] = f"{previews[sequence.name]}?questionnaire={page.key}"
    return paths
