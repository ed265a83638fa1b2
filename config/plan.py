"""The `[plan]` table of the study file: how the data will be analysed."""

from pydantic import Field

from crowdtrial.config.section import Section


class Plan(Section):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    max_outage_seconds: float = Field(15, ge=0)
    """A trial that lost more time than this to a server outage is excluded, and still paid."""
