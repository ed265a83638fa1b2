"""Keep a study in service, and take up an edit of its file without stopping."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from starlette.types import ASGIApp

from crowdtrial.config.load import load_study
from crowdtrial.study.web.app import create_app
from crowdtrial.study.web.background import background_maintenance
from crowdtrial.study.workspace import Workspace

_HANDOVER_SECONDS = 10
"""The requests that began under the study file as it was have this long to end."""


@contextmanager
def _in_service(workspace: Workspace, clock: Callable[[], float]) -> Iterator[None]:
    """Keep a workspace's learners warm and its background work going."""
    with workspace.warmed_up(), background_maintenance(workspace, clock):
        yield


Upkeep = Callable[[Workspace, Callable[[], float]], AbstractContextManager[object]]


class ServedStudy:
    """The participants' application and its workspace, which are replaced together."""

    workspace: Workspace
    app: ASGIApp

    def __init__(
        self, workspace: Workspace, clock: Callable[[], float], standin_url: str | None, upkeep: Upkeep = _in_service
    ) -> None:
        self._clock = clock
        self.standin_url = standin_url
        self._upkeep = upkeep
        self._upkeeps: list[ExitStack] = []
        self._serve(workspace)

    def take_up_edit(self) -> None:
        """Serve the study file as it now is. This loads the corpora, while the earlier application goes on serving."""
        before = self.workspace
        study = load_study(before.folder, before.kept_defaults)
        if study == before.study:
            return
        self._serve(Workspace(before.folder, study, before.store, before.kept_defaults))
        handover = threading.Timer(_HANDOVER_SECONDS, self._upkeeps[-2].close)
        handover.daemon = True
        handover.start()

    def close(self) -> None:
        for upkeep in self._upkeeps:
            upkeep.close()

    def _serve(self, workspace: Workspace) -> None:
        workspace.check_protocol()
        app = create_app(workspace, self._clock, self.standin_url)
        upkeep = ExitStack()
        upkeep.enter_context(self._upkeep(workspace, self._clock))
        self._upkeeps.append(upkeep)
        self.workspace = workspace
        self.app = app
