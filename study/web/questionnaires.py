"""The page of a questionnaire, and its form."""

from collections.abc import Collection

from starlette.datastructures import FormData

from crowdtrial.config.answers import Sent
from crowdtrial.config.questionnaires import Scheduled
from crowdtrial.config.study import Study
from crowdtrial.study.participants.questionnaires import due, questions_on, scheduled
from crowdtrial.study.store.models import Json, Participant, Role

_FIELD = "survey_"


def asked_for(participant: Participant, study: Study, key: str | None) -> Scheduled | None:
    """The researcher's preview can open any page at once."""
    pages = scheduled(participant, study) if key and participant.role is Role.PREVIEW else ()
    return next((page for page in pages if page.key == key), None)


def read_form(form: FormData) -> tuple[str | None, Sent]:
    """Return the key of the page, if the form names one, and what was sent."""
    names = (name for name in form if name.startswith(_FIELD))
    sent = {name.removeprefix(_FIELD): [str(value) for value in form.getlist(name)] for name in names}
    key = str(form["questionnaire"]) if "questionnaire" in form else None
    return key, sent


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
    }
