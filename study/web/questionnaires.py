"""The page of a questionnaire, and its form."""

from collections.abc import Collection

from starlette.datastructures import FormData

from crowdtrial.config.answers import Sent
from crowdtrial.config.questionnaires import EXIT_SURVEY, Scheduled
from crowdtrial.config.study import Study
from crowdtrial.study.participants.questionnaires import due, questions_on, scheduled
from crowdtrial.study.store.models import Json, Participant, Role

_FIELD = "survey_"


def asked_for(participant: Participant, study: Study, key: str | None) -> Scheduled | None:
    """The researcher's preview can open any page at once."""
    pages = scheduled(participant, study) if key and participant.role is Role.PREVIEW else ()
    return next((page for page in pages if page.key == key), None)


def read_form(form: FormData) -> tuple[str, Sent]:
    """The key of the page, and what was sent. The exit survey's form need not name it."""
    names = (name for name in form if name.startswith(_FIELD))
    sent = {name.removeprefix(_FIELD): [str(value) for value in form.getlist(name)] for name in names}
    return str(form.get("questionnaire", EXIT_SURVEY)), sent


def about(page: Scheduled, participant: Participant, study: Study, sent: Sent, problems: Collection[str]) -> Json:
    """For `survey.html`."""
    at_the_end = page.after > 0 and page.after >= len(participant.trials)
    return {
        "page": page,
        "questions": questions_on(page, participant, study),
        "sent": sent,
        "problems": problems,
        "step": "Finish" if at_the_end else "Task" if page.after else "Tutorial",
        "has_code": bool(participant.code),
        "is_last": bool(participant.code) and [each.key for each in due(participant, study)] == [page.key],
        "is_exit_survey": page.key == EXIT_SURVEY,
    }
