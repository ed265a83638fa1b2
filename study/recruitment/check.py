"""Find out whether a study is ready, for `check` and `launch`, before anything is published."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.config.plan import MIN_TESTED, TEST_SETTINGS
from crowdtrial.config.study import Study
from crowdtrial.hits.addresses import is_loopback
from crowdtrial.hits.marketplace import BatchState, MarketplaceError
from crowdtrial.hits.money import PROLIFIC_HOURLY_FLOORS, cents_short_of_floor, hourly_cents
from crowdtrial.study.designs.protocol import protocol_hash
from crowdtrial.study.designs.variants import variant_of
from crowdtrial.study.payment.rules.costs import cost_per_participant_cents, estimate_cost, format_money
from crowdtrial.study.payment.rules.dues import best_bonus_token
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.terms import pay_terms_of
from crowdtrial.study.recruitment.barring import earlier_workers
from crowdtrial.study.recruitment.check_summary import corpus_reports_of, design_notes
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.database_location import DATABASE_FILE, network_drive
from crowdtrial.study.store.money import BatchKind
from crowdtrial.study.task import SlowTask, Timing, runner_of
from crowdtrial.study.workspace import Workspace

_HEALTH_SECONDS = 10
NOTICEABLE_SECONDS = 0.2


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "problem"
    """A problem makes `launch` refuse."""


@dataclass(frozen=True)
class CheckFinding:
    """A finding is one line of what `check` prints."""

    topic: str
    level: Level
    text: str


def check_study(market_session: MarketSession, pilot: int | None = None) -> list[CheckFinding]:
    """Return all findings except on speed. This asks the marketplace and the study's server, and changes nothing."""
    return [
        *study_findings(market_session.workspace, pilot),
        *corpus_findings(market_session.workspace),
        *_findings_since_launch(market_session.snapshot()),
        *_account_findings(market_session, pilot),
        server_finding(market_session.workspace),
    ]


def study_findings(workspace: Workspace, pilot: int | None) -> list[CheckFinding]:
    """Return the findings that need no network. What only a live launch refuses is a note in the other modes."""
    study = workspace.study
    live_only = Level.PROBLEM if workspace.mode is Mode.LIVE else Level.NOTE
    found = [_hourly_rate_finding(workspace, live_only), _cap_finding(workspace, pilot, live_only)]
    notice = workspace.policy.notice
    if notice:
        found.insert(0, CheckFinding("marketplace", Level.NOTE, notice))
    if study.pages.placeholders:
        text = f"Fill in {' and '.join(study.pages.placeholders)}: a live launch refuses placeholder text."
        found.append(CheckFinding("consent", live_only, text))
    drive = network_drive(workspace.folder / DATABASE_FILE) if workspace.store.database.is_sqlite else None
    if drive:
        text = f"{DATABASE_FILE} is on a network drive ({drive}), where it can be damaged."
        found.append(CheckFinding("database", Level.NOTE, f"{text} Move the study to a local disk, or use PostgreSQL."))
    found += [CheckFinding("design", Level.NOTE, note) for note in design_notes(study)]
    caveat = study.pages.wording.caveat
    if caveat:
        found.append(CheckFinding("language", Level.NOTE, caveat))
    found += plan_findings(study, workspace)
    found += quota_findings(workspace)
    found += _comprehension_findings(workspace)
    try:
        workspace.check_protocol()
    except UserError as error:
        found.append(CheckFinding("design", Level.PROBLEM, str(error)))
    if study.recruitment.bar_studies:
        found.append(_barring_finding(workspace))
    return found


def _barring_finding(workspace: Workspace) -> CheckFinding:
    try:
        barred = earlier_workers(workspace)
    except UserError as error:
        return CheckFinding("barred", Level.PROBLEM, str(error))
    return CheckFinding("barred", Level.OK, f"Workers kept out by recruitment.bar_studies: {len(barred):,}.")


def refuse_if_unready(found: Iterable[CheckFinding]) -> None:
    """Raise the first problem among the findings as a `UserError`."""
    for finding in found:
        if finding.level is Level.PROBLEM:
            raise UserError(finding.text)


