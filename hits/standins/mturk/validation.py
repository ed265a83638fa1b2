"""Check a call's parameters as MTurk does before it acts."""

import re
from dataclasses import dataclass
from typing import Any

from defusedxml.ElementTree import ParseError, fromstring

from crowdtrial.hits.addresses import is_secure
from crowdtrial.hits.money import to_cents
from crowdtrial.hits.standins.mturk.records import DAY, Refusal

_SCHEMAS = "{http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
_EXTERNAL = _SCHEMAS + "2006-07-14/ExternalQuestion.xsd}"
_HTML = _SCHEMAS + "2011-11-11/HTMLQuestion.xsd}"
_LENGTHS = {
    "Title": 128,
    "Description": 2000,
    "Keywords": 1000,
    "RequesterAnnotation": 255,
    "RequesterFeedback": 1024,
    "UniqueRequestToken": 64,
}
_RANGES = {
    "LifetimeInSeconds": (30, 365 * DAY),
    "AssignmentDurationInSeconds": (30, 365 * DAY),
    "AutoApprovalDelayInSeconds": (0, 30 * DAY),
    "MaxAssignments": (1, 10**9),
    "NumberOfAdditionalAssignments": (1, 10**9),
    "MaxResults": (1, 100),
}
_PATTERNS = {"WorkerId": "A[A-Z0-9]{1,63}", "HITId": "[A-Z0-9]{1,64}", "AssignmentId": "[A-Z0-9]{1,64}"}


@dataclass(frozen=True)
class Question:
    """A question is a HIT's page. Exactly one of the two fields is set."""

    url: str = ""
    html: str = ""


def check_limits(given: dict[str, Any]) -> None:
    for name, value in given.items():
        too_long = name in _LENGTHS and len(value) > _LENGTHS[name]
        out_of_range = name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]
        if too_long or out_of_range or (name in _PATTERNS and not re.fullmatch(_PATTERNS[name], value)):
            raise Refusal(f"The value of {name} is outside its limits.")


def amount(text: str) -> int:
    try:
        return to_cents(text)
    except ValueError:
        raise Refusal("An amount must be dollars with at most two decimals.") from None


def read_question(xml: str) -> Question:
    """Parse a HIT's question. Unlike MTurk, allow HTTP on loopback."""
    if len(xml.encode()) > 65_535:
        raise Refusal("The question is over 65,535 bytes.")
    try:
        root = fromstring(xml)
    except (ParseError, ValueError):
        raise Refusal("The question is not well-formed XML.", "XMLParseError") from None
    if root.findtext("{*}FrameHeight", "").isdecimal():
        url = root.findtext(_EXTERNAL + "ExternalURL", "")
        html = root.findtext(_HTML + "HTMLContent")
        if root.tag == _EXTERNAL + "ExternalQuestion" and is_secure(url):
            return Question(url=url)
        if root.tag == _HTML + "HTMLQuestion" and html:
            return Question(html=html)
    raise Refusal("The question does not fit its schema, or its URL is not HTTPS.", "XMLParseError")


def check_requirements(given: list[dict[str, Any]]) -> None:
    if len(given) > 10:
        raise Refusal("A HIT has at most 10 qualification requirements.")
    for each in given:
        numbers = each.get("IntegerValues", [])
        locales = each.get("LocaleValues", [])
        if each["Comparator"] in ("Exists", "DoesNotExist"):
            fits = not numbers and not locales
        elif each["Comparator"] in ("In", "NotIn"):
            fits = bool(numbers) != bool(locales) and len(numbers) <= 15 and len(locales) <= 30
        else:
            fits = len(numbers) + len(locales) == 1
        if not fits or {"ActionsGuarded", "RequiredToPreview"} <= each.keys():
            raise Refusal(f"The requirement with the comparator {each['Comparator']} has the wrong values.")
