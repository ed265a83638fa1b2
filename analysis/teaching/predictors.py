"""The paper's Table 2: final accuracy regressed on what people did."""

from collections.abc import Hashable, Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.report.cautions import few, piles
from crowdtrial.analysis.report.model import Caution, Chapter, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    MISSING,
    Headings,
    count,
    error_digits,
    listed,
    number,
    p_is,
    p_value,
    percent,
    shown,
    stacked,
    stars,
    with_error,
)
from crowdtrial.analysis.stats.fragility import refit_without_few
from crowdtrial.analysis.stats.regression import CannotFitError, Regression, regress
from crowdtrial.analysis.teaching.outcomes import Teachers

TERMS = {
    "intercept": "(intercept)",
    "docs": "label query docs",
    "words": "label query words",
    "volunteered": "volunteer words",
    "error_rate": "human error rate",
    "entropy": "word label entropy",
}
HIGH_VIF = 5
R2_KEPT = 2 / 3
"""A fit rests on a few people if less than this share of its R² is left without them."""
PEOPLE_PER_TERM = 4
_METHOD = (
    "Where words could be labelled, final accuracy was regressed on behaviour by ordinary least squares. Participants "
    "chose their behaviour, so the regression and the subgroups describe associations only."
)
_COLUMNS = "task term beta se p r2 n stars adjusted_r2 f f_p robust_se robust_p vif"


def fit_all(tasks: Sequence[Teachers]) -> dict[str, Regression | str]:
    """Each task's regression or, as a string, why it has none."""
    fits: dict[str, Regression | str] = {}
    for task in tasks:
        final, behaviour = _variables(task)
        try:
            if final.isna().all():
                raise CannotFitError("it needs accuracies from a condition with word labels")
            fits[task.name] = regress(final, behaviour)
        except CannotFitError as reason:
            fits[task.name] = str(reason)
    return fits


def _variables(task: Teachers) -> tuple["pd.Series[float]", pd.DataFrame]:
    people = task.analysed[task.analysed["condition"].isin(task.with_words)]
    controls = {f"condition {name}": people["condition"] == name for name in task.with_words[1:]}
    return people["final"], people[list(TERMS)[1:]].assign(**controls)


def term_without_few(task: Teachers, fit: Regression, term: str) -> tuple[list[Hashable], Regression] | None:
    """The few people without whom a significant term is not, and the fit without them."""

    def holds(other: Regression) -> bool:
        return bool(other.terms["p"][term] < task.alpha)

    return refit_without_few(*_variables(task), fit, term, holds) if holds(fit) else None


def coefficient(beta: float, se: float, p: float) -> str:
    return f"{with_error(beta, se)} {stars(p)}".strip()


def predictors(
    tasks: Sequence[Teachers], leading: Sequence[Teachers], outcomes: dict[str, Regression | str]
) -> Chapter:
    fits = {name: fit for name, fit in outcomes.items() if isinstance(fit, Regression)}
    data = stacked(
        (
            {"task": name, "term": fit.terms.index, "stars": fit.terms["p"].map(stars), **fit.terms.to_dict("series")}
            | {key: getattr(fit, key) for key in ("r2", "n", "adjusted_r2", "f", "f_p")}
            for name, fit in fits.items()
        ),
        _COLUMNS,
    )
    checks: Headings = {
        "Term": lambda row: TERMS.get(row.term, row.term),
        "β": lambda row: number(row.beta, error_digits(row.se)),
        "p": lambda row: p_value(row.p),
        "Robust SE": lambda row: number(row.robust_se, error_digits(row.se)),
        "Robust p": lambda row: p_value(row.robust_p),
        "VIF": lambda row: number(row.vif, 1),
    }
    caution = (
        "People were not assigned their behaviour, so these are associations. Someone who volunteers more words may "
        "also know the subject better."
    )
    blocks: list[SectionContent] = [caution] if fits else []
    blocks += [Note(f"{task.title}: {text}") for task in tasks for text in _cautions(task, outcomes[task.name])]
    doubts = {task.name: list(_doubts(task, fits[task.name])) for task in tasks if task.name in fits}
    blocks += [Caution(f"{task.title}: {text}") for task in tasks for text in doubts.get(task.name, ())]
    blocks += [
        Table(
            "regression",
            "Least-squares regression of final accuracy on behaviour, as in Settles and Zhu's Table 2.",
            data,
            _as_in_the_paper(fits),
            "Each entry is β (SE). *** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1.",
        ),
        Table(
            "regression_checks",
            "The same coefficients with robust (HC3) errors, and variance inflation factors.",
            data[["task", "term", "beta", "p", "robust_se", "robust_p", "vif"]],
            shown(data, checks),
            f"A VIF above {HIGH_VIF} means that a term is hard to tell from the others.",
        ),
    ]
    told = [task for task in leading if task.name in fits and fits[task.name].n >= _needed(fits[task.name])]
    said = [_results(task, fits[task.name], doubts[task.name]) for task in told]
    return Chapter([], [ReportSection("What went with accuracy", blocks)], _METHOD if fits else "", " ".join(said))


