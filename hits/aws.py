"""Open boto3 clients with the researcher's credentials, which come only from the environment or a profile."""

import os
from typing import Any, Literal

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from crowdtrial.hits.addresses import is_loopback, is_secure
from crowdtrial.hits.marketplace import Refused
from crowdtrial.hits.retries import CONNECT_SECONDS, READ_SECONDS

REGION = "us-east-1"
"""MTurk runs only in this region."""
ONE_ATTEMPT = Config(retries={"total_max_attempts": 1}, connect_timeout=CONNECT_SECONDS, read_timeout=READ_SECONDS)
"""By default botocore itself resends a write that got no answer."""
CREDENTIALS_REMEDY = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile in recruitment.mturk.profile."


def configured_endpoint(service: str) -> str | None:
    """Return the endpoint in boto3's standard variables, which boto3 ignores when it is given one."""
    if os.environ.get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "").lower() == "true":
        return None
    return os.environ.get(f"AWS_ENDPOINT_URL_{service.upper()}") or os.environ.get("AWS_ENDPOINT_URL")


def open_client(
    service: Literal["mturk", "s3", "sts"], profile: str | None, config: Config, endpoint: str | None = None
) -> Any:
    if is_loopback(configured_endpoint(service) or ""):
        config = config.merge(Config(proxies={}))
    try:
        session = boto3.Session(profile_name=profile)
        region = REGION if service == "mturk" else session.region_name or REGION
        client = session.client(service, region_name=region, endpoint_url=endpoint, config=config)
        found = session.get_credentials()
    except (BotoCoreError, ValueError) as error:
        raise Refused(f"Cannot set up AWS: {str(error).rstrip('.')}. Check your AWS profile and variables.") from None
    if found is None:
        raise Refused(f"No AWS credentials were found. {CREDENTIALS_REMEDY}")
    if not is_secure(client.meta.endpoint_url):
        raise Refused("The AWS endpoint must use HTTPS, or HTTP on loopback. Correct or unset AWS_ENDPOINT_URL.")
    return client


def identity(profile: str | None) -> str:
    """Say whose credentials these are. MTurk works without STS, so a failure is described and not raised."""
    try:
        caller = open_client("sts", profile, ONE_ATTEMPT).get_caller_identity()
    except (BotoCoreError, ClientError, ResponseParserError):
        return "an AWS account that STS did not identify"
    return f"AWS account {caller['Account']} ({caller['Arn'].rpartition(':')[2]})"
