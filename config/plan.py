"""The `[plan]` table of the study file: how the data will be analysed."""

from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from crowdtrial.config.section import Section

AutomationSign = Literal["automation_flag", "no_script", "untrusted_keys", "regular_timing"]
Failing = Literal["screen_out", "exclude", "keep"]
ConfirmatoryTest = Literal["t", "rank", "adjusted", "items", "equivalence"]
TEST_SETTINGS = {
    *("primary_outcome", "test", "contrasts", "effect", "equal_variances", "block", "equivalence_margin"),
    *("items_as_sample", "compare"),
}
"""Together they name the confirmatory test."""
MIN_TESTED = 3
"""A test needs this many people in each group. With two, a t test between unequal groups finds far too much."""


class ChecksPlan(Section):
    """What failing a check means. `screen_out` ends the study there, with pay for the time spent. `exclude` lets the
    person finish for full pay, and leaves them out of the analysis. Both free the place. `keep` only records it."""

    comprehension: Failing = "screen_out"
    """For using up `pages.comprehension_attempts`."""
    attention: Failing = "exclude"
    """For the attention checks of questionnaires. After the last block, `screen_out` is the same as `exclude`."""
    attention_failures_allowed: int = Field(0, ge=0)
    """How many of them a person can fail to no effect."""
    unanswered_fails: bool = True
    """Whether someone who finished, and left without answering an attention check, has failed it."""


class AnalysisPlan(Section):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    outcomes: ClassVar[tuple[str, ...]] = ()
    """The outcomes that this kind of task can give, beside those of questionnaires."""
    primary_outcome: str | None = Field(None, min_length=1)
    """The [outcome](outcomes.md) that the findings rest on. By default, the first of them that has values."""
    test: ConfirmatoryTest | None = None
    """The confirmatory test. By default `items` for an outcome that is measured on several items, and otherwise `t`.
    Where sequences share their first block, the default allows for it."""
    items_as_sample: bool = True
    """Default tests and intervals speak of new items as well as new people. With `false`, only of these very items."""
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
    max_outage_seconds: float = Field(15, ge=0)
    """A trial that lost more time than this to a server outage is excluded, and still paid."""
    exclude_untimed_outages: bool = False
    """Count an outage in a trial that has no clock too, where it takes no time from the task."""
    max_away_seconds: float | None = Field(None, ge=0)
    """Exclude whoever was away from the tab for longer than this. By default it is only shown as evidence."""
    exclude_automation: tuple[AutomationSign, ...] = ("automation_flag", "no_script")
    """The [signs of a bot](screening.md#bots) that exclude. By default, the two that a person cannot produce."""
    exclude_possible_repeats: bool = False
    """Exclude a visit to an open link that could be someone's second. By default it is only shown as evidence."""
    hypotheses: tuple[str, ...] = ()
    """What you expect to find, a sentence for each. `crowdtrial register` puts them in the preregistration."""
    notes: str = ""
    """Anything else for the preregistration, such as who may take part or the reason for the sample size."""
    checks: ChecksPlan = ChecksPlan()

    @model_validator(mode="after")
    def _names_one_test(self) -> Self:
        if self.effect and (self.test or self.contrasts or self.equivalence_margin):
            raise ValueError("effect is the confirmatory test, so leave out test, contrasts and equivalence_margin")
        if self.test == "equivalence" and not self.equivalence_margin:
            raise ValueError("an equivalence test needs equivalence_margin")
        for contrast, weights in zip(self.contrasts, self.weights, strict=True):
            if len(weights) < 2 or abs(sum(weights.values())) > 1e-9:
                raise ValueError(f"the contrast {contrast} needs two names or more, with weights that add up to 0")
            if self.test == "rank" and sorted(weights.values()) != [-1, 1]:
                raise ValueError(f'the rank test compares two conditions, so write {contrast} as a pair, ["a", "b"]')
        return self

    @classmethod
    def of(cls, plan: "AnalysisPlan") -> Self:
        """Return the plan as this kind's, for code that only ever gets a plan of its own kind of task."""
        if not isinstance(plan, cls):
            raise TypeError(f"{type(plan).__name__} is no {cls.__name__}.")
        return plan

    @property
    def has_default_outcome(self) -> bool:
        return self.primary_outcome == type(self)().primary_outcome

    @property
    def weights(self) -> list[dict[str, float]]:
        """Return each contrast's weights by name, without zeros."""
        each = (own if isinstance(own, dict) else {own[0]: 1.0, own[1]: -1.0} for own in self.contrasts)
        return [{name: weight for name, weight in weights.items() if weight} for weights in each]


class GuessingPlan(AnalysisPlan):
    """The part of the plan that is shared by the kinds of task that exclude people for guessing."""

    guessing_bayes_factor: float = Field(10, gt=1)
    """Exclude whoever's answers are more than this many times as likely under guessing as under honest work."""
    honest_error_prior: tuple[PositiveFloat, PositiveFloat] = (1.5, 8.5)
    """The two parameters of the Beta distribution of honest workers' error rates."""
    fit_error_prior: bool = True
    """Also fit that distribution to the people who did the task, so that a hard task excludes few honest people."""