def plan_findings(study: Study, workspace: Workspace | None = None) -> Iterator[CheckFinding]:
    """Yield the confirmatory test, or why the plan cannot be followed. A plan that chooses nothing always can be.

    With the study's `workspace`, what the plan says of systems and of the items' columns is checked against the corpus.
    """
    choices = {*TEST_SETTINGS, "split_by"}
    if study.plan.model_dump(include=choices) == type(study.plan)().model_dump(include=choices):
        return
    from crowdtrial.analysis.outcomes.study_plan import confirmatory_of, refuse_untestable

    try:
        outcome, planned = confirmatory_of(study, workspace.item_values if workspace else None)
        is_frozen = workspace and any(run.frozen for run in workspace.store.database.runs())
        if not is_frozen:  # a study that is under way goes on, and its report says why
            refuse_untestable(study, outcome, planned)
    except UserError as error:
        yield CheckFinding("plan", Level.PROBLEM, str(error))
        return
    if planned.obstacle:
        yield CheckFinding("plan", Level.NOTE, f"There is no confirmatory test of {outcome}: {planned.obstacle}")
    else:
        yield CheckFinding("plan", Level.OK, f"The confirmatory test is {planned.described(outcome)}.")


def quota_findings(workspace: Workspace) -> Iterator[CheckFinding]:
    """Yield a note if the quotas are too small for the confirmatory test. Such a study may be meant as a trial run."""
    study = workspace.study
    if min(study.quotas.values()) >= MIN_TESTED:
        return
    from crowdtrial.analysis.outcomes.study_plan import confirmatory_of, quota_warning

    try:
        _, planned = confirmatory_of(study, workspace.item_values)
    except UserError:
        return  # `plan_findings` says what is wrong.
    warning = quota_warning(study, planned)
    if warning:
        yield CheckFinding("quotas", Level.NOTE, warning)


def _comprehension_findings(workspace: Workspace) -> Iterator[CheckFinding]:
    """Yield a problem if people get fewer tries than the marketplace allows. A frozen study may go on as it began."""
    attempts = workspace.study.pages.comprehension_attempts
    policy = workspace.policy
    least = policy.least_comprehension_attempts
    if attempts and attempts < least:
        level = Level.NOTE if workspace.store.current_run().frozen else Level.PROBLEM
        text = f"{policy.name} requires {least} tries at a comprehension check."
        yield CheckFinding("checks", level, f"{text} Set pages.comprehension_attempts to {least} or more.")


def _hourly_rate_finding(workspace: Workspace, live_only: Level) -> CheckFinding:
    study = workspace.study
    reward = study.payment.reward_cents
    minutes = study.expected_minutes
    floor = pay_terms_of(study).hourly_floor_cents
    hourly = format_money(study, hourly_cents(reward, minutes * 60))
    rate = f"{format_money(study, reward)} for about {round(minutes, 2):g} minutes is {hourly} an hour"
    short = cents_short_of_floor(reward, minutes * 60, floor)
    usual = PROLIFIC_HOURLY_FLOORS.get(workspace.policy.currency, 0)
    if reward and not floor and cents_short_of_floor(reward, minutes * 60, usual):
        return CheckFinding("pay", Level.NOTE, f"{rate}. Research usually pays {format_money(study, usual)} or more.")
    if not short:
        against = f"the floor is {format_money(study, floor)}" if floor else "this marketplace sets no floor"
        return CheckFinding("pay", Level.OK, f"{rate}; {against}.")
    whose = f"{workspace.policy.name}'s" if floor == workspace.policy.hourly_floor_cents else "your"
    text = (
        f"{rate}, under {whose} floor of {format_money(study, floor)}. "
        f"Set payment.reward_cents to {reward + short} or more."
    )
    return CheckFinding("pay", live_only, text)


def _cap_finding(workspace: Workspace, pilot: int | None, live_only: Level) -> CheckFinding:
    study = workspace.study
    cost = estimate_cost(study, pilot)
    cap = study.payment.budget_cents
    each = cost_per_participant_cents(study)
    advised = cost.total + math.ceil(cost.participants / 5) * each
    advice = f"Set payment.budget_cents to at least {cost.total}, or to {advised} to allow for replacing one in five."
    if cap is None:
        return CheckFinding("budget", live_only, f"A live launch needs a cap. {advice}")
    shown = format_money(study, cap)
    if cap < cost.total - cost.further_pay:
        text = f"The cap of {shown} does not cover the cost of {format_money(study, cost.total)}. {advice}"
        return CheckFinding("budget", Level.PROBLEM, text)
    if cap < cost.total:
        text = f"The cap of {shown} covers the quotas, but will probably leave items short of raters. {advice}"
        return CheckFinding("budget", Level.NOTE, text)
    replacements = f", with room to replace {(cap - cost.total) // each} of the participants" if each else ""
    return CheckFinding("budget", Level.OK, f"The cap of {shown} covers the cost{replacements}.")


