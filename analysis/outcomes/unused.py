"""Warnings of rows that belong to someone who is analysed, and yet count for nothing."""

from collections.abc import Iterator

from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.surveys import PREFIX, answers_of, questions_of
from crowdtrial.analysis.report.wording import count, listed

_NAMED = 3


def unused(results: Results) -> Iterator[str]:
    """Each is the rest of a sentence that begins with the task's name."""
    cohort = results.cohort
    trials = cohort.tables["trials"]
    kept = trials[~cohort.people["excluded"].reindex(trials["participant"]).to_numpy(bool)]
    if len(status := kept["status"][kept["status"] != "complete"]):
        which = count(len(status), "trial")
        yield f"the analysis leaves out {which} that people who finished did not complete ({status.iloc[0][:40]})."
    if not results.has_ratings:
        return
    numeric = {sample.outcome.name.removeprefix(PREFIX) for sample in results.samples}
    answers = answers_of(cohort.analysed)
    answers = answers[answers["question"].isin(numeric - questions_of(cohort.info.questionnaires).keys())]
    blockless = (answers["block"] == 0) & (answers.groupby("question")["block"].transform("max") > 0)
    for rows, lacking in ((answers[answers["value"].isna()], "number"), (answers[blockless], "block")):
        if len(rows):
            first, questions = rows.iloc[0], listed(rows["question"].unique()[:_NAMED])
            yield (
                f"the analysis leaves out {count(len(rows), 'answer')} to {questions} with no {lacking}, such as "
                f"{first['participant']}'s {first['answer'][:40]!r}."
            )
