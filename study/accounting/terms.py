"""What a participant is promised. Their consent page and their dues are both made from it."""

from dataclasses import dataclass

from crowdtrial.config.phrases import phrase
from crowdtrial.config.study import Study
from crowdtrial.config.wording import Wording
from crowdtrial.hits.money import show
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.store.money import BatchRow


@dataclass(frozen=True)
class Terms:
    currency: str
    reward_cents: int
    score_bonus_cents: int
    best_bonus_cents: int
    compensation_cents: int
    """The least for withdrawing."""
    turned_away_cents: int
    hourly_floor_cents: int
    """The least pay for an hour of median time: the marketplace's or the researcher's, whichever is higher."""
    expected_minutes: float
    best_bonus_offer: str
    wording: Wording

    @property
    def sentences(self) -> list[str]:
        """For the consent page and the marketplace, in the participant's language."""
        reward, least = self.show(self.reward_cents), self.show(self.compensation_cents)
        if self.reward_cents:
            said = [phrase("You will be paid {amount} for finishing, whatever your results.", amount=reward)]
        else:
            said = [phrase("There is no fixed payment for taking part.")]
        if self.score_bonus_cents:
            most = self.show(self.score_bonus_cents)
            said.append(phrase("You also get a bonus of up to {amount}, in proportion to accuracy.", amount=most))
        if self.best_bonus_cents:
            said.append(phrase(self.best_bonus_offer, amount=self.show(self.best_bonus_cents)))
            said.append(phrase("A tie goes to whoever finished first."))
        if self.reward_cents and self.compensation_cents:
            said.append(
                phrase(
                    "If you withdraw, you are paid for the share of the time that you spent, and at least {amount}.",
                    amount=least,
                )
            )
        elif self.reward_cents:
            said.append(phrase("If you withdraw, you are paid for the share of the time that you spent."))
        return [self.wording.say(sentence) for sentence in said]

    def show(self, cents: int) -> str:
        return show(cents, self.currency)


def terms_of(study: Study, batch: BatchRow | None = None, *, pilot: bool = False) -> Terms:
    """From a design's study, with the reward of the batch that they came through. Pilots compete for no best score."""
    pay, policy = study.payment, policy_for(study.recruitment)
    reward, currency = (batch.reward_cents, batch.currency) if batch else (pay.reward_cents, policy.currency)
    compensation = min(pay.compensation_cents, reward)
    return Terms(
        currency=currency,
        reward_cents=reward,
        score_bonus_cents=pay.score_bonus_cents,
        best_bonus_cents=0 if pilot else pay.best_bonus_cents,
        compensation_cents=compensation,
        turned_away_cents=compensation if policy.identifies_people else 0,
        hourly_floor_cents=max(policy.hourly_floor_cents, pay.min_hourly_cents),
        expected_minutes=study.task.expected_minutes,
        best_bonus_offer=study.task.best_bonus_offer,
        wording=study.pages.wording,
    )
