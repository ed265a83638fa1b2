"""The `[plan]` table of the study file: how the data will be analysed."""

from typing import Literal

from pydantic import Field, PositiveFloat

from crowdtrial.config.section import Section

AutomationSign = Literal["automation_flag", "no_script", "untrusted_keys", "regular_timing"]


class ReadingPlan(Section):
    """Spam screening in a reading study. Haste and sameness count from ten answers, unless they show honest work."""

    min_answered_share: float = Field(0.5, ge=0, le=1)
    """Exclude a reader who answered less than this share of the items."""
    hasty_words: int = Field(2, ge=0)
    """Exclude a reader who gave half or more of their answers within this many words."""
    one_button_share: float = Field(0.95, gt=0.5, le=1)
    """Exclude a reader who gave the same answer to this share of the items or more."""


class AnalysisPlan(Section):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    primary_outcome: Literal["final_accuracy", "mean_accuracy"] = "final_accuracy"
    """What a teaching report leads with: accuracy at the end, or the area under each curve divided by its length."""
    alpha: float = Field(0.05, gt=0, lt=0.5)
    """The significance level. Intervals and simultaneous bands cover 1 - alpha."""
    resamples: int = Field(2000, ge=200, le=20_000)
    """How often the bootstrap resamples participants."""
    many_words: int | None = Field(None, ge=2)
    """DV++ is everyone who volunteered at least this many words. By default the data's natural break decides."""
    max_outage_seconds: float = Field(15, ge=0)
    """A trial that lost more time than this to a server outage is excluded, and still paid."""
    max_away_seconds: float | None = Field(None, ge=0)
    """Exclude whoever was away from the tab for longer than this. By default it is only shown as evidence."""
    exclude_automation: tuple[AutomationSign, ...] = ()
    """The signs of a bot that exclude. The presets list the first two, which a person cannot produce."""
    exclude_possible_repeats: bool = False
    """Exclude a visit to an open link that could be someone's second. By default it is only shown as evidence."""
    min_labels: int = Field(1, ge=0)
    """Exclude a teacher who labelled fewer documents and words than this."""
    guessing_bayes_factor: float = Field(10, gt=1)
    """Exclude whoever's answers are more than this many times as likely under guessing as under honest work."""
    honest_error_prior: tuple[PositiveFloat, PositiveFloat] = (1.5, 8.5)
    """The two parameters of the Beta distribution of honest workers' error rates."""
    min_seconds_per_document: float = Field(0.8, ge=0)
    """Exclude a teacher whose median time for a document is under this, given ten documents or more."""
    one_button_errors: int = Field(8, ge=2)
    """Exclude a teacher who made this many errors within one unbroken run of the same label."""
    min_seconds_per_word: float = Field(0.3, ge=0)
    """Word clicks look arbitrary when the median time for one is under this, given ten words or more."""
    max_contradictory_share: float = Field(0.5, ge=0, le=1)
    """Word clicks look arbitrary when more than this share give one word to several classes."""
    max_clicked_share: float = Field(0.9, ge=0, le=1)
    """Word clicks look arbitrary when more than this share of the words on offer were clicked."""
    max_pasted_share: float | None = Field(None, ge=0, le=1)
    """Exclude a teacher who pasted more than this share of their own words. By default it is only shown as evidence."""
    hypotheses: tuple[str, ...] = ()
    """What you expect to find, a sentence for each. `crowdtrial register` puts them in the preregistration."""
    notes: str = ""
    """Anything else for the preregistration, such as who may take part or the reason for the sample size."""
    reading: ReadingPlan = ReadingPlan()