def corpus_findings(workspace: Workspace) -> list[CheckFinding]:
    """Return what is wrong with the corpora.

    Once a live launch has frozen a corpus and its classes they cannot be put right, so these are only notes.
    """
    frozen = any(run.frozen for run in workspace.store.database.runs())
    problems = [problem for report in corpus_reports_of(workspace) for problem in report.problems]
    study = workspace.study
    problems += runner_of(study).problems(study, lambda block: workspace.tasks[variant_of(study, block)])
    return [CheckFinding("corpus", Level.NOTE if frozen else Level.PROBLEM, problem) for problem in problems]


def refuse_another_currency(snapshot: PaymentSnapshot) -> None:
    """Raise if the study file names another currency than the one that the study was launched in."""
    asked = pay_terms_of(snapshot.study).currency
    if asked != snapshot.currency:
        rehearsing = snapshot.run.mode is Mode.REHEARSAL
        raise UserError(
            f"This study was launched in {snapshot.currency}, and one cap cannot cover {asked} too. "
            f"Change it back, or {'start afresh with `crowdtrial rehearse`' if rehearsing else 'start a new study'}."
        )


def _findings_since_launch(snapshot: PaymentSnapshot) -> Iterator[CheckFinding]:
    is_same_marketplace = snapshot.policy.settings.marketplace == snapshot.study.recruitment.marketplace
    try:
        if is_same_marketplace and not snapshot.run.simulated:
            refuse_another_currency(snapshot)
    except UserError as error:
        yield CheckFinding("currency", Level.PROBLEM, str(error))
    awarded = (snapshot.ledger.get(best_bonus_token(snapshot, name)) for name in snapshot.study.quotas)
    if snapshot.shortfall and any(row and not row.state.can_be_sent for row in awarded):
        text = "Newcomers get a different incentive: the best-score bonus has been paid, so they are not offered it."
        yield CheckFinding("bonus", Level.NOTE, text)


def _account_findings(market_session: MarketSession, pilot: int | None) -> Iterator[CheckFinding]:
    study = market_session.workspace.study
    try:
        account = market_session.client.account()
    except UserError as error:
        yield CheckFinding("account", Level.PROBLEM, str(error))
        return
    if account.balance_cents is None:
        yield CheckFinding("account", Level.OK, "You pay people yourself, from the payout sheet.")
        return
    if account.currency != market_session.policy.currency:
        text = f"The account is in {account.currency}. Set that currency in the study file, and check the amounts."
        yield CheckFinding("account", Level.PROBLEM, text)
        return
    yield from _marketplace_findings(market_session, pilot)
    snapshot = market_session.snapshot()
    text = f"{format_money(study, account.balance_cents)} is available in {account.name}"
    cost = estimate_cost(study, pilot)
    placed = sum(b.places for b in snapshot.of_kind(BatchKind.PILOT if pilot else BatchKind.MAIN))
    needed = cost.total - min(placed, cost.participants) * cost_per_participant_cents(study)
    if account.balance_cents >= needed:
        yield CheckFinding("account", Level.OK, f"{text}.")
    else:
        lacks_for_quotas = placed < cost.participants and account.balance_cents < needed - cost.further_pay
        level = Level.PROBLEM if lacks_for_quotas else Level.NOTE
        yield CheckFinding("account", level, f"{text}, and the study needs {format_money(study, needed)}. Add funds.")


def _marketplace_findings(market_session: MarketSession, pilot: int | None) -> Iterator[CheckFinding]:
    """Yield what the marketplace says of its fee, the audience and signed links.

    A stand-in's fee and audience would say nothing. What cannot be found out is no reason to refuse a launch.
    """
    policy = market_session.policy
    is_real = market_session.workspace.mode is not Mode.REHEARSAL
    people = estimate_cost(market_session.workspace.study, pilot).participants
    for topic, is_asked, find in (
        ("fee", is_real and policy.reports_charges, partial(_fee, market_session, people)),
        ("audience", is_real and policy.has_filters, partial(_audience, market_session, people)),
        ("links", policy.needs_signed_links, partial(_signed_links, market_session)),
    ):
        try:
            if is_asked:
                yield CheckFinding(topic, *find())
        except MarketplaceError as error:
            yield CheckFinding(topic, Level.NOTE, f"This could not be checked. {error}")


def _fee(market_session: MarketSession, people: int) -> tuple[Level, str]:
    study = market_session.workspace.study
    policy = market_session.policy
    reward = study.payment.reward_cents
    rewards = people * reward
    fee = market_session.client.quote(reward, people) - rewards
    allowed = people * policy.fees.reward_cost(reward) - rewards
    share = f" ({fee / rewards:.1%})" if rewards else ""
    text = (
        f"{policy.name} adds {format_money(study, fee)}{share} in fees and tax "
        f"to {format_money(study, rewards)} of rewards; "
        f"the budget allows for {format_money(study, allowed)}."
    )
    if fee > allowed:
        return Level.PROBLEM, f"{text} Set your account's rates in [recruitment.{study.recruitment.marketplace}]."
    return Level.OK, text


