"""Running a study from Python. The commands call this, and `docs/python-api.md` describes it."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Batch
from crowdtrial.study.corpus.checks import CorpusReport
from crowdtrial.study.participants.quotas import SequenceCounts
from crowdtrial.study.payment import pay as paying
from crowdtrial.study.payment.rules.costs import CostEstimate, estimate_cost
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.statements import PayStatement
from crowdtrial.study.recruitment import launch as launching
from crowdtrial.study.recruitment.check import (
    CheckFinding,
    Level,
    check_study,
    plan_findings,
    refuse_if_unready,
    speed_findings,
    study_findings,
)
from crowdtrial.study.recruitment.check_summary import corpus_lines, corpus_reports_of
from crowdtrial.study.recruitment.market_session import MarketSession, open_market_session, other_marketplace
from crowdtrial.study.recruitment.reset_rehearsal import WouldDiscard, count_real_trials, reset_rehearsal
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.recruitment.status import StudyStatus, study_status
from crowdtrial.study.store.models import Role
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from crowdtrial.analysis import Analysis
    from crowdtrial.study.export.folder import Exported
    from crowdtrial.study.sharing.deposit import Deposit
    from crowdtrial.study.sharing.preregistration import Preregistration

__all__ = ["OpenStudy", "WouldDiscard", "open_study"]

OnProgress = Callable[[int, int], None]


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Readiness:
    corpus: list[str]
    cost: CostEstimate
    findings: list[CheckFinding]
    corpora: list[CorpusReport]

    @property
    def problems(self) -> list[CheckFinding]:
        return [finding for finding in self.findings if finding.level is Level.PROBLEM]


@dataclass(frozen=True)
class Rehearsal:
    conditions: dict[str, SequenceCounts]
    statements: list[PayStatement]
    charged_cents: int
    tables: Path
    report: "Analysis"


class OpenStudy:
    """A study folder in one mode, with its study file as it was when opened."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def check(self, *, pilot: int | None = None) -> Readiness:
        """Loads the corpus, and asks the marketplace and the study's server. Nothing is published."""
        workspace = self._workspace
        lines, cost = corpus_lines(workspace), estimate_cost(workspace.study, pilot)
        return Readiness(
            lines, cost, [*check_study(self._market, pilot), *speed_findings(workspace)], corpus_reports_of(workspace)
        )

    def rehearse(
        self, out: Path | str | None = None, *, discard: bool = False, progress: OnProgress = _ignore
    ) -> Rehearsal:
        """Replaces the rehearsal with a simulated one, and writes its `tables` and `report` in `out`."""
        from crowdtrial.analysis import analyze
        from crowdtrial.study.export.destination import check_rehearsal_outputs
        from crowdtrial.study.export.folder import export
        from crowdtrial.study.simulation.rehearsal import rehearse

        workspace, folder = self._workspace, Path(out or self._workspace.folder)
        if workspace.mode is not Mode.REHEARSAL:
            raise UserError(f'Simulated workers have no place in a {workspace.mode} study. Open it as "rehearsal".')
        if (trials := count_real_trials(workspace)) and not discard:
            raise WouldDiscard(f"This deletes {trials} rehearsal trials that real people did.")
        refuse_if_unready(plan_findings(workspace.study))
        check_rehearsal_outputs(workspace, folder)
        done = rehearse(workspace, lambda workers, of: progress(70 * workers // of, 100))
        export(workspace, folder / "tables", done.now)
        report = analyze(
            folder / "tables", folder / "report", progress=lambda step, of: progress(70 + 30 * step // of, 100)
        )
        return Rehearsal(done.counts, done.statements, done.charged_cents, folder / "tables", report)

    def register(self, out: Path | str | None = None) -> "Preregistration":
        """Writes the preregistration, and holds the study to it in every mode. Nothing is sent anywhere."""
        from crowdtrial.study.sharing.preregistration import PREREGISTRATION_FILE, register

        return register(self._workspace, Path(out or self._workspace.folder / PREREGISTRATION_FILE), time.time())

    def launch(
        self,
        *,
        pilot: int | None = None,
        discard: bool = False,
        confirm: Callable[[list[CheckFinding]], None] = _ignore,
    ) -> launching.PlacesTopUp:
        """Puts the places that are still needed on offer. `confirm` sees the findings first, and can raise."""
        workspace = self._workspace
        if pilot is not None and pilot < 1:
            raise UserError("A pilot needs at least one person.")
        if workspace.mode is Mode.REHEARSAL and (workspace.is_simulated or other_marketplace(workspace)):
            refuse_if_unready(study_findings(workspace, pilot))
            if self._market.snapshot().people and not (workspace.is_simulated or discard):
                raise WouldDiscard(f"This deletes the last rehearsal, which was on {other_marketplace(workspace)}.")
            reset_rehearsal(workspace, simulated=False)
        found = check_study(self._market, pilot)
        if workspace.mode is Mode.LIVE:
            found += speed_findings(workspace)
        confirm(found)
        refuse_if_unready(found)
        return launching.launch(self._market, pilot)

    def draft(self, *, pilot: int | None = None) -> Batch:
        """Saves what `launch` would publish, for the researcher to look at."""
        if self._workspace.is_simulated:
            reset_rehearsal(self._workspace, simulated=False)
        return launching.draft(self._market, pilot)

    def links(self) -> list[str]:
        """What there is to hand out, in a study that recruits by link."""
        return launching.links(self._market)

    def stop(self, *, pause: bool = False) -> int:
        """Ends recruitment. Returns how many people are still working."""
        return launching.stop(self._market, pause=pause)

    def status(self) -> StudyStatus:
        """From the study's own records; the marketplace is not asked."""
        refresh_exclusions(self._workspace)
        return study_status(self._workspace, time.time())

    def payment_plan(self) -> PaymentPlan:
        """Collects from the marketplace, and says what `pay` would do. It pays nothing."""
        return paying.plan_payments(self._market)

    def pay(self, plan: PaymentPlan | None = None, *, progress: OnProgress = _ignore) -> paying.Receipt:
        """Pays what is due; given a `plan`, only what is in it. Safe to repeat after any failure."""
        return paying.pay(self._market, plan, progress)

    def export(self, out: Path | str | None = None, *, pilot: bool = False) -> list["Exported"]:
        """Writes a folder of tables for each design, the latest last."""
        from crowdtrial.study.export.folder import export

        workspace = self._workspace
        score_closed_trials(workspace)
        folder = Path(out or workspace.folder / ("pilot-tables" if pilot else "tables"))
        return export(workspace, folder, time.time(), Role.PILOT if pilot else Role.MAIN)

    def deposit(
        self,
        out: Path | str | None = None,
        *,
        free_text: bool = False,
        demographics: bool = False,
        corpus_text: bool = False,
        without: Collection[str] = (),
        progress: OnProgress = _ignore,
    ) -> "Deposit":
        """Writes the folder to publish. `without` names questions to leave out, beside free text and demographics."""
        from crowdtrial.study.sharing.deposit import deposit
        from crowdtrial.study.sharing.withholding import Choices

        workspace = self._workspace
        score_closed_trials(workspace)
        choices = Choices(free_text, demographics, corpus_text, [without] if isinstance(without, str) else [*without])
        return deposit(workspace, Path(out or workspace.folder / "deposit"), time.time(), choices, progress)

    @cached_property
    def _market(self) -> MarketSession:
        return open_market_session(self._workspace)


@contextmanager
def open_study(folder: Path | str, mode: str | None = None) -> Iterator[OpenStudy]:
    """`mode` is `rehearsal`, `sandbox` or `live`. It can be left out until the study is launched outside rehearsal."""
    if mode not in (None, *Mode):
        raise UserError(f"There is no mode {mode!r}. Use {', '.join(Mode)}.")
    with open_workspace(Path(folder), Mode(mode) if mode else None) as workspace:
        yield OpenStudy(workspace)
