"""The methods paragraph's sentences on people: who took part and when, what they earned, and who was excluded."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from crowdtrial.analysis.report.wording import count, day, listed, number, plain
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.conduct import Pay

_MARKETPLACES = {"mturk": "Amazon Mechanical Turk", "prolific": "Prolific"}
_NOT_LIVE = {"rehearsal": "a local imitation of ", "sandbox": "the sandbox of "}
_MOST_LISTED = 8


def recruitment(cohort: Cohort) -> str:
    """Describe one task's people. What the tables do not say, such as the pay in another tool's, is left out."""
    people, info = cohort.people, cohort.info
    who = count(len(people), "participant")
    how_and_when = _how_recruited(cohort) + _dates(cohort)
    if cohort.tables.simulated:
        opening = f"For the {cohort.name} task we simulated {who}{_dates(cohort, ', on a simulated clock,')}"
    elif info.is_from_study_file:
        opening = f"For the {cohort.name} task we recruited {who}{how_and_when}"
    else:
        opening = f"The {cohort.name} data come from {who}{how_and_when}"
    sentences = [f"{opening}{_assignment(cohort)}."]
    if info.pay:
        sentences += _pay(info.pay, cohort)
    return " ".join([*sentences, _exclusions(cohort)])


def said_of_tasks(sentences: Mapping[str, Sequence[str]]) -> list[str]:
    """Return each task's sentences, each said once. One that is not true of every task names those that it is of."""
    tasks_of: dict[str, list[str]] = {}
    for task, own in sentences.items():
        for sentence in dict.fromkeys(own):
            tasks_of.setdefault(sentence, []).append(task)
    return [
        sentence if len(tasks) == len(sentences) else f"In {listed(tasks)}, {sentence[0].lower()}{sentence[1:]}"
        for sentence, tasks in tasks_of.items()
    ]


def corpus_credits(cohorts: Sequence[Cohort]) -> list[str]:
    """Return the credit of each corpus. Where there are several, each sentence names its own."""
    names_of: dict[str, list[str]] = {}
    for cohort in cohorts:
        corpora = {each.name: each.credit for each in cohort.info.corpora} or {cohort.name: cohort.info.corpus.credit}
        for name, credit in corpora.items():
            names_of.setdefault(credit or "", []).append(name)
    is_only_one = len(names_of) == 1
    return [
        f"Corpus: {credit}" if is_only_one else f"Corpus of {listed(dict.fromkeys(names))}: {credit}"
        for credit, names in names_of.items()
        if credit
    ]


def _how_recruited(cohort: Cohort) -> str:
    info = cohort.info
    if info.marketplace in _MARKETPLACES:
        return f" through {_NOT_LIVE.get(info.mode or '', '')}{_MARKETPLACES[info.marketplace]}"
    return " by a link" if info.marketplace == "link" else ""


def _dates(cohort: Cohort, aside: str = "") -> str:
    if cohort.info.dates:
        first, last = cohort.info.dates.first, cohort.info.dates.last
    else:
        cells = cohort.tables["participants"].get("consented_at", pd.Series(dtype=str))
        times = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601").dropna()
        if times.empty:
            return ""
        first, last = times.min().date(), times.max().date()
    return f"{aside} on {day(first)}" if first == last else f"{aside} between {day(first)} and {day(last)}"


def _assignment(cohort: Cohort) -> str:
    trials = cohort.tables["trials"].groupby("participant")["condition"]
    if not trials.ngroups or trials.size().max() == 1:
        return ", each in one condition" if len(cohort.conditions) > 1 else ""
    opening = f", each with up to {trials.size().max()} trials"
    per_person, in_study = int(trials.nunique().max()), len(cohort.conditions)
    if per_person == 1:
        return f"{opening} in one condition"
    if per_person < in_study:
        return f"{opening} over {per_person} of the {in_study} conditions"
    return f"{opening} over both conditions" if in_study == 2 else f"{opening} over all {in_study} conditions"


def _pay(pay: Pay, cohort: Cohort) -> Iterator[str]:
    def money(cents: int) -> str:
        return f"{number(cents / 100, 2)} {pay.currency}"

    time = f"Finishing took a median of {plain(pay.median_minutes, 1)} minutes"
    if not any(pay.rewards_cents) and not pay.paid:
        yield f"{time}, and had no fixed payment."
        return
    least, most = min(pay.rewards_cents), max(pay.rewards_cents)
    reward = money(most) if least == most else f"{money(least)} to {money(most)}"
    yield f"{time}, for a reward of {reward}{'' if cohort.info.mode == 'live' else ' (no real money)'}."
    if not pay.paid:
        rate = money(pay.reward_hourly_cents)
        yield f"No payment was on record at export; the reward alone comes to a median of {rate} an hour."
        return
    who = "those who finished" if pay.paid == pay.finished else f"the {pay.paid:,} of {pay.finished:,} paid at export"
    yield (
        f"With any bonuses, {who} received {money(pay.mean_paid_cents)} on average, "
        f"and earned a median of {money(pay.paid_hourly_cents)} an hour."
    )


def _exclusions(cohort: Cohort) -> str:
    people = cohort.people
    finished = people[people["status"] == "complete"]
    rules = finished["rule"][finished["excluded"]].value_counts().sort_index()
    kept = people["condition"][~people["excluded"]].value_counts()
    excluded = f"{rules.sum():,} ({', '.join(f'{rule}: {n:,}' for rule, n in rules.items())})" if len(rules) else "none"
    groups = cohort.sequences
    if len(groups) == 1 or len(groups) > _MOST_LISTED:
        left = f"{kept.sum():,}"
    else:
        left = listed(f"{kept.get(name, 0):,} in {name}" for name in groups)
        if len(cohort.tables["trials"]) > len(people):
            left = f"{kept.sum():,} (by sequence, {left})"
    return f"Of the {len(finished):,} who finished we excluded {excluded}, which left {left}."
