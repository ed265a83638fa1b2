"""How a worker reaches the trial server from a marketplace, and gets back. Light enough for every request.

The IDs in MTurk's and Prolific's URLs are unsigned. They say who to resume, and are checked against the marketplace's
own listing before anyone is paid.
"""

import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import LinkSettings, RecruitmentSettings
from crowdtrial.hits import addresses

_DAMAGED = "This link is incomplete or damaged. Please open the study again from {}."


class BadArrival(Exception):
    """The message is a sentence for the worker, and repeats nothing from the URL."""


@dataclass(frozen=True)
class Arrival:
    worker: str = field(repr=False)
    """Empty for an open link without an ID: the server then mints one."""
    assignment: str
    batch: str
    """Empty for an open link that was typed without its `batch` parameter."""


@dataclass(frozen=True)
class WayBack:
    method: Literal["post", "get", "none"]
    """`post`: a form with hidden `fields`, sent from inside the frame. `get`: a link. `none`: only instructions."""
    url: str
    fields: dict[str, str]
    instructions: str
    code: str = ""
    """What the marketplace asks for, where that is not the trial's own code."""


def read_arrival(
    settings: RecruitmentSettings, mode: Mode, query: Mapping[str, str], secret: str, standin_url: str | None
) -> Arrival | None:
    """Who opened `/join`, or None for a preview."""
    if settings.marketplace == "mturk":
        return _from_mturk(query, _mturk_sites(mode, standin_url))
    if settings.marketplace == "prolific":
        return _from_prolific(query)
    if settings.link.single_use:
        return _from_single_use_link(query, secret)
    return _from_open_link(settings.link, query, secret)


def way_back(
    settings: RecruitmentSettings, mode: Mode, arrival: Arrival, code: str | None, secret: str, standin_url: str | None
) -> WayBack:
    """How someone with a code hands it in or, with None, how someone who declined or was turned away leaves."""
    if settings.marketplace == "mturk":
        sites = _mturk_sites(mode, standin_url) if settings.mturk.hit == "framed" else ()
        return _to_mturk(sites, arrival, code)
    if settings.marketplace == "prolific":
        return _to_prolific(standin_url if mode is Mode.REHEARSAL else addresses.PROLIFIC_SITE, arrival, code, secret)
    if code is None:
        return _told("You can close this page.")
    if settings.link.return_url is None:
        return _told("Keep this code as proof that you took part. You can then close this page.")
    url = settings.link.return_url.replace("{id}", quote(arrival.worker, safe="")).replace("{code}", quote(code))
    if mode is Mode.REHEARSAL:
        return _told(f"Outside a rehearsal, a link here leads to {url}")
    return WayBack("get", url, {}, "Follow the link to record that you took part.")


def frame_ancestors(settings: RecruitmentSettings, mode: Mode, standin_url: str | None) -> tuple[str, ...]:
    """The origins that may frame the study's pages. Empty means none."""
    framed = settings.marketplace == "mturk" and settings.mturk.hit == "framed"
    return _mturk_sites(mode, standin_url) if framed else ()


def form_targets(settings: RecruitmentSettings, mode: Mode, standin_url: str | None) -> tuple[str, ...]:
    """The origins, besides the server's own, that a form may be posted or then redirected to."""
    return frame_ancestors(settings, mode, standin_url)


def _mturk_sites(mode: Mode, standin_url: str | None) -> tuple[str, ...]:
    if mode is Mode.REHEARSAL:
        return (addresses.origin(standin_url),) if standin_url else ()
    return addresses.MTURK_SITES[mode]


