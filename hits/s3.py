"""Copies a folder to Amazon S3."""

import mimetypes
import re
from pathlib import Path

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from crowdtrial.config.errors import UserError
from crowdtrial.hits.aws import open_client
from crowdtrial.hits.retries import CONNECT_SECONDS, READ_SECONDS

_PATIENT = Config(retries={"total_max_attempts": 3}, connect_timeout=CONNECT_SECONDS, read_timeout=READ_SECONDS)


def upload_folder(folder: Path, destination: str, profile: str | None = None) -> list[str]:
    """Puts every file under `s3://bucket/prefix`, over any of the same name, and returns their addresses.

    The bucket must exist. Its own settings decide who can read the files.
    """
    if not (match := re.fullmatch(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*))?", destination)):
        raise UserError(f"{destination} is not an S3 address. Write it as s3://bucket/folder.")
    bucket, prefix = match[1], [part for part in (match[2] or "").split("/") if part]
    client, uploaded = open_client("s3", profile, _PATIENT), []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        key = "/".join([*prefix, *path.relative_to(folder).parts])
        kind = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        try:
            with path.open("rb") as content:
                client.put_object(Bucket=bucket, Key=key, Body=content, ContentType=kind)
        except ClientError as error:
            raise UserError(
                f"S3 refused {key} ({error.response['Error'].get('Code')}). "
                f"Check that the bucket {bucket} exists and that your AWS credentials may write to it."
            ) from None
        except BotoCoreError:
            raise UserError(f"S3 did not take {key}. Check the network and your AWS credentials; retry.") from None
        uploaded.append(f"s3://{bucket}/{key}")
    return uploaded
