"""The claims of Settles and Zhu 2012 (section 4), judged on a study that began as one of its presets."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.report import claims
from crowdtrial.analysis.report.claims import PaperClaim, Range, Replication, Untested, Verdict, measured
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.report.wording import count, error_digits
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.stats.contrasts import Contrast, contrast, t_test
from crowdtrial.analysis.stats.correlation import fisher_interval, spearman
from crowdtrial.analysis.stats.fragility import extremes, floor_or_ceiling, influential_participants
from crowdtrial.analysis.stats.ks import ks_test
from crowdtrial.analysis.stats.regression import Regression
from crowdtrial.analysis.teaching.outcomes import Teachers
from crowdtrial.analysis.teaching.predictors import term_without_few
from crowdtrial.analysis.teaching.published import preset_of

BASELINES = ("active-doc", "passive-doc")
AHEAD = Range(low=0)
ALIKE = Range(-0.05, 0.05)
_RULE = (
    f"{claims.RULE} Where the paper used a KS test, a claim of a difference also needs that test to be significant, "
    "and a claim of none is contradicted if it is. Differences are in final accuracy."
)


def paper_claims(tasks: Sequence[Teachers], fits: Mapping[str, Regression | str]) -> Chapter:
    """Return the verdict on each claim, for the tasks that began as one of the paper's presets."""
    claims_of = {"science": _science, "movies": _movies}
    replications = []
    for task in tasks:
        preset = preset_of(task)
        if preset in claims_of:
            judged = list(claims_of[preset](task, fits[task.name]))
            replications.append(Replication(task.name, task.title, task.cohort.tables.simulated, judged))
    return claims.claims_chapter("Settles and Zhu (2012)", replications, _RULE)


def _science(task: Teachers, fit: Regression | str) -> Iterator[PaperClaim | Untested]:
    for other in BASELINES:
        yield _conditions(task, f"dualist beats {other}", "KS p < 0.005", other, AHEAD)
    yield _difference(task, "active-doc beats passive-doc", "ahead, in Figure 2a", _groups(task, *BASELINES), AHEAD)
    yield from _subgroups(task)
    yield _term(task, fit, "Balanced word labels go with accuracy (β)", "0.201, SE 0.102", "entropy", 0.2005)
    yield _correlation(task, "Volunteering is unrelated to balance (ρ)", "0.03", Range(-0.3, 0.3))


def _movies(task: Teachers, fit: Regression | str) -> Iterator[PaperClaim | Untested]:
    for other in BASELINES:
        yield _conditions(task, f"dualist is like {other}", "KS not significant", other, ALIKE)
    yield from _subgroups(task)
    yield _term(task, fit, "Volunteered words go with accuracy (β)", "0.002, SE 0.001", "volunteered", 0.0015)
    yield _correlation(task, "Volunteering goes with balance (ρ)", "0.51, p = 0.02", Range(0, published=0.505))


def _groups(task: Teachers, *conditions: str) -> dict[str, "pd.Series[float]"]:
    """Return the final accuracies of each of these conditions."""
    return {name: task.analysed["final_accuracy"][task.analysed["condition"] == name].dropna() for name in conditions}


def _conditions(task: Teachers, text: str, published: str, other: str, claimed: Range) -> PaperClaim | Untested:
    """Judge a claim that compares dualist with another condition, by the interval and by the paper's KS test."""
    groups = _groups(task, "dualist", other)
    claim = _difference(task, text, published, groups, claimed)
    if isinstance(claim, Untested):
        return claim
    return claims.with_test(claim, "KS", ks_test(*groups.values()).p, task.alpha, significant=claimed == AHEAD)


