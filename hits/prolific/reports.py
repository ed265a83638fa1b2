"""Fetch what Prolific reports about a whole study: its cost, its reward after a raise, and who took part."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import Charges, Refused
from crowdtrial.hits.prolific.api import Api, Json

if TYPE_CHECKING:
    from crowdtrial.hits.exports import ExportRow


def charges(api: Api, study_id: str, *, projected: bool = False) -> Charges:
    """Return what the study has cost or, if `projected`, what it would cost with every place approved."""
    cost = api.call("GET", f"/studies/{study_id}/cost/", is_projected=projected)
    rewards, bonuses = (_amounts(cost.get(name) or {}) for name in ("rewards", "bonuses"))
    paid = rewards.pop("rewards", 0), bonuses.pop("rewards", 0)
    return Charges(round(paid[0]), round(paid[1]), round(sum(rewards.values()) + sum(bonuses.values())))


def _amounts(breakdown: Json) -> dict[str, float]:
    return {name: part.get("amount") or 0 for name, part in breakdown.items() if isinstance(part, dict)}


def present_reward(api: Api, study: Json, approved: int) -> int:
    """Return what an approval pays now. A raise on the site may show only in the study's cost."""
    reward: int = round(study["reward"])
    if not study.get("has_had_adjustment"):
        return reward
    total = charges(api, study["id"], projected=not approved).rewards_cents
    return max(reward, total // (approved or int(study["total_available_places"])))


def demographics(api: Api, study_id: str) -> "list[ExportRow]":
    """Return the demographics, with no filters, since a study may be exported with only two sets of them."""
    from crowdtrial.hits.exports import read_export

    content = api.download("POST", f"/studies/{study_id}/demographic-export/", filters=[])
    with TemporaryDirectory() as private:
        path = Path(private, "demographics.csv")
        path.write_bytes(content)
        try:
            return read_export(path)
        except UserError:
            raise Refused(
                "Prolific's demographics did not come as a table of participants. "
                "Download them on its site, and use `crowdtrial collect --from FILE`."
            ) from None
