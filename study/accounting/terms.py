"""What participants are promised, and what that is expected to cost. Everything here follows from the study file."""

from dataclasses import dataclass

from crowdtrial.config.study import Study
from crowdtrial.hits.money import fees_for, hourly_floor_cents, show


def money(study: Study, cents: int) -> str:
    return show(cents, study.recruitment.currency)


def payment_terms(study: Study, *, pilot: bool = False) -> list[str]:
    """The sentences on pay for the consent page and the marketplace. Pilots do not compete for the best score."""
    pay = study.payment
    if pay.reward_cents:
        terms = [f"You will be paid {money(study, pay.reward_cents)} for finishing, whatever your results."]
    else:
        terms = ["There is no fixed payment for taking part."]
    if pay.score_bonus_cents:
        terms.append(f"You also get a bonus of up to {money(study, pay.score_bonus_cents)}, in proportion to accuracy.")
    if pay.best_bonus_cents and not pilot:
        terms.append(
            f"The participant who {study.task.winner} in your group gets a bonus of "
            f"{money(study, pay.best_bonus_cents)} when the study ends. A tie goes to whoever finished first."
        )
    if pay.reward_cents:
        least = f", and at least {money(study, least_compensation_cents(study))}" if pay.compensation_cents else ""
        terms.append(f"If you withdraw, you are paid for the share of the time that you spent{least}.")
    return terms


def least_compensation_cents(study: Study) -> int:
    return min(study.payment.compensation_cents, study.payment.reward_cents)


def floor_cents(study: Study) -> int:
    """The least pay per hour of median time: the marketplace's or the researcher's, whichever is higher."""
    return max(hourly_floor_cents(study.recruitment) or 0, study.payment.min_hourly_cents)


def place_cost_cents(study: Study) -> int:
    """One reward with its fees."""
    reward = study.payment.reward_cents
    return fees_for(study.recruitment).reward_cost(reward, study.recruitment.mturk.batch_size)


def cost_per_participant_cents(study: Study) -> int:
    """The most that one more finished trial costs: the reward and the score bonus, with fees."""
    return place_cost_cents(study) + fees_for(study.recruitment).bonus_cost(study.payment.score_bonus_cents)


@dataclass(frozen=True)
class Estimate:
    """What the study costs if nobody has to be replaced. The bonuses and the reserve include their fees."""

    participants: int
    rewards: int
    fees: int
    score_bonuses: int
    best_bonuses: int
    reserve: int

    @property
    def total(self) -> int:
        return self.rewards + self.fees + self.score_bonuses + self.best_bonuses + self.reserve


def estimate(study: Study, pilot: int | None = None) -> Estimate:
    """For the quotas, or for a pilot of so many people."""
    pay, fees = study.payment, fees_for(study.recruitment)
    people = pilot or sum(study.quotas.values())
    places = people * place_cost_cents(study)
    return Estimate(
        participants=people,
        rewards=people * pay.reward_cents,
        fees=places - people * pay.reward_cents,
        score_bonuses=people * fees.bonus_cost(pay.score_bonus_cents),
        best_bonuses=0 if pilot else len(study.conditions) * fees.bonus_cost(pay.best_bonus_cents),
        reserve=-(-places * pay.reserve_percent // 100),
    )
