"""Call MTurk's API through boto3, and sort its failures by what they mean for the caller."""

import os
import re
import threading
from collections.abc import Iterator
from functools import cache, cached_property, partial
from io import BytesIO
from typing import Any

import boto3
import botocore.session
from botocore import exceptions, xform_name
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.config import Config
from urllib3 import HTTPResponse

from crowdtrial.config.modes import Mode
from crowdtrial.hits import aws
from crowdtrial.hits.addresses import MTURK_API, origin
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import MTURK_CLOSURE, Refused
from crowdtrial.hits.retries import Throttled, Unanswered, Unsent, with_retries
from crowdtrial.hits.standins.base import UNSERVED_URL, StandIn
from crowdtrial.hits.standins.wire import Lost, Request

Json = dict[str, Any]
_PAGE = 100
_SESSION_LOCK = threading.Lock()
_NO_CONNECTION = (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError, exceptions.ProxyConnectionError)


class RequestError(Refused):
    """MTurk understood the call and the credentials, and said no."""

    @property
    def is_repeat(self) -> bool:
        """Return whether the call's token was used before. The wording is undocumented, so check the records too."""
        return bool(re.search("already been processed|HitAlreadyExists", str(self), re.IGNORECASE))


class Api:
    def __init__(self, context: ClientContext) -> None:
        self._context = context

    def call(self, operation: str, **parameters: object) -> Json:
        """Make a read, or a write that is harmless to repeat."""
        return with_retries(
            partial(self._attempt, operation, parameters), "MTurk", self._context.sleep, at_most_once=False
        )

    def call_once(self, operation: str, **parameters: object) -> Json:
        """Make a write that publishes, decides or pays, and so must not arrive twice."""
        return with_retries(
            partial(self._attempt, operation, parameters), "MTurk", self._context.sleep, at_most_once=True
        )

    def listing(self, operation: str, field: str, **parameters: object) -> Iterator[Json]:
        """Yield every entry. The last page may or may not have a token, so an empty page ends the listing too."""
        while True:
            page = self.call(operation, MaxResults=_PAGE, **parameters)
            yield from page.get(field, ())
            if not (page.get(field) and page.get("NextToken")):
                return
            parameters["NextToken"] = page["NextToken"]

    def _attempt(self, operation: str, parameters: Json) -> Json:
        try:
            reply: Json = getattr(self._client, xform_name(operation))(**parameters)
        except exceptions.ClientError as error:
            raise self._classify(operation, dict(error.response), parameters.get("WorkerId")) from None
        except _NO_CONNECTION:
            raise Unsent(self._explain("cannot be reached", "Check the network.")) from None
        except (exceptions.HTTPClientError, exceptions.ConnectionError, exceptions.IncompleteReadError):
            raise Unanswered(self._explain(f"did not answer {operation}", "Run the command again.")) from None
        except exceptions.ParamValidationError:
            raise Refused(f"A value is missing or too short for MTurk's {operation}. Check the study file.") from None
        except exceptions.BotoCoreError as error:
            raise Refused(f"AWS credentials could not be used: {error}. {aws.CREDENTIALS_REMEDY}") from None
        if reply["ResponseMetadata"]["HTTPHeaders"].get("content-type", "").startswith("text/"):
            raise Unanswered(self._explain(f"answered {operation} with a page, not its API", "Check any proxy."))
        return reply

    def _classify(self, operation: str, response: Json, worker: str | None) -> Exception:
        kind = response["Error"].get("Code")
        status = response["ResponseMetadata"]["HTTPStatusCode"]
        if kind in ("ThrottlingException", "Throttling") or status == 429:
            return Throttled()
        if kind == "ServiceFault" or status >= 500:
            return Unanswered(self._explain(f"failed at {operation} (HTTP {status})", "Run the command again."))
        if kind not in ("RequestError", "ParameterValidationError", "ValidationException"):
            remedy = "Check the AWS credentials, and that their account is linked to a requester account."
            return Refused(self._explain(f"refused {operation} ({kind or 'no reason'}, HTTP {status})", remedy))
        said = " ".join(f"{response['Error'].get('Message', '')} {response.get('TurkErrorCode', '')}".split())
        said = re.sub(r"\bA[A-Z0-9]{9,}\b", "(worker)", said.replace(worker, "(worker)") if worker else said)
        message = f"MTurk refused {operation}: {said}"
        return RequestError(self._with_closure(message) if operation == "GetAccountBalance" else message)

    def _explain(self, what: str, remedy: str) -> str:
        if self._context.mode is Mode.REHEARSAL:
            return f"The rehearsal marketplace {what}. Run the command again."
        return self._with_closure(f"MTurk at {self._client.meta.endpoint_url} {what}. {remedy}")

    def _with_closure(self, message: str) -> str:
        return message if self._context.mode is Mode.REHEARSAL else f"{message}\n{MTURK_CLOSURE}"

    @cached_property
    def _client(self) -> Any:
        mode = self._context.mode
        standin = self._context.standin
        if standin is not None:
            return _rehearsal_client(standin)
        endpoint = aws.configured_endpoint("mturk") or MTURK_API[mode]
        if any(origin(endpoint) == url for other, url in MTURK_API.items() if other is not mode):
            raise Refused(f"An AWS_ENDPOINT_URL variable points at the wrong MTurk for --{mode}. Unset it.")
        return aws.open_client("mturk", self._context.settings.mturk.profile, aws.ONE_ATTEMPT, endpoint)


@cache
def _rehearsal_session() -> boto3.Session:
    """Return a session that sees none of the researcher's keys. It is shared, since loading it is slow."""
    nowhere = (None, None, os.devnull, None)
    blind = {"profile": (None, None, None, None), "config_file": nowhere, "credentials_file": nowhere}
    return boto3.Session("rehearsal", "rehearsal", None, aws.REGION, botocore.session.Session(blind))


def _rehearsal_client(standin: StandIn | str) -> Any:
    direct: Json = {
        "proxies": {},
        "defaults_mode": "legacy",
        "use_fips_endpoint": False,
        "use_dualstack_endpoint": False,
    }
    endpoint = standin if isinstance(standin, str) else UNSERVED_URL
    with _SESSION_LOCK:
        client = _rehearsal_session().client(
            "mturk", endpoint_url=endpoint, config=aws.ONE_ATTEMPT.merge(Config(**direct))
        )
    if isinstance(standin, StandIn):
        client.meta.events.register("before-send", partial(_deliver, standin))
    return client


def _deliver(standin: StandIn, request: AWSPreparedRequest, **_: object) -> Any:
    sent: Any = request
    headers = {name.lower(): v.decode() if isinstance(v, bytes) else v for name, v in sent.headers.items()}
    try:
        reply = standin.respond(Request(sent.method, "/", headers, sent.body))
    except Lost:
        raise exceptions.ConnectionClosedError(endpoint_url=sent.url) from None
    received: Any = reply.headers
    return AWSResponse(sent.url, reply.status, received, HTTPResponse(BytesIO(reply.body), preload_content=False))
