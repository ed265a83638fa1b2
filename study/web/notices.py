"""These are the notices for a person who has no trial to do. Each is a heading and a paragraph."""

from crowdtrial.config.phrases import phrase
from crowdtrial.hits.policy import Policy
from crowdtrial.study.store.models import Participant, ParticipantStatus, ScreenOut

BY_STATUS = {
    ParticipantStatus.DECLINED: (
        phrase("You have chosen not to take part"),
        phrase("Thank you for considering it. We have none of your work."),
    ),
    ParticipantStatus.TURNED_AWAY: (
        phrase("This study has no place left"),
        phrase("It is full, or is not taking new participants now. That has nothing to do with you, and we are sorry."),
    ),
    ParticipantStatus.BARRED: (
        phrase("You cannot take part in this study"),
        phrase("You took part in an earlier, related study, and this one needs people who are new to the task."),
    ),
    ParticipantStatus.INCOMPLETE: (
        phrase("Your time has run out"),
        phrase("The task was left open and no work arrived, so it was closed. It cannot be started again."),
    ),
    ParticipantStatus.WITHDRAWN: (
        phrase("You have withdrawn"),
        phrase("Nothing that you did here will be analysed. Thank you for your time."),
    ),
}
REPEAT = (
    phrase("You have opened this study before"),
    phrase("Each person can take part only once. If you are still working on it, carry on where you first opened it."),
)
BEGUN_ELSEWHERE = (
    phrase("This study was begun in another browser"),
    phrase(
        "To keep your answers private, this link leads back to them only there. To go on here, copy the page's address "
        "from that browser or its history. What you did is saved under your ID, and you do not need to come back to "
        "be paid for it. If it was not you, or you cannot find the page, write to us."
    ),
)
GAVE_BACK = (
    phrase("You gave your place back"),
    phrase(
        "Your place was returned or ran out on the site that you came from, so the task was closed. "
        "It cannot be started again."
    ),
)
_ENDED = phrase("The study has ended for you")
LEFT_EARLY = (
    _ENDED,
    phrase("A part was not started or finished in time, or your place was returned. The rest cannot be started."),
)
SCREENED_OUT = {
    ScreenOut.COMPREHENSION: (
        _ENDED,
        phrase("Your last attempt at the questions about the instructions had a wrong answer. Thank you for trying."),
    ),
    ScreenOut.ATTENTION: (
        _ENDED,
        phrase("Some questions checked your attention, and you missed more of them than this study allows."),
    ),
    ScreenOut.PASS_MARK: (
        _ENDED,
        phrase("Your score in the practice was under the pass mark. Thank you for trying."),
    ),
}
USED_LINK = (
    phrase("This link has been used"),
    phrase(
        "It works for one person, once. If that was you, your code is still on the page where you finished, "
        "which you can find in your browser's history. If you cannot find it, write to us."
    ),
)
BY_HTTP_STATUS = {
    404: (
        phrase("This link does not lead to a study"),
        phrase("Check that you have the whole link. If you opened the study twice, carry on in the newer window."),
    ),
    413: (phrase("That was too much text"), phrase("Please go back, shorten your answer and send it again.")),
    429: (phrase("Too many requests"), phrase("Please wait a few seconds, then reload this page.")),
    503: (
        phrase("The study cannot be reached just now"),
        phrase("Your work so far is safe. Please reload this page in a moment."),
    ),
}
OTHERWISE = (phrase("That did not work"), phrase("Please go back and reload the page."))
BAD_LINK = phrase("This link does not work")
"""This is only a heading. The marketplace's policy gives the paragraph."""


def how_paid(policy: Policy) -> str:
    """Return the sentence that tells someone who hands nothing in how their money will come."""
    if policy.compensation_places:
        return phrase("It comes as a separate HIT, reserved for you. Look for it in the coming days, and submit it.")
    return phrase("It comes as a bonus, once you have given your place back.")


def notice_for(participant: Participant) -> tuple[str, str]:
    """Return the notice for someone who has no code, and nothing more to do."""
    if participant.status is ParticipantStatus.INCOMPLETE and participant.screened_out:
        return SCREENED_OUT[participant.screened_out]
    if participant.status is ParticipantStatus.INCOMPLETE and any(trial.is_earned for trial in participant.trials):
        return LEFT_EARLY
    if participant.status is ParticipantStatus.INCOMPLETE and participant.gave_back:
        return GAVE_BACK
    return BY_STATUS[participant.status]
