"""Export to S3, by the same rule as to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from crowdtrial.config.errors import UserError
from crowdtrial.hits.s3 import S3Folder
from crowdtrial.study.export.destination import tables_output
from crowdtrial.study.workspace import Workspace

_NAMES_OF_AN_EXPORT = r"(design-\d+/)?([a-z_]+\.csv|study\.json|\.participants\.csv\.crowdtrial)"


@contextmanager
def s3_mirror(workspace: Workspace, address: str) -> Iterator[Path]:
    """Yield a local copy of what an export could replace at `address`, and then send it back there.

    S3 cannot rename, so a failure part-way leaves some tables. They are all of one export, and lack `participants.csv`.
    """
    remote = S3Folder(address, workspace.study.recruitment.mturk.profile)
    with TemporaryDirectory() as scratch:
        output = tables_output(workspace, Path(scratch, "tables"))
        remote.download(_NAMES_OF_AN_EXPORT, output.folder)
        before = output.earlier()
        try:
            yield output.folder
        except UserError as error:
            raise UserError(str(error).replace(str(output.folder), address.rstrip("/"))) from error
        after = output.earlier()
        remote.delete(output.main_first(before.files if before else ()))
        remote.upload(output.folder, [output.record_name, *output.main_last(after.files if after else ())])
