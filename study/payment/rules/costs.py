"""These rules estimate what a study file will cost."""

import math
from dataclasses import dataclass

from crowdtrial.config.study import Study
from crowdtrial.hits.money import show
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.payment.rules.terms import best_bonus_cents, largest_score_bonus_cents


@dataclass(frozen=True)
class CostEstimate:
    """This is what the study costs if nobody has to be replaced. The bonuses and the reserve include their fees."""

    participants: int
    rewards: int
    fees: int
    score_bonuses: int
    best_bonuses: int
    reserve: int

    @property
    def total(self) -> int:
        return self.rewards + self.fees + self.score_bonuses + self.best_bonuses + self.reserve


def estimate_cost(study: Study, pilot: int | None = None) -> CostEstimate:
    """Return the cost of filling the quotas, or of a pilot of so many people.

    A place is offered before its sequence is known, so each is priced with the largest score bonus.
    """
    payment = study.payment
    fees = policy_for(study.recruitment).fees
    people = pilot or sum(study.quotas.values())
    cost_of_places = people * _place_cost_cents(study)
    return CostEstimate(
        participants=people,
        rewards=people * payment.reward_cents,
        fees=cost_of_places - people * payment.reward_cents,
        score_bonuses=people * fees.bonus_cost(largest_score_bonus_cents(study)),
        best_bonuses=0 if pilot else sum(fees.bonus_cost(best_bonus_cents(study, each)) for each in study.sequences),
        reserve=math.ceil(cost_of_places * payment.reserve_percent / 100),
    )


def cost_per_participant_cents(study: Study) -> int:
    """Return the most that one more finished trial costs: the reward and the score bonus, with fees."""
    return _place_cost_cents(study) + policy_for(study.recruitment).fees.bonus_cost(largest_score_bonus_cents(study))


def format_money(study: Study, cents: int) -> str:
    """Format an amount in the study file's currency. One that is owed or paid goes through `PaymentSnapshot.show`."""
    return show(cents, policy_for(study.recruitment).currency)


def _place_cost_cents(study: Study) -> int:
    policy = policy_for(study.recruitment)
    return policy.fees.reward_cost(study.payment.reward_cents, policy.largest_batch or 1)
