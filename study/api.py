"""Run a study from Python. The commands and the console call this module, and `docs/python-api.md` describes it."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.differences import Difference
from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.config.payment import MAX_CENTS
from crowdtrial.config.study import Study
from crowdtrial.hits.marketplace import Batch, Filter
from crowdtrial.hits.policy import Policy
from crowdtrial.study import forget as forgetting
from crowdtrial.study.corpus.checks import CorpusReport
from crowdtrial.study.participants.looks import record_look
from crowdtrial.study.participants.previews import Previews, make_previews
from crowdtrial.study.participants.quotas import SequenceCounts
from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment import pay as paying
from crowdtrial.study.payment import review as reviewing
from crowdtrial.study.payment.payout_sheet import PayoutRow, payout_rows, sheet_path
from crowdtrial.study.payment.reconstructed_terms import confirm_terms
from crowdtrial.study.payment.rules.costs import CostEstimate, estimate_cost, format_money
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.statements import PayStatement
from crowdtrial.study.recruitment import collect as collecting
from crowdtrial.study.recruitment import launch as launching
from crowdtrial.study.recruitment import screening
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
from crowdtrial.study.recruitment.item_counts import refresh_item_counts
from crowdtrial.study.recruitment.keep_filled import TopUpRecord, last_top_up
from crowdtrial.study.recruitment.links_file import links_path
from crowdtrial.study.recruitment.live_scores import outcome_curves
from crowdtrial.study.recruitment.market_session import (
    MarketSession,
    open_market_session,
    other_marketplace,
    read_snapshot,
)
from crowdtrial.study.recruitment.messages import send_message
from crowdtrial.study.recruitment.participant_evidence import Comment, Evidence, comments_of, evidence_of
from crowdtrial.study.recruitment.participant_timeline import TimelineEvent, timeline
from crowdtrial.study.recruitment.reset_rehearsal import WouldDiscard, count_real_trials, reset_rehearsal
from crowdtrial.study.recruitment.restoring import catch_up_from_sheet
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.recruitment.status import StudyStatus, study_status
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import Decision
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from crowdtrial.analysis import Analysis
    from crowdtrial.study.deployment.folder import Deployment
    from crowdtrial.study.export.folder import Exported
    from crowdtrial.study.sharing.deposit import Deposit
    from crowdtrial.study.sharing.preregistration import Preregistration

__all__ = ["OpenStudy", "WouldDiscard", "back_up_study", "deploy_study", "open_study"]

OnProgress = Callable[[int, int], None]
Confirm = Callable[[str], None]
"""It is called with a question before a step that cannot be undone, and raises to call the step off."""
Warn = Callable[[str], None]
Names = str | Collection[str]


def _ignore(*_: object) -> None:
    pass


def _as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Readiness:
    """The result of `check`. `corpus` has the lines that the command prints about the corpus."""

    corpus: list[str]
    cost: CostEstimate
    findings: list[CheckFinding]
    corpora: list[CorpusReport]

    @property
    def problems(self) -> list[CheckFinding]:
        return [finding for finding in self.findings if finding.level is Level.PROBLEM]


@dataclass(frozen=True)
class Rehearsal:
    """The result of `rehearse`."""

    conditions: dict[str, SequenceCounts]
    statements: list[PayStatement]
    charged_cents: int
    tables: Path
    report: "Analysis"


@dataclass(frozen=True)
class Erasure:
    """The result of `forget`: who was erased, what was done to the outputs, and the copies that remain."""

    name: str
    outputs: list[str]
    out_of_reach: list[str]


@dataclass(frozen=True)
class Backup:
    """The folder that `back_up_study` made, and the number of rows of data in it."""

    out: Path
    rows: int


class OpenStudy:
    """A study folder in one mode, with its study file as it was when opened."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @property
    def settings(self) -> Study:
        return self._workspace.study

    @property
    def policy(self) -> Policy:
        """Return how the study's marketplace works."""
        return self._workspace.policy

    def edit(self, text: str) -> list[Difference]:
        """Replace the study file with this text, and return the settings that changed.

        It refuses what `check` would refuse to load, what a live launch has frozen, and files outside the study.
        """
        from crowdtrial.study.editing import edit_study_file

        changes = edit_study_file(self._workspace, text, time.time())
        self._workspace.read_again()
        vars(self).pop("_market", None)
        return changes

    def check(self, *, pilot: int | None = None) -> Readiness:
        """Load the corpus, and ask the marketplace and the study's server whether they are ready. Publish nothing."""
        workspace = self._workspace
        corpus = corpus_lines(workspace)
        cost = estimate_cost(workspace.study, pilot)
        findings = [*check_study(self._market, pilot), *speed_findings(workspace)]
        return Readiness(corpus, cost, findings, corpus_reports_of(workspace))

    def filters(self) -> list[Filter]:
        """Return the filters by which the marketplace lets a study choose its audience."""
        policy = self._workspace.policy
        if not policy.has_filters:
            raise UserError(f"There are no filters to list for {policy.name}.")
        return self._market.client.filters()

    def preview(self, name: str | None = None) -> Previews:
        """Return paths on the study's server at which to try a condition or sequence, or each one."""
        return make_previews(self._workspace, name, time.time())

    def rehearse(
        self, out: Path | str | None = None, *, discard: bool = False, progress: OnProgress = _ignore
    ) -> Rehearsal:
        """Replace the rehearsal with a simulated one, and write its `tables` and `report` in `out`."""
        from crowdtrial.analysis import analyze
        from crowdtrial.study.export.destination import check_rehearsal_outputs
        from crowdtrial.study.export.folder import export
        from crowdtrial.study.simulation.rehearsal import rehearse

        workspace = self._workspace
        folder = Path(out or workspace.folder)
        if workspace.mode is not Mode.REHEARSAL:
            raise UserError(f'Simulated workers have no place in a {workspace.mode} study. Open it as "rehearsal".')
        trials = count_real_trials(workspace)
        if trials and not discard:
            raise WouldDiscard(f"This deletes {trials} rehearsal trials that real people did.")
        refuse_if_unready(plan_findings(workspace.study, workspace))
        check_rehearsal_outputs(workspace, folder)
        done = rehearse(workspace, lambda workers, of: progress(70 * workers // of, 100))
        export(workspace, folder / "tables", done.now)
        report = analyze(
            folder / "tables", folder / "report", progress=lambda step, of: progress(70 + 30 * step // of, 100)
        )
        return Rehearsal(done.counts, done.statements, done.charged_cents, folder / "tables", report)

    def register(self, out: Path | str | None = None) -> "Preregistration":
        """Write the preregistration, and hold the study to it in every mode. Nothing is sent anywhere."""
        from crowdtrial.study.sharing.preregistration import PREREGISTRATION_FILE, register

        return register(self._workspace, Path(out or self._workspace.folder / PREREGISTRATION_FILE), time.time())

    def launch_question(self, *, pilot: int | None = None) -> str:
        """Return what to ask the researcher before a launch."""
        workspace = self._workspace
        if workspace.mode is not Mode.LIVE:
            cleared = "The simulated participants are deleted." if workspace.is_simulated else self._rehearsal_loss()
            return " ".join(filter(None, [f"This is a {workspace.mode}, with no real money.", cleared, "Launch?"]))
        freezes = not (pilot or workspace.store.current_run().frozen)
        frozen = " The design and the analysis plan will be frozen." if freezes else ""
        cap = format_money(workspace.study, workspace.study.payment.budget_cents or 0)
        return f"This recruits real people for real money, up to {cap}.{frozen} Launch?"

    def launch(
        self,
        *,
        pilot: int | None = None,
        keep_filled: bool = False,
        every: float = 30,
        discard: bool = False,
        confirm: Callable[[list[CheckFinding]], None] = _ignore,
    ) -> launching.PlacesTopUp:
        """Put the places that are still needed on offer. `confirm` sees the findings first, and can raise.

        With `keep_filled`, the study's server tops them up `every` so many seconds, until recruitment stops.
        """
        workspace = self._workspace
        if pilot is not None and pilot < 1:
            raise UserError("A pilot needs at least one person.")
        if every < 1:
            raise UserError("Top up at most once a second.")
        if workspace.mode is Mode.REHEARSAL and (workspace.is_simulated or other_marketplace(workspace)):
            refuse_if_unready(study_findings(workspace, pilot))
            loss = self._rehearsal_loss()
            if loss and not discard:
                raise WouldDiscard(loss)
            reset_rehearsal(workspace, simulated=False)
        found = check_study(self._market, pilot)
        if workspace.mode is Mode.LIVE:
            found += speed_findings(workspace)
        confirm(found)
        refuse_if_unready(found)
        return launching.launch(self._market, pilot, every if keep_filled else None)

    def _rehearsal_loss(self) -> str:
        """Return a sentence if a launch would delete real people's rehearsal on another marketplace, or nothing."""
        workspace = self._workspace
        earlier = other_marketplace(workspace)
        if workspace.mode is not Mode.REHEARSAL or workspace.is_simulated or not earlier:
            return ""
        return f"This deletes the last rehearsal, which was on {earlier}." if self._market.snapshot().people else ""

    @property
    def is_kept_filled(self) -> bool:
        """Return whether a launch has asked the server to keep the quotas filled, and that is not over."""
        return self._workspace.store.current_run().top_up is not None

    def last_top_up(self) -> TopUpRecord | None:
        """Return the server's latest attempt to top up."""
        return last_top_up(self._workspace.store)

    def watch(self, *, pilot: int | None = None, every: float = 30) -> Iterator[launching.PlacesTopUp | UserError]:
        """Top up the places every so many seconds until recruitment stops. Yield each result, or its error."""
        return launching.watch(self._market, pilot, lambda: time.sleep(every))

    def draft(self, *, pilot: int | None = None) -> Batch:
        """Save what `launch` would publish, for the researcher to look at."""
        if self._workspace.is_simulated:
            reset_rehearsal(self._workspace, simulated=False)
        return launching.draft(self._market, pilot)

    def links(self) -> list[str]:
        """Return the links to hand out, in a study that recruits by link."""
        return launching.links(self._market)

    def stop(self, *, pause: bool = False) -> int:
        """End recruitment, and return how many people are still working."""
        return launching.stop(self._market, pause=pause)

    def delete_hits(self) -> int:
        """Delete the study's HITs from MTurk, and return how many there were."""
        return launching.delete_hits(self._market)

    def status(self, *, screen: bool = True) -> StudyStatus:
        """Return the study's progress and spending, from its own records. The marketplace is not asked.

        Finishers who have yet to be screened are screened first, unless `screen` is false.
        """
        if screen:
            refresh_exclusions(self._workspace)
            refresh_item_counts(self._workspace)
        return study_status(self._workspace, time.time())

    def score_curves(self) -> dict[str, list[tuple[float, float]]]:
        """Return each condition's mean score by the seconds into a trial. In a live study, the look is recorded."""
        return outcome_curves(self._workspace)

    def timeline(self, participant: str, *, scores: bool = False) -> list[TimelineEvent]:
        """Return what happened to one participant. In a live study, a look at their `scores` is recorded."""
        events = timeline(self._workspace, participant, scores=scores)
        if scores:
            record_look(self._workspace, time.time(), "timeline")
        return events

    def evidence(self, participants: Names) -> dict[str, Evidence]:
        """Return how each of these participants worked: their pace, absences and signs of automation."""
        return evidence_of(self._workspace, _as_list(participants))

    def comments(self, *, participant: str | None = None, most: int | None = None) -> list[Comment]:
        """Return what people typed in questionnaires, from the latest to arrive."""
        return comments_of(self._workspace, participant, most)

    def collect(self, file: Path | str | None = None, *, warn: Warn = _ignore) -> collecting.Collected:
        """Read the submissions from the marketplace, or from its export in `file`, and match them to trials."""
        if file:
            return collecting.import_export(self._workspace, Path(file), time.time())
        market = self._market
        collected = collecting.collect(market)
        try:
            collecting.fetch_demographics(market)
        except UserError as error:
            warn(f"The demographics were not fetched. {error}")
        return collected

    def review(
        self,
        *,
        approve: Names = (),
        reject: Names = (),
        ask_return: Names = (),
        reason: str = "",
        confirm: Confirm = _ignore,
    ) -> list[reviewing.ReviewedSubmission]:
        """Collect, record any decisions for `pay` to carry out, and return the submissions that are still open.

        Each name is a pseudonym or an assignment ID. Either all of the decisions are recorded or none is.
        """
        market = self._market
        decisions = {
            Decision.APPROVE: _as_list(approve),
            Decision.REJECT: _as_list(reject),
            Decision.RETURN: _as_list(ask_return),
        }
        collecting.collect(market)
        resolved = reviewing.resolve(market.snapshot(), decisions, reason)
        rejected = [match.name for match, decision in resolved if decision is Decision.REJECT]
        if rejected:
            confirm(f"A rejection goes unpaid and stays on a worker's record. Reject {', '.join(rejected)}?")
        reviewing.decide(market, decisions, reason)
        return reviewing.review(market.snapshot())

    def message(self, participant: str, text: str, *, confirm: Confirm = _ignore) -> str:
        """Send a participant a message, once for each call. Return the name of the marketplace that took it."""
        workspace = self._workspace
        marketplace = "the rehearsal marketplace" if workspace.mode is Mode.REHEARSAL else workspace.policy.name
        question = f"{text.strip()}\n\nSend this to {participant} on {marketplace}?"
        send_message(self._market, participant, text, lambda: confirm(question))
        return marketplace

    def override(self, participant: str, *, excluded: bool | None, reason: str = "") -> None:
        """Exclude or keep one participant whatever the screening says. With None, go back to its verdict."""
        if excluded is None:
            reason = ""
        elif not reason.strip():
            raise UserError("An override needs a reason (--reason), which the report shows.")
        screening.override(self._workspace, participant, excluded, reason.strip())

    def payment_plan(self) -> PaymentPlan:
        """Collect from the marketplace, and return what `pay` would do. Pay nothing."""
        return paying.plan_payments(self._market)

    def adjust_payments(
        self,
        *,
        bonuses: Mapping[str, int] | None = None,
        reason: str = "",
        paid: Names = (),
        not_paid: Names = (),
        cancel: Names = (),
        confirm: Confirm = _ignore,
    ) -> PaymentPlan:
        """Record extra bonuses and the researcher's word on payments, and return the new plan. Pay nothing.

        `bonuses` gives cents by pseudonym, and needs a `reason`. The other lists hold references of payments. In a
        link study, `paid` and `not_paid` also name rows of the payout sheet: by reference, pseudonym or `round-2`.
        """
        market = self._market
        self.payment_plan()  # What follows must be judged against the marketplace's latest records.
        if bonuses:
            self._promise_bonuses(bonuses, reason, confirm)
        adjustments.record_outcomes(market, _as_list(paid), _as_list(not_paid))
        for reference in _as_list(cancel):
            adjustments.cancel(market, reference)
        return self.payment_plan()

    def _promise_bonuses(self, bonuses: Mapping[str, int], reason: str, confirm: Confirm) -> None:
        # The amount is part of a bonus's token, so 150.0 would be another bonus than 150, and both would be paid.
        if not all(type(cents) is int and 0 < cents <= MAX_CENTS for cents in bonuses.values()):
            raise UserError(f"A bonus is a whole number of cents from 1 to {MAX_CENTS:,}, such as 150 for 1.50.")
        snapshot = self._market.snapshot()
        dues = adjustments.extra_bonuses(snapshot, bonuses, reason)
        listed = ", ".join(f"{snapshot.show(due.cents)} for {due.name}" for due in dues)
        confirm(f"Add a bonus of {listed}?")
        adjustments.promise(self._market, dues)

    def payout_rows(self) -> list[PayoutRow]:
        """Return the rows of the payout sheet, with worker IDs. In a link study, `is_to_pay` marks the unpaid ones."""
        return payout_rows(self._workspace, read_snapshot(self._workspace, time.time()))

    def confirm_terms(self, *, confirm: Confirm = _ignore) -> str:
        """Confirm that those who came under 0.1.0 were promised the pay that the study file has now, and return it."""
        return confirm_terms(self._workspace, time.time(), confirm)

    def reconcile(self, sheet: Path | str | None) -> None:
        """Tell a restored link study what the original paid: its latest payout sheet, or None for nothing more."""
        catch_up_from_sheet(self._market, None if sheet is None else Path(sheet))

    def pay(self, plan: PaymentPlan | None = None, *, progress: OnProgress = _ignore) -> paying.Receipt:
        """Pay what is due or, given a `plan`, only what is in it. It is safe to repeat after any failure."""
        return paying.pay(self._market, plan, progress)

    def export(
        self, out: Path | str | None = None, *, pilot: bool = False, keep_emails: bool = False
    ) -> list["Exported"]:
        """Write a folder of tables for each design, and return them with the latest last."""
        from crowdtrial.study.export.folder import export

        workspace = self._workspace
        score_closed_trials(workspace)
        folder = Path(out or workspace.folder / ("pilot-tables" if pilot else "tables"))
        return export(workspace, folder, time.time(), Role.PILOT if pilot else Role.MAIN, keep_emails=keep_emails)

    def report(self, *, pilot: bool = False) -> "Analysis":
        """Export the tables to the study's folder, and write the report on them there."""
        from crowdtrial.analysis import analyze

        tables = [each.out for each in self.export(pilot=pilot)]
        return analyze(tables[-1], self._workspace.folder / ("pilot-report" if pilot else "report"))

    def outputs(self) -> dict[str, Path]:
        """Return by name the files and folders that have been made for this mode in the study's folder."""
        from crowdtrial.study.export.own_outputs import own_outputs
        from crowdtrial.study.sharing.preregistration import PREREGISTRATION_FILE

        workspace = self._workspace
        files = {
            "preregistration": workspace.folder / PREREGISTRATION_FILE,
            "payouts": sheet_path(workspace),
            "links": links_path(workspace),
        }
        return own_outputs(workspace) | {name: path for name, path in files.items() if path.is_file()}

    def deposit(
        self,
        out: Path | str | None = None,
        *,
        free_text: bool = False,
        demographics: bool = False,
        corpus_text: bool = False,
        include: Names = (),
        without: Names = (),
        progress: OnProgress = _ignore,
    ) -> "Deposit":
        """Write the folder to publish. Answers about the person are in it only if the plan or `include` names them."""
        from crowdtrial.study.sharing.deposit import deposit
        from crowdtrial.study.sharing.withholding import DepositOptions

        workspace = self._workspace
        score_closed_trials(workspace)
        choices = DepositOptions(free_text, demographics, corpus_text, _as_list(without), _as_list(include))
        return deposit(workspace, Path(out or workspace.folder / "deposit"), time.time(), choices, progress)

    def forget(self, who: str, *, unpaid: bool = False, confirm: Confirm = _ignore) -> Erasure:
        """Erase one person, named by pseudonym, worker ID or completion code, from the store and the outputs.

        Someone who is still owed money is refused, unless they are to stay `unpaid`.
        """
        from crowdtrial.study.export.erasure import erase_from_outputs

        workspace = self._workspace
        snapshot = read_snapshot(workspace, time.time())
        person, _ = forgetting.identify(snapshot, who)
        if not unpaid:
            forgetting.refuse_if_owed(workspace, snapshot, who)
        name = person.name if person else "this worker, who has no trial"
        confirm(f"Erase the data of {name}? This cannot be undone.")
        pseudonym = forgetting.forget(workspace, who, time.time(), unpaid=unpaid)
        outputs = erase_from_outputs(workspace, pseudonym, time.time()) if pseudonym else []
        return Erasure(name, outputs, forgetting.copies_out_of_reach(workspace))

    @cached_property
    def _market(self) -> MarketSession:
        return open_market_session(self._workspace)


@contextmanager
def open_study(folder: Path | str, mode: str | None = None) -> Iterator[OpenStudy]:
    """Open a study folder in the mode `rehearsal`, `sandbox` or `live`.

    The mode can be left out until the study is launched outside rehearsal.
    """
    if mode not in (None, *Mode):
        raise UserError(f"There is no mode {mode!r}. Use {', '.join(Mode)}.")
    with open_workspace(Path(folder), Mode(mode) if mode else None) as workspace:
        yield OpenStudy(workspace)


def deploy_study(folder: Path | str, out: Path | str) -> "Deployment":
    """Write a folder that runs the study on another machine, in a container. It holds no data and no secret."""
    from crowdtrial.study.deployment.folder import write_deployment

    with open_workspace(Path(folder), Mode.LIVE) as workspace:
        return write_deployment(workspace, Path(out))


def back_up_study(folder: Path | str, out: Path | str | None = None) -> Backup:
    """Copy a study with the data of all its modes to a new study folder, by default one beside it."""
    from crowdtrial.study.store.backup import back_up
    from crowdtrial.study.store.study_folder import open_folder

    folder = Path(folder)
    home = folder.resolve()
    target = Path(out) if out else home.with_name(f"{home.name}-backup-{time.strftime('%Y%m%d-%H%M%S')}")
    with open_folder(folder) as opened:
        return Backup(target, back_up(folder, opened.database, target))
