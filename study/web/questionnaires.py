"""Fill in the page of a questionnaire, and read its form."""

from collections.abc import Collection

from starlette.datastructures import FormData

from crowdtrial.config.questionnaires import Scheduled
from crowdtrial.config.study import Study
from crowdtrial.study.answers import Sent
from crowdtrial.study.participants.questionnaires import due_pages, questions_on, scheduled_pages
from crowdtrial.study.store.models import Json, Participant, Role

_FIELD_PREFIX = "survey_"


def previewed_page(participant: Participant, study: Study, key: str | None) -> Scheduled | None:
    """Return the page that the researcher's preview asks for by its key. Nobody else can open a page out of order."""
    if not key or participant.role is not Role.PREVIEW:
        return None
    return next((page for page in scheduled_pages(participant, study) if page.key == key), None)


def read_form(form: FormData) -> tuple[str | None, Sent]:
    """Return the key of the page, if the form names one, and what was sent."""
    names = (name for name in form if name.startswith(_FIELD_PREFIX))
    sent = {name.removeprefix(_FIELD_PREFIX): [str(value) for value in form.getlist(name)] for name in names}
    key = str(form["questionnaire"]) if "questionnaire" in form else None
    return key, sent


def template_values(
    page: Scheduled, participant: Participant, study: Study, sent: Sent, problems: Collection[str]
) -> Json:
    """Return the values for `questionnaire.html`."""
    if page.after == 0:
        step = "Tutorial"
    elif page.after < len(participant.trials):
        step = "Task"
    else:
        step = "Finish"
    return {
        "page": page,
        "questions": questions_on(page, participant, study),
        "sent": sent,
        "problems": problems,
        "step": step,
        "has_code": bool(participant.code),
        "is_last": bool(participant.code) and [each.key for each in due_pages(participant, study)] == [page.key],
    }
