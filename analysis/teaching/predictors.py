"""The paper's Table 2: final accuracy regressed on what people did."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes.columns import number_column, p_column, stacked
from crowdtrial.analysis.report.cautions import floors_and_ceilings, named_people
from crowdtrial.analysis.report.model import (
    TASK,
    Caution,
    Chapter,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import (
    MISSING,
    count,
    error_digits,
    listed,
    number,
    p_is,
    percent,
    stars,
    with_error,
)
from crowdtrial.analysis.stats.fragility import refit_without_few
from crowdtrial.analysis.stats.regression import CannotFitError, Regression, regress
from crowdtrial.analysis.teaching.outcomes import Teachers

BEHAVIOURS = {
    "docs": "label query docs",
    "words": "label query words",
    "volunteered": "volunteer words",
    "error_rate": "human error rate",
    "entropy": "word label entropy",
}
"""The paper's name for each column of behaviour."""
TERMS = {"intercept": "(intercept)", **BEHAVIOURS}
HIGH_VIF = 5
R2_KEPT = 2 / 3
"""A fit rests on a few people if less than this share of its R² is left without them."""
PEOPLE_PER_TERM = 4
_METHOD = (
    "Where words could be labelled, final accuracy was regressed on behaviour by ordinary least squares. Participants "
    "chose their behaviour, so the regression and the subgroups describe associations only."
)
_ASSOCIATIONS_ONLY = (
    "People were not assigned their behaviour, so these are associations. Someone who volunteers more words may "
    "also know the subject better."
)
_STARS = "*** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1."

_TERM = ReportColumn("term", "The intercept, a column of behaviour, or a condition set against the first.")
_BETA = ReportColumn("beta", "The coefficient.")
_P = p_column("p", "The two-sided p-value, not adjusted.")
_ROBUST_SE = ReportColumn("robust_se", "The HC3 standard error, which allows unequal variances.")
_ROBUST_P = p_column("robust_p", "The p-value from robust_se.")
_VIF = number_column("vif", "The variance inflation factor.", digits=1)
_COLUMNS = (
    TASK,
    _TERM,
    _BETA,
    ReportColumn("se", "The coefficient's standard error."),
    _P,
    ReportColumn("r2", "R², the share of variance that the regression accounts for."),
    ReportColumn("n", "The number of people."),
    ReportColumn("stars", _STARS),
    ReportColumn("adjusted_r2", "R² adjusted for the number of terms."),
    ReportColumn("f", "The F statistic of all terms but the intercept."),
    ReportColumn("f_p", "The p-value of f."),
    _ROBUST_SE,
    _ROBUST_P,
    _VIF,
)
_CHECK_COLUMNS = (
    TASK,
    _TERM.shown_as("Term", lambda row: _term_name(row.term)),
    _BETA.shown_as("β", lambda row: number(row.beta, error_digits(row.se))),
    _P.shown_as("p"),
    _ROBUST_SE.shown_as("Robust SE", lambda row: number(row.robust_se, error_digits(row.se))),
    _ROBUST_P.shown_as("Robust p"),
    _VIF.shown_as("VIF"),
)


def fit_all(tasks: Sequence[Teachers]) -> dict[str, Regression | str]:
    """Return each task's regression or, as a string, the reason why it has none."""
    fits: dict[str, Regression | str] = {}
    for task in tasks:
        final, behaviour = _variables(task)
        if final.isna().all():
            fits[task.name] = "it needs accuracies from a condition with word labels"
            continue
        try:
            fits[task.name] = regress(final, behaviour)
        except CannotFitError as reason:
            fits[task.name] = str(reason)
    return fits


def _variables(task: Teachers) -> tuple["pd.Series[float]", pd.DataFrame]:
    """Return the final accuracy and the predictors of the people who could label words."""
    people = task.analysed[task.analysed["condition"].isin(task.with_words)]
    controls = {f"condition {name}": people["condition"] == name for name in task.with_words[1:]}
    return people["final_accuracy"], people[list(BEHAVIOURS)].assign(**controls)


