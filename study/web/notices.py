"""These are the notices for a person who has no trial to do. Each is a heading and a paragraph."""

from crowdtrial.config.phrases import phrase
from crowdtrial.hits.policy import Policy
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.state import ParticipantState
from crowdtrial.study.store.models import ScreenOut, TrialStatus, TurnedAway

_NO_PLACE = phrase("This study has no place left")
_TIME_UP = phrase("Your time has run out")
BY_STANDING = {
    Standing.DECLINED: (
        phrase("You have chosen not to take part"),
        phrase("Thank you for considering it. We have none of your work."),
    ),
    Standing.TURNED_AWAY: (
        _NO_PLACE,
        phrase("It is full, or is not taking new participants now. That has nothing to do with you, and we are sorry."),
    ),
    Standing.BARRED: (
        phrase("You cannot take part in this study"),
        phrase("You took part in an earlier, related study, and this one needs people who are new to the task."),
    ),
    Standing.LEFT: (
        _TIME_UP,
        phrase("The task was left open and no work arrived, so it was closed. It cannot be started again."),
    ),
    Standing.WITHDRAWN: (
        phrase("You have withdrawn"),
        phrase("Nothing that you did here will be analysed. Thank you for your time."),
    ),
}
_CLOSED = (
    phrase("This study is closed"),
    phrase("It has stopped taking new participants. That has nothing to do with you, and we are sorry."),
)
TURNED_AWAY = {
    TurnedAway.FULL: (_NO_PLACE, phrase("It is full. That has nothing to do with you, and we are sorry.")),
    TurnedAway.STOPPED: _CLOSED,
    TurnedAway.OUT_OF_MONEY: _CLOSED,
}
LEFT_MIDWAY = (_TIME_UP, phrase("The task closed before you had done all of it. It cannot be started again."))
REPEAT = (
    phrase("You have opened this study before"),
    phrase("Each person can take part only once. If you are still working on it, carry on where you first opened it."),
)
BUSY = (
    phrase("Please wait a moment"),
    phrase(
        "Many people are taking part just now. Keep this page open: you are in line, and it will go on by itself. "
        "Your task has not begun."
    ),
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
    phrase("It works for one person, once."),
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
OTHER_STUDY = (BAD_LINK, phrase("It is for another study. Please open this one again from the site that sent you."))


def how_paid(policy: Policy) -> str:
    """Return the sentence that tells someone who hands nothing in how their money will come."""
    if policy.compensation_places:
        return phrase("It comes as a separate HIT, reserved for you. Look for it in the coming days, and submit it.")
    return phrase("It comes as a bonus, once you have given your place back.")


def notice_for(state: ParticipantState) -> tuple[str, str]:
    """Return the notice for someone who has no code, and nothing more to do."""
    participant = state.person.participant
    if state.standing is Standing.SCREENED_OUT and participant.screened_out:
        return SCREENED_OUT[participant.screened_out]
    if state.standing is Standing.TURNED_AWAY and participant.turned_away:
        return TURNED_AWAY[participant.turned_away]
    if state.standing is Standing.GAVE_BACK:
        return GAVE_BACK
    if state.standing is Standing.LEFT and participant.trials[0].status is TrialStatus.COMPLETE:
        return LEFT_EARLY
    if state.standing is Standing.LEFT and participant.has_worked:
        return LEFT_MIDWAY
    return BY_STANDING[state.standing]