def _as_in_the_paper(fits: dict[str, Regression]) -> pd.DataFrame:
    columns = {
        name: {
            TERMS.get(str(term), term): coefficient(row["beta"], row["se"], row["p"])
            for term, row in fit.terms.iterrows()
        }
        for name, fit in fits.items()
    }
    totals = {
        name: {
            "R²": f"{number(fit.r2)} {stars(fit.f_p)}".strip(),
            "F test": f"{number(fit.f, 2)}, {p_is(fit.f_p)}",
            "People": str(fit.n),
        }
        for name, fit in fits.items()
    }
    table = pd.concat([pd.DataFrame(columns), pd.DataFrame(totals)]).fillna(MISSING)
    return table.reset_index(names="Predictor", allow_duplicates=True)


def _cautions(task: Teachers, fit: Regression | str) -> list[str]:
    if isinstance(fit, str):
        return [f"there is no regression, because {fit}."]
    lacking = int(task.analysed["condition"].isin(task.with_words).sum()) - fit.n
    dropped = listed(TERMS.get(term, term) for term in fit.dropped)
    tangled = listed(TERMS.get(term, term) for term in fit.terms.index[fit.terms["vif"] > HIGH_VIF])
    cautions = {
        f"the regression pools {listed(task.with_words)}, with a term for each but the first.": len(task.with_words)
        > 1,
        f"{dropped} had no values, did not vary or followed from other terms, and cannot be estimated.": dropped,
        f"the regression leaves out {count(lacking, 'person', 'people')} with no accuracy or no error rate.": lacking,
        f"the variance inflation of {tangled} is above {HIGH_VIF}, so read such a coefficient with care.": tangled,
        "there are no robust errors, because one person alone decides a term.": fit.terms["robust_se"].isna().all(),
    }
    return [text for text, applies in cautions.items() if applies]


def _doubts(task: Teachers, fit: Regression) -> Iterator[str]:
    final, behaviour = _variables(task)
    if piled := piles({"the regression": final[fit.without.index]}, "final accuracy", 3, (0, 1)):
        yield f"{piled}. Its errors and p-values assume that values spread evenly about the line."
    if fit.f_p < task.alpha and (
        fragile := refit_without_few(final, behaviour, fit, "r2", lambda other: other.r2 > R2_KEPT * fit.r2)
    ):
        gone, refit = fragile
        yield f"the fit rests on {few(gone)}: without them R² falls from {number(fit.r2, 2)} to {number(refit.r2, 2)}."
    for term, name in list(TERMS.items())[1:]:
        if fragile := term_without_few(task, fit, term):
            p = fragile[1].terms["p"][term]
            then = "it cannot be estimated" if pd.isna(p) else p_is(p)
            yield f"the coefficient of {name} rests on {few(fragile[0])}: without them {then}."
    if fit.n < _needed(fit):
        yield (
            f"the regression needs at least {_needed(fit)} people, and has {fit.n}, so R² overstates the fit "
            f"(adjusted, {number(fit.adjusted_r2, 2)})."
        )


def _needed(fit: Regression) -> int:
    return PEOPLE_PER_TERM * (int(fit.terms["beta"].count()) - 1)


def _results(task: Teachers, fit: Regression, doubts: Sequence[str]) -> str:
    behaviours = fit.terms.loc[list(TERMS)[1:]]
    linked = [
        f"{TERMS[str(term)]} (β = {number(row['beta'], error_digits(row['se']))}, {p_is(row['p'])})"
        for term, row in behaviours[behaviours["p"] < task.alpha].iterrows()
    ]
    terms = (
        f"it was associated with {listed(linked)}" if linked else "no single behaviour was clearly associated with it"
    )
    return (
        f"The regression for {task.title} accounted for {percent(fit.r2)} of the variance in final accuracy "
        f"(F = {number(fit.f, 2)}, {p_is(fit.f_p)}, n = {fit.n}); {terms}."
    ) + "".join(f" {text[0].upper()}{text[1:]}" for text in doubts)