def term_without_few(task: Teachers, fit: Regression, term: str) -> tuple[list[Hashable], Regression] | None:
    """Return the few people without whom a significant term is not significant, and the fit without them."""

    def is_significant(regression: Regression) -> bool:
        return bool(regression.terms["p"][term] < task.alpha)

    if not is_significant(fit):
        return None
    return refit_without_few(*_variables(task), fit, term, is_significant)


def coefficient(beta: float, se: float, p: float) -> str:
    """Format a coefficient as the paper does, with its standard error and stars."""
    return f"{with_error(beta, se)} {stars(p)}".strip()


def predictors(
    tasks: Sequence[Teachers], originals: Sequence[Teachers], attempts: dict[str, Regression | str]
) -> Chapter:
    """Return the section on the regressions. `attempts` is from `fit_all`, and `originals` are not replays."""
    fits = {name: fit for name, fit in attempts.items() if isinstance(fit, Regression)}
    doubts = {task.name: list(_doubts(task, fits[task.name])) for task in tasks if task.name in fits}
    contents: list[SectionContent] = [_ASSOCIATIONS_ONLY] if fits else []
    contents += [Note(text, lead=task.title) for task in tasks for text in _remarks(task, attempts[task.name])]
    contents += [Caution(text, lead=task.title) for task in tasks for text in doubts.get(task.name, ())]
    contents += _tables(fits)
    results = [
        Finding("", _results(task, fits[task.name], doubts[task.name]))
        for task in originals
        if task.name in fits and fits[task.name].n >= _people_needed(fits[task.name])
    ]
    section = ReportSection("What went with accuracy", contents)
    return Chapter([], [section], methods=_METHOD if fits else "", results=results)


def _tables(fits: dict[str, Regression]) -> list[Table]:
    rows = stacked((_term_rows(name, fit) for name, fit in fits.items()), _COLUMNS)
    by_task = [ReportColumn.page_only(name, _cell_of_task(name)) for name in fits]
    return [
        Table(
            "regression",
            "Least-squares regression of final accuracy on behaviour, as in Settles and Zhu's Table 2.",
            rows,
            [*_COLUMNS, ReportColumn.page_only("Predictor", lambda row: row.predictor), *by_task],
            f"Each entry is β (SE). {_STARS}",
            page_rows=_as_in_the_paper(fits),
        ),
        Table(
            "regression_checks",
            "The same coefficients with robust (HC3) errors, and variance inflation factors.",
            rows,
            _CHECK_COLUMNS,
            f"A VIF above {HIGH_VIF} means that a term is hard to tell from the others.",
        ),
    ]


def _term_rows(task: str, fit: Regression) -> dict[Any, object]:
    whole = {"task": task, "r2": fit.r2, "n": fit.n, "adjusted_r2": fit.adjusted_r2, "f": fit.f, "f_p": fit.f_p}
    return {"term": fit.terms.index, "stars": fit.terms["p"].map(stars), **fit.terms.to_dict("series"), **whole}


def _term_name(term: Hashable) -> str:
    return TERMS.get(str(term), str(term))


def _cell_of_task(task: str) -> Callable[[Any], str]:
    return lambda row: row.by_task.get(task, MISSING)


def _as_in_the_paper(fits: dict[str, Regression]) -> pd.DataFrame:
    """Return a row for each `predictor` and total. `by_task` maps each task to its cell."""
    terms: dict[str, dict[str, str]] = {}
    for task, fit in fits.items():
        for term, row in fit.terms.iterrows():
            terms.setdefault(_term_name(term), {})[task] = coefficient(row["beta"], row["se"], row["p"])
    totals = {
        "R²": {task: f"{number(fit.r2)} {stars(fit.f_p)}".strip() for task, fit in fits.items()},
        "F test": {task: f"{number(fit.f, 2)}, {p_is(fit.f_p)}" for task, fit in fits.items()},
        "People": {task: str(fit.n) for task, fit in fits.items()},
    }
    return pd.DataFrame(list((terms | totals).items()), columns=["predictor", "by_task"])


