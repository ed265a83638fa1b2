"""The `[recruitment]` table of the study file."""

from typing import Literal

from pydantic import Field

from crowdtrial.config.section import Section


class RecruitmentSettings(Section):
    """Where participants come from, and how many."""

    marketplace: Literal["mturk", "prolific", "link"] = "mturk"
    """Where the study is published."""
    per_condition: int = Field(25, ge=1, le=100_000)
    """The quota of usable trials in each condition."""
    public_url: str | None = None
    """The HTTPS address at which participants reach `crowdtrial serve`. Needed outside rehearsal."""
    bar_studies: tuple[str, ...] = ()
    """Folders of earlier studies whose workers may not take part."""
