"""Build `scales.csv`, which has the scores that the questionnaires' scales make of `answers.csv`."""

import pandas as pd

from crowdtrial.analysis.outcomes.surveys import scale_scores
from crowdtrial.config.study import Study

_COLUMNS = ["participant", "block", "item", "scale", "score"]


def scales_table(study: Study, answers: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """Return the table, if the study has scales. A scale has a row wherever all its questions were answered."""
    scales = [(page, scale) for page in study.questionnaires for scale in page.scales]
    if not scales or answers is None:
        return {}
    asked = answers.reindex(columns=["participant", "block", "item", "question"]).astype(object).fillna("").astype(str)
    asked["value"] = pd.to_numeric(answers["answer"], errors="coerce").astype(float)
    parts = [
        scale_scores(asked, page, scale).rename("score").reset_index().assign(scale=scale.name)
        for page, scale in scales
    ]
    table = pd.concat(parts, ignore_index=True).sort_values(["participant", "block"], kind="stable")[_COLUMNS]
    is_about_items = any(page.when == "after_each_item" for page, _ in scales)
    return {"scales": table if is_about_items else table.drop(columns="item")}
