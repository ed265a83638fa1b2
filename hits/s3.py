"""Copy a folder to and from Amazon S3. The bucket must exist, and its own settings decide who can read the files."""

import mimetypes
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from crowdtrial.config.errors import UserError
from crowdtrial.hits.aws import open_client
from crowdtrial.hits.retries import CONNECT_SECONDS, READ_SECONDS

_THREE_ATTEMPTS = Config(retries={"total_max_attempts": 3}, connect_timeout=CONNECT_SECONDS, read_timeout=READ_SECONDS)


class S3Folder:
    """This folder is what is under `s3://bucket/prefix`. Files are named by their paths below it."""

    def __init__(self, address: str, profile: str | None = None) -> None:
        match = re.fullmatch(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*))?", address)
        if not match:
            raise UserError(f"{address} is not an S3 address. Write it as s3://bucket/folder.")
        self._bucket = match[1]
        self._prefix = "".join(f"{part}/" for part in (match[2] or "").split("/") if part)
        self._client = open_client("s3", profile, _THREE_ATTEMPTS)

    def download(self, pattern: str, folder: Path) -> list[str]:
        """Download the files whose whole names match `pattern`, and return their names."""
        with self._explained(f"to list {self._prefix or 'the bucket'}"):
            pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix)
            keys = [each["Key"].removeprefix(self._prefix) for page in pages for each in page.get("Contents", ())]
        names = [name for name in keys if re.fullmatch(pattern, name)]
        for name in names:
            with self._explained(f"to read {self._prefix}{name}"):
                content = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"].read()
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return names

    def upload(self, folder: Path, names: Sequence[str]) -> list[str]:
        """Upload the files in order, over any of the same name, and return their addresses."""
        for name in names:
            kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
            with self._explained(f"to write {self._prefix}{name}"), (folder / name).open("rb") as content:
                self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=content, ContentType=kind)
        return [f"s3://{self._bucket}/{self._prefix}{name}" for name in names]

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with self._explained(f"to replace {self._prefix}{name}"):
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            raise UserError(
                f"S3 refused {what} ({error.response['Error'].get('Code')}). Check that the bucket {self._bucket} "
                "exists and that your AWS credentials may list, read, write and delete in it."
            ) from None
        except BotoCoreError:
            raise UserError(f"S3 failed {what}. Check the network and your AWS credentials; retry.") from None