def _audience(market_session: MarketSession, people: int) -> tuple[Level, str]:
    count = market_session.client.audience()
    shown = f"{count:,}" if count else f"Fewer than {market_session.policy.least_audience_shown}"
    if count >= people:
        return Level.OK, f"{shown} people pass the filters."
    return Level.NOTE, f"{shown} people pass the filters, and the study needs {people}. See `crowdtrial filters`."


def _signed_links(market_session: MarketSession) -> tuple[Level, str]:
    """Check that every batch which can still take people signs its links.

    A published batch cannot start signing, and one that is full can still be given more places.
    """
    published = [batch for batch in market_session.client.batches() if batch.state is not BatchState.DRAFT]
    growable = {row.id for row in market_session.snapshot().of_kind(BatchKind.MAIN)}
    if any(not b.signs_links and (b.state is not BatchState.CLOSED or b.id in growable) for b in published):
        return (
            Level.PROBLEM,
            "The study was published with unsigned links, which are now refused. Turn signed_links off.",
        )
    return Level.OK, f"Only links that {market_session.policy.name} has signed are let in."


def server_finding(workspace: Workspace) -> CheckFinding:
    """Ask the study's public address whether it serves this study, with these settings."""
    rehearsal = workspace.mode is Mode.REHEARSAL
    try:
        url = workspace.public_url
    except UserError as error:
        return CheckFinding("server", Level.PROBLEM, str(error))
    serve = f"`crowdtrial serve {workspace.flag}`" if workspace.flag else "`crowdtrial serve`"
    if rehearsal and not workspace.store.current_run().local_url:
        return CheckFinding("server", Level.NOTE, f"People can take part only while {serve} runs.")
    import httpx

    try:
        unproxied = httpx.HTTPTransport() if is_loopback(url) else None
        with httpx.Client(timeout=_HEALTH_SECONDS, transport=unproxied) as client:
            said = client.get(f"{url}/health").raise_for_status().json()
    except (httpx.HTTPStatusError, ValueError):
        problem = f"{url} answers, but not as a crowdtrial study. Point it at {serve}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = "" if rehearsal else f" ({str(error) or type(error).__name__})"
        problem = f"{url} does not answer{cause}. People can take part only while {serve} runs there."
    else:
        if not isinstance(said, dict) or said.get("study") != workspace.store.keys.identity:
            problem = f"{url} serves another study, mode or database. Run {serve} there, on this study's database."
        elif said.get("design") != protocol_hash(workspace.study):
            problem = f"{url} serves this study with other settings. Restart {serve} with this study file."
        elif is_loopback(url) and not rehearsal:
            return CheckFinding(
                "server", Level.NOTE, f"{url} answers as this study, but only this computer can reach it."
            )
        else:
            return CheckFinding("server", Level.OK, f"{url} answers as this study.")
    return CheckFinding("server", Level.NOTE if rehearsal else Level.PROBLEM, problem)


def speed_findings(workspace: Workspace) -> list[CheckFinding]:
    """Train every learner, and return a finding for each that fails or is slow, or else one for them all."""
    timings = [timing for task in workspace.tasks.values() if isinstance(task, SlowTask) for timing in task.timings()]
    found = [
        _slow_learner_finding(timing) for timing in timings if timing.failure or timing.seconds > NOTICEABLE_SECONDS
    ]
    if found or not timings:
        return found
    longest = max(timings, key=lambda timing: timing.seconds)
    text = f"A submit takes up to {max(1000 * longest.seconds, 1):.0f} ms here.{_warm_up_note(timings)}"
    return [CheckFinding("learner", Level.OK, text)]


def _slow_learner_finding(timing: Timing) -> CheckFinding:
    if timing.failure:
        return CheckFinding("learner", Level.PROBLEM, f"A trial run of {timing.what} failed. {timing.failure}")
    text = f"Participants will wait {timing.seconds:.1f} s for {timing.what} at each submit, with their clock running."
    return CheckFinding("learner", Level.NOTE, f"{text} {timing.remedy}{_warm_up_note([timing])}")


def _warm_up_note(timings: list[Timing]) -> str:
    seconds = max(timing.warm_up_seconds for timing in timings)
    return f" Warming up, which `serve` does first, took {seconds:.0f} s." if seconds >= 2 else ""
