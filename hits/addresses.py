"""This module has each marketplace's addresses and forms of ID, and the codes that derive from a study's secret."""

import hmac
from urllib.parse import urlencode, urlsplit

from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Exit

MTURK_API = {
    Mode.SANDBOX: "https://mturk-requester-sandbox.us-east-1.amazonaws.com",
    Mode.LIVE: "https://mturk-requester.us-east-1.amazonaws.com",
}
MTURK_SITES = {
    Mode.SANDBOX: ("https://workersandbox.mturk.com",),
    Mode.LIVE: ("https://www.mturk.com", "https://worker.mturk.com"),
}
"""These are the origins of the workers' pages. The first takes submissions."""
MTURK_SUBMIT_PATH = "/mturk/externalSubmit"
MTURK_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
MTURK_ID = r"[A-Z0-9]{1,64}"
MTURK_WORKER = r"A[A-Z0-9]{1,63}"

PROLIFIC_API = "https://api.prolific.com"
PROLIFIC_SITE = "https://app.prolific.com"
PROLIFIC_COMPLETE_PATH = "/submissions/complete"
PROLIFIC_STUDY_PATH = "/researcher/workspaces/studies/"
PROLIFIC_KEYS_PATH = "/.well-known/study/jwks.json"
PROLIFIC_ISSUER = "https://www.prolific.com"
PROLIFIC_TOKEN_PARAMETER = "prolific_token"
PROLIFIC_ID = r"[0-9a-f]{24}"
PROLIFIC_PARAMETERS = ("PROLIFIC_PID", "SESSION_ID", "STUDY_ID")


def derive(secret: str, purpose: str, length: int) -> str:
    """Return hex digits that only the holder of the study's secret can compute."""
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()[:length]


def completion_code(secret: str) -> str:
    """Return the code that everyone who finishes hands in on Prolific."""
    return "C" + derive(secret, "prolific completion", 7).upper()


def return_code(secret: str, reason: Exit = Exit.DECLINED) -> str:
    """Return what someone who does not finish hands in on Prolific, which then asks them to return their place."""
    purpose = "prolific return" if reason is Exit.DECLINED else f"prolific return {reason.name}"
    return "R" + derive(secret, purpose, 7).upper()


def single_use_pass(secret: str, batch: str, number: int) -> str:
    return f"{batch}-{number}-{derive(secret, f'link {batch} {number}', 20)}"


def single_use_holder(batch: str, number: int) -> str:
    """Return the worker ID of whoever uses that link."""
    return f"link-{batch}-{number}"


def link_key(secret: str) -> str:
    return derive(secret, "link assignments", 32)


def link_assignment(key: str, visitor: str) -> str:
    return "L" + derive(key, visitor, 19).upper()


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def is_loopback(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and parts.hostname in ("127.0.0.1", "localhost", "::1")


def is_secure(url: str) -> bool:
    """Return whether credentials may be sent there."""
    return url.startswith("https://") or is_loopback(url)


def with_query(url: str, query: dict[str, str]) -> str:
    """Return `url` with more parameters. Its own stay as they are."""
    return f"{url}{'&' if '?' in url else '?'}{urlencode(query)}"