def _remarks(task: Teachers, fit: Regression | str) -> Iterator[str]:
    """Yield what the regression pools, leaves out or cannot estimate."""
    if isinstance(fit, str):
        yield f"there is no regression, because {fit}."
        return
    if len(task.with_words) > 1:
        yield f"the regression pools {listed(task.with_words)}, with a term for each but the first."
    if fit.dropped:
        dropped = listed(map(_term_name, fit.dropped))
        yield f"{dropped} had no values, did not vary or followed from other terms, and cannot be estimated."
    left_out = int(task.analysed["condition"].isin(task.with_words).sum()) - fit.n
    if left_out:
        yield f"the regression leaves out {count(left_out, 'person', 'people')} with no accuracy or no error rate."
    collinear = listed(map(_term_name, fit.terms.index[fit.terms["vif"] > HIGH_VIF]))
    if collinear:
        yield f"the variance inflation of {collinear} is above {HIGH_VIF}, so read such a coefficient with care."
    if fit.terms["robust_se"].isna().all():
        yield "there are no robust errors, because one person alone decides a term."


def _doubts(task: Teachers, fit: Regression) -> Iterator[str]:
    """Yield the reasons to distrust the regression: a floor or ceiling, a few influential people, or too few."""
    final, behaviour = _variables(task)
    at_an_end = floors_and_ceilings(
        {"the regression": final[fit.without.index]}, "final accuracy", 3, (0, 1), task.chance
    )
    if at_an_end:
        yield f"{at_an_end}. Its errors and p-values assume that values spread evenly about the line."
    if fit.f_p < task.alpha:
        fragile = refit_without_few(final, behaviour, fit, "r2", lambda other: other.r2 > R2_KEPT * fit.r2)
        if fragile:
            people, refit = fragile
            fall = f"from {number(fit.r2, 2)} to {number(refit.r2, 2)}"
            yield f"the fit rests on {named_people(people)}: without them R² falls {fall}."
    for term, name in BEHAVIOURS.items():
        fragile = term_without_few(task, fit, term)
        if fragile:
            people, refit = fragile
            p = refit.terms["p"][term]
            without = "it cannot be estimated" if pd.isna(p) else p_is(p)
            yield f"the coefficient of {name} rests on {named_people(people)}: without them {without}."
    if fit.n < _people_needed(fit):
        yield (
            f"the regression needs at least {_people_needed(fit)} people, and has {fit.n}, so R² overstates the fit "
            f"(adjusted, {number(fit.adjusted_r2, 2)})."
        )


def _people_needed(fit: Regression) -> int:
    return PEOPLE_PER_TERM * (int(fit.terms["beta"].count()) - 1)


def _results(task: Teachers, fit: Regression, doubts: Sequence[str]) -> str:
    """Return the regression in sentences for a paper."""
    behaviours = fit.terms.loc[list(BEHAVIOURS)]
    significant = [
        f"{_term_name(term)} (β = {number(row['beta'], error_digits(row['se']))}, {p_is(row['p'])})"
        for term, row in behaviours[behaviours["p"] < task.alpha].iterrows()
    ]
    if significant:
        terms = f"it was associated with {listed(significant)}"
    else:
        terms = "no single behaviour was clearly associated with it"
    opening = (
        f"The regression for {task.title} accounted for {percent(fit.r2)} of the variance in final accuracy "
        f"(F = {number(fit.f, 2)}, {p_is(fit.f_p)}, n = {fit.n}); {terms}."
    )
    return " ".join([opening, *(text[0].upper() + text[1:] for text in doubts)])
