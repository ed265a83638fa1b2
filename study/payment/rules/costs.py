"""These rules estimate what a study file will cost."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from crowdtrial.config.study import Study
from crowdtrial.hits.money import show
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.payment.rules.terms import best_bonus_cents, largest_score_bonus_cents

_SPREAD_OF_LOG_TIMES = 0.5
"""People's times for one task are taken to be log-normal, with this standard deviation of their logarithm."""


@dataclass(frozen=True)
class CostEstimate:
    """This is what the study costs if nobody has to be replaced. The bonuses and the reserve include their fees."""

    participants: int
    rewards: int
    fees: int
    score_bonuses: int
    best_bonuses: int
    reserve: int
    further_people: int = 0
    """This many are expected to be recruited beyond the quotas, for items that a time limit leaves short of raters."""
    further_pay: int = 0
    """This is their rewards and score bonuses, with fees."""

    @property
    def total(self) -> int:
        return self.rewards + self.fees + self.score_bonuses + self.best_bonuses + self.reserve + self.further_pay


def estimate_cost(study: Study, pilot: int | None = None) -> CostEstimate:
    """Return the cost of filling the quotas, or of a pilot of so many people.

    A place is offered before its sequence is known, so each is priced with the largest score bonus.
    """
    payment = study.payment
    fees = policy_for(study.recruitment).fees
    people = pilot or sum(study.quotas.values())
    cost_of_places = people * _place_cost_cents(study)
    further_people = 0 if pilot else _further_people(study)
    return CostEstimate(
        participants=people,
        rewards=people * payment.reward_cents,
        fees=cost_of_places - people * payment.reward_cents,
        score_bonuses=people * fees.bonus_cost(largest_score_bonus_cents(study)),
        best_bonuses=0 if pilot else sum(fees.bonus_cost(best_bonus_cents(study, each)) for each in study.sequences),
        reserve=reserve_cents(study, pilot),
        further_people=further_people,
        further_pay=further_people * cost_per_participant_cents(study),
    )


def reserve_cents(study: Study, pilot: int | None) -> int:
    """Return what is kept in reserve, for the quotas or for a pilot of so many people."""
    people = pilot or sum(study.quotas.values())
    return math.ceil(people * _place_cost_cents(study) * study.payment.reserve_percent / 100)


def _further_people(study: Study) -> int:
    """Return how many people it should take to do what the quotas' people do not reach. A quota at most doubles."""
    people = 0
    for sequence in study.sequences:
        tasks = [study.task_of(block) for block in sequence.scored]
        share = min((_share_done_in_time(task.time_needed) for task in tasks if task.fills_raters), default=1)
        quota = study.quotas[sequence.name]
        people += min(quota, round(quota / share - quota))
    return people


def _share_done_in_time(time_needed: float) -> float:
    """Return the mean share of a task that people do before its time limit, if the median person needs so many limits.

    For a log-normal time T, this is the mean of min(1, 1 / T).
    """
    spread = _SPREAD_OF_LOG_TIMES
    z = math.log(time_needed) / spread
    who_finish = NormalDist().cdf(-z)
    done_by_the_rest = math.exp(spread**2 / 2) / time_needed * NormalDist().cdf(z - spread)
    return who_finish + done_by_the_rest


def cost_per_participant_cents(study: Study) -> int:
    """Return the most that one more finished trial costs: the reward and the score bonus, with fees."""
    return _place_cost_cents(study) + policy_for(study.recruitment).fees.bonus_cost(largest_score_bonus_cents(study))


def format_money(study: Study, cents: int) -> str:
    """Format an amount in the study file's currency. One that is owed or paid goes through `PaymentSnapshot.show`."""
    return show(cents, policy_for(study.recruitment).currency)


def _place_cost_cents(study: Study) -> int:
    policy = policy_for(study.recruitment)
    return policy.fees.reward_cost(study.payment.reward_cents, policy.largest_batch or 1)
