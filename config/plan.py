"""The `[plan]` table of the study file: how the data will be analysed."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from crowdtrial.config.section import Section

AutomationSign = Literal["automation_flag", "no_script", "untrusted_keys", "regular_timing"]
Failing = Literal["screen_out", "exclude", "keep"]
ConfirmatoryTest = Literal["t", "rank", "adjusted", "items", "equivalence"]
KINDS_OF_SETTING = {
    **dict.fromkeys(("guessing_bayes_factor", "honest_error_prior"), ("teaching", "reading")),
    **dict.fromkeys(("many_words", "min_labels", "min_seconds_per_document", "one_button_errors"), ("teaching",)),
    **dict.fromkeys(("min_seconds_per_word", "max_contradictory_share", "max_clicked_share"), ("teaching",)),
    "max_pasted_share": ("teaching",),
}
"""The keys of `[plan]` that mean something to these kinds of task, and to no others."""
TEST_SETTINGS = {"primary_outcome", "test", "contrasts", "effect", "equal_variances", "block", "equivalence_margin"}
"""Together they name the confirmatory test."""


class ReadingPlan(Section):
    """Spam screening in a reading study. Haste and sameness count from ten answers, unless they show honest work."""

    min_answered_share: float = Field(0.5, ge=0, le=1)
    """Exclude a reader who answered less than this share of the items."""
    hasty_words: int = Field(2, ge=0)
    """Exclude a reader who gave half or more of their answers within this many words."""
    one_button_share: float = Field(0.95, gt=0.5, le=1)
    """Exclude a reader who gave the same answer to this share of the items or more."""


class ChecksPlan(Section):
    """What failing a check means. `screen_out` ends the study there, with pay for the time spent. `exclude` lets the
    person finish for full pay, and leaves them out of the analysis. Both free the place. `keep` only records it."""

    comprehension: Failing = "screen_out"
    """For using up `pages.comprehension_attempts`."""
    attention: Failing = "exclude"
    """For the attention checks of questionnaires. After the last block, `screen_out` is the same as `exclude`."""
    attention_failures_allowed: int = Field(0, ge=0)
    """How many of them a person can fail to no effect."""


class LabellingPlan(Section):
    """Spam screening in a labelling study. Accuracy is its outcome, so nobody is excluded for being wrong."""

    min_seconds_per_item: float = Field(0.8, ge=0)
    """Exclude whoever's median time for an item is under this, given five timed items or more."""
    constant_answers: int = Field(10, ge=0)
    """Exclude whoever gave one answer to all their items, given this many of mixed classes, or twice as many without
    gold labels. 0 switches the rule off."""
    max_failed_attention: int = Field(0, ge=0)
    """Exclude whoever got more attention items wrong than this, in one trial."""


class AnalysisPlan(Section):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    primary_outcome: str = Field("final_accuracy", min_length=1)
    """The [outcome](outcomes.md) that the findings rest on. A study with no classifier has its own first."""
    test: ConfirmatoryTest | None = None
    """The confirmatory test. By default `t` or, where sequences share their first block, `adjusted`."""
    contrasts: tuple[tuple[str, str] | dict[str, float], ...] = ()
    """What it compares, in place of all pairs: `["a", "b"]` is a minus b, and `{a = 1, b = 1, c = -2}` has weights."""
    effect: str | None = None
    """Or a factor, such as `advice`, or an interaction, such as `advice:explanation`. Its F test is then the test."""
    equal_variances: bool = False
    """Test factors by the classical F test, which assumes that every group of people has the same variance."""
    block: int | None = Field(None, ge=1)
    """Where sequences are compared, the block at which that is confirmatory. By default the last."""
    equivalence_margin: PositiveFloat | None = None
    """The smallest difference in the primary outcome that matters. With it, the report tests for equivalence."""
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
    checks: ChecksPlan = ChecksPlan()
    reading: ReadingPlan = ReadingPlan()
    labelling: LabellingPlan = LabellingPlan()

    @model_validator(mode="after")
    def _names_one_test(self) -> Self:
        if self.effect and (self.test or self.contrasts or self.equivalence_margin):
            raise ValueError("effect is the confirmatory test, so leave out test, contrasts and equivalence_margin")
        if self.test == "equivalence" and not self.equivalence_margin:
            raise ValueError("an equivalence test needs equivalence_margin")
        for contrast, weights in zip(self.contrasts, self.weights, strict=True):
            if len(weights) < 2 or abs(sum(weights.values())) > 1e-9:
                raise ValueError(f"the contrast {contrast} needs two names or more, with weights that add up to 0")
            if self.test in ("rank", "items") and len(weights) > 2:
                raise ValueError(f"the {self.test} test compares two conditions, and {contrast} has more")
        return self

    @property
    def weights(self) -> list[dict[str, float]]:
        """Each contrast's weights by name, without zeros."""
        each = (own if isinstance(own, dict) else {own[0]: 1.0, own[1]: -1.0} for own in self.contrasts)
        return [{name: weight for name, weight in weights.items() if weight} for weights in each]