def _from_mturk(query: Mapping[str, str], sites: tuple[str, ...]) -> Arrival | None:
    worker, assignment, hit = (query.get(name, "") for name in ("workerId", "assignmentId", "hitId"))
    if assignment == addresses.MTURK_PREVIEW or not (worker or assignment):
        return None
    forms = ((addresses.MTURK_WORKER, worker), (addresses.MTURK_ID, assignment), (addresses.MTURK_ID, hit))
    if not all(re.fullmatch(pattern, value) for pattern, value in forms):
        raise BadArrival(_DAMAGED.format("the HIT on MTurk"))
    submit_to = query.get("turkSubmitTo", "").rstrip("/")
    if submit_to and submit_to not in sites:
        raise BadArrival("This study is not running on the site that sent you here. Please return the HIT.")
    return Arrival(worker, assignment, hit)


def _from_prolific(query: Mapping[str, str]) -> Arrival | None:
    ids = [query.get(name, "").strip().lower() for name in addresses.PROLIFIC_PARAMETERS]
    if not any(ids) or ids[0].startswith("{{"):
        return None
    if not all(re.fullmatch(addresses.PROLIFIC_ID, value) for value in ids):
        raise BadArrival(_DAMAGED.format("Prolific"))
    return Arrival(*ids)


def _from_single_use_link(query: Mapping[str, str], secret: str) -> Arrival | None:
    if "link" not in query:
        return None
    match = re.fullmatch(r"([0-9a-f]{8})-([0-9]{1,9})-[0-9a-f]{20}", query["link"].strip())
    if not match or not hmac.compare_digest(match[0], addresses.single_use_pass(secret, match[1], int(match[2]))):
        raise BadArrival(_DAMAGED.format("the message that invited you, using the whole link"))
    holder = addresses.single_use_holder(match[1], int(match[2]))
    return Arrival(holder, _link_assignment(secret, holder), match[1])


def _from_open_link(link: LinkSettings, query: Mapping[str, str], secret: str) -> Arrival:
    """Without an ID nothing identifies the visit, so its assignment is random."""
    worker, batch = query.get(link.id_parameter, "").strip(), query.get("batch", "")
    unfilled = re.search(r"[{}<>\[\]%]", worker)  # A panel's placeholder would make everyone one person.
    well_formed = len(worker) <= 128 and worker.isprintable() and re.fullmatch(r"([0-9a-f]{8})?", batch)
    if unfilled or not well_formed or (link.require_id and not worker):
        raise BadArrival(_DAMAGED.format("the message or site that invited you"))
    return Arrival(worker, _link_assignment(secret, worker or secrets.token_hex()), batch)


def _link_assignment(secret: str, visitor: str) -> str:
    return addresses.link_assignment(addresses.link_key(secret), visitor)


def _to_mturk(sites: tuple[str, ...], arrival: Arrival, code: str | None) -> WayBack:
    if code is None:
        return _told("Please return the HIT on MTurk. Returning it does not affect your approval rate.")
    if not sites:
        return _told("Copy this code into the box in the HIT on MTurk, and submit the HIT there.")
    fields = {"assignmentId": arrival.assignment, "code": code}
    return WayBack("post", sites[0] + addresses.MTURK_SUBMIT_PATH, fields, "Submit the HIT to be paid.")


def _to_prolific(site: str | None, arrival: Arrival, code: str | None, secret: str) -> WayBack:
    if code is None:
        query = {"cc": addresses.return_code(secret)}
        instructions = "Please go back to Prolific and return your submission. That does not count against you."
    else:
        query = {"cc": addresses.completion_code(secret)}
        instructions = "Go back to Prolific to be paid. If it asks for a completion code, enter the one above."
    shown = query["cc"] if code else ""
    if site is None:
        return WayBack("none", "", {}, instructions, shown)
    if site != addresses.PROLIFIC_SITE:
        query["session"] = arrival.assignment  # Prolific knows who is logged in; its stand-in has to be told.
    url = addresses.with_query(addresses.origin(site) + addresses.PROLIFIC_COMPLETE_PATH, query)
    return WayBack("get", url, {}, instructions, shown)


def _told(instructions: str) -> WayBack:
    return WayBack("none", "", {}, instructions)