def _subgroups(task: Teachers) -> Iterator[PaperClaim | Untested]:
    people = task.analysed[task.analysed["condition"] == "dualist"].dropna(subset="final_accuracy")
    many = people["final_accuracy"][people["subgroup"] == "DV++"]
    volunteers = people["final_accuracy"][people["subgroup"].isin(["DV++", "DV+"])]
    others = people["final_accuracy"][people["subgroup"] == "DV-"]
    groups = {"DV++ or DV+": volunteers, "DV-": others}
    yield _difference(task, "Volunteers beat those who volunteer no word", "ahead, in Figure 2c", groups, AHEAD)

    baselines = _groups(task, *BASELINES)
    empty = [name for name, values in baselines.items() if values.empty]
    better = empty[0] if empty else max(baselines, key=lambda name: baselines[name].mean())
    groups = {"DV++": many, better: baselines[better]}
    yield _difference(task, f"DV++ beats the better baseline, {better}", "ahead, in Figure 2", groups, AHEAD)


def _difference(
    task: Teachers, text: str, published: str, groups: Mapping[str, "pd.Series[float]"], claimed: Range
) -> PaperClaim | Untested:
    """Judge the first group's mean less the second's, by Welch's interval."""
    a, b = groups.values()
    if min(len(a), len(b)) < MIN_PEOPLE:
        has_subgroup = any(name.startswith("DV") for name in groups)
        return Untested(f"{MIN_PEOPLE} people in each {'subgroup' if has_subgroup else 'condition'}")

    def without(people: list[Hashable]) -> Contrast:
        return contrast([group.drop(people, errors="ignore") for group in (a, b)], [1, -1], task.alpha)

    claim = measured(text, published, without([]), f"n = {len(a):,} and {len(b):,}", claimed)
    claim = _with_floor_or_ceiling(task, claim, a, b)
    if isinstance(claim, Untested) or claimed != AHEAD or claim.verdict is Verdict.INCONCLUSIVE:
        return claim
    influential, _ = influential_participants(
        lambda people: without(people).p, extremes([a, b]), len(a) + len(b), task.alpha
    )
    return _resting_on(claim, influential)


def _term(
    task: Teachers, fit: Regression | str, text: str, published: str, term: str, least: float
) -> PaperClaim | Untested:
    """Judge a coefficient. `least` is the least that the paper's rounded figure can have been."""
    if isinstance(fit, str) or term in fit.dropped:
        return Untested("the regression on behaviour")
    beta, se = (float(fit.terms[column][term]) for column in ("beta", "se"))
    found = t_test(beta, se, fit.n - fit.terms["beta"].count(), task.alpha)
    claim = measured(text, published, found, f"n = {fit.n:,}", Range(0, published=least), error_digits(se))
    claim = _with_floor_or_ceiling(task, claim, task.analysed["final_accuracy"][fit.without.index])
    fragile = term_without_few(task, fit, term)
    return _resting_on(claim, fragile[0]) if fragile and isinstance(claim, PaperClaim) else claim


def _correlation(task: Teachers, text: str, published: str, claimed: Range) -> PaperClaim | Untested:
    people = task.analysed[(task.analysed["condition"] == "dualist") & (task.analysed["volunteered"] > 0)]
    if len(people) < MIN_PEOPLE:
        return Untested(f"{MIN_PEOPLE} volunteers")
    found = fisher_interval(spearman(people["volunteered"], people["entropy"]).r, len(people), task.alpha, ranks=True)
    return measured(text, published, found, count(len(people), "volunteer"), claimed, 2)


def _with_floor_or_ceiling(
    task: Teachers, claim: PaperClaim | Untested, *groups: "pd.Series[float]"
) -> PaperClaim | Untested:
    """Return the claim with a caution on the first of the groups that has a floor or a ceiling."""
    for group in groups:
        found = floor_or_ceiling(group, (0, 1), task.chance)
        if found and isinstance(claim, PaperClaim):
            where = f"a {found.end}" if found.end else "one value"
            return replace(claim, caution=f"{found.people:,} of {found.of:,} at {where}")
    return claim


def _resting_on(claim: PaperClaim, people: Sequence[Hashable]) -> PaperClaim:
    cautions = [claim.caution, f"rests on {count(len(people), 'person', 'people')}" if people else ""]
    return replace(claim, caution="; ".join(filter(None, cautions)))
