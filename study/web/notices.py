"""What a person is told when there is no trial for them to do. Each is a heading and a paragraph."""

from crowdtrial.study.store.models import ParticipantStatus

BY_STATUS = {
    ParticipantStatus.DECLINED: (
        "You have chosen not to take part",
        "Thank you for considering it. We have none of your work.",
    ),
    ParticipantStatus.TURNED_AWAY: (
        "This study has no place left",
        "It is full, or is not taking new participants now. That has nothing to do with you, and we are sorry.",
    ),
    ParticipantStatus.BARRED: (
        "You cannot take part in this study",
        "You took part in an earlier, related study, and this one needs people who are new to the task.",
    ),
    ParticipantStatus.INCOMPLETE: (
        "Your time has run out",
        "The task was left open and no work arrived, so it was closed. It cannot be started again.",
    ),
    ParticipantStatus.WITHDRAWN: (
        "You have withdrawn",
        "Nothing that you did here will be analysed. Thank you for your time.",
    ),
}
REPEAT = (
    "You have opened this study before",
    "Each person can take part only once. If you are still working on it, carry on where you first opened it.",
)
GAVE_BACK = (
    "You gave your place back",
    "Your place was returned or ran out on the site that you came from, so the task was closed. It cannot be started "
    "again.",
)
USED_LINK = (
    "This link has been used",
    "It works for one person, once. If that was you, your code is still on the page where you finished, which you can "
    "find in your browser's history. If you cannot find it, write to us.",
)
BY_HTTP_STATUS = {
    404: (
        "This link does not lead to a study",
        "Check that you have the whole link. If you opened the study twice, carry on in the newer window.",
    ),
    413: ("That was too much text", "Please go back, shorten your answer and send it again."),
    429: ("Too many requests", "Please wait a few seconds, then reload this page."),
    503: ("The study cannot be reached just now", "Your work so far is safe. Please reload this page in a moment."),
}
OTHERWISE = ("That did not work", "Please go back and reload the page.")
