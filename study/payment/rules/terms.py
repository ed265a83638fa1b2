"""Pay terms are what a participant is promised. Their consent page and their dues are both made from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from crowdtrial.config.design import BlockSequence
from crowdtrial.config.phrases import Phrase, phrase
from crowdtrial.config.study import Study
from crowdtrial.config.wording import Wording
from crowdtrial.hits.money import show
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.store.money import BatchRow


@dataclass(frozen=True)
class BlockTerms:
    """These are the terms of one block of a sequence."""

    minutes: float
    """The block is expected to take this long, which sets its share of the reward."""
    score_bonus_cents: float
    """This is the block's part of the whole bonus, for a score of 1."""
    has_best_bonus: bool


@dataclass(frozen=True)
class PayTerms:
    """Pay terms are what one participant is promised on the consent page."""

    currency: str
    reward_cents: int
    score_bonus_cents: int
    """This is the most that they can get. Before someone has a sequence, both bonuses are the largest of any."""
    best_bonus_cents: int
    excluded_can_win: bool
    compensation_cents: int
    """This is the least that they get if they withdraw."""
    is_open_link: bool
    """Anyone could come again under a made-up ID, so the cap keeps no room for those who do none of the task."""
    needs_work: bool
    """They came with no ID, so they get nothing unless they do some of the task."""
    turned_away_cents: int
    hourly_floor_cents: int
    """This is the least pay for an hour of median time: the higher of the marketplace's and the researcher's."""
    expected_minutes: float
    """This is the time that they were told, which is that of the longest sequence."""
    best_bonus_offer: str
    wording: Wording
    blocks: tuple[BlockTerms, ...]
    """These are the blocks of their sequence or, before they have one, of the sequence with the most."""
    has_pass_mark: bool
    screens_out_for: tuple[str, ...]
    """See `Study.screen_out_rules`."""
    bonuses_vary: bool
    """Conditions have their own, so they are stated before each block instead of at consent."""

    @property
    def sentences(self) -> list[str]:
        """Return the terms in the participant's language, for the consent page and the marketplace."""
        reward = self.show(self.reward_cents)
        least = self.show(self.compensation_cents)
        if self.reward_cents:
            said = [phrase("You will be paid {amount} for finishing, whatever your results.", amount=reward)]
        else:
            said = [phrase("There is no fixed payment for taking part.")]
        if self.bonuses_vary:
            said.append(phrase("Any bonus is explained before the task that it is for."))
        else:
            said += self._bonuses(self.score_bonus_cents, self.best_bonus_cents)
        if self.reward_cents and len(self.blocks) > 1:
            said.append(
                phrase("There are several parts. If you leave early, you are paid for those that you finished.")
            )
        if self.reward_cents:
            said.append(phrase("If you stop in the middle of a task, you are paid for the share of it that you did."))
        if (self.score_bonus_cents or self.best_bonus_cents) and len(self.blocks) > 1:
            said.append(phrase("Bonuses are only for those who finish every part."))
        if self.has_pass_mark:
            said.append(phrase("If your score in the practice is too low, the study ends there."))
        if "comprehension" in self.screens_out_for:
            said.append(phrase("If you keep failing the questions about the instructions, the study ends there."))
        if "attention" in self.screens_out_for:
            said.append(phrase("Some questions check that you are paying attention. Failing them can end the study."))
        if self.reward_cents and (self.has_pass_mark or self.screens_out_for):
            said.append(phrase("You are then paid as if you had withdrawn."))
        if self.reward_cents and self.compensation_cents:
            said.append(
                phrase(
                    "If you withdraw, you are paid for the share of the time that you spent, and at least {amount}.",
                    amount=least,
                )
            )
        elif self.reward_cents:
            said.append(phrase("If you withdraw, you are paid for the share of the time that you spent."))
        if self.reward_cents and self.needs_work:
            said.append(phrase("You are paid only if you do some of the task."))
        elif self.reward_cents and self.is_open_link:
            said.append(phrase("If you do none of the task, any pay depends on what is left of the study's budget."))
        return [self.wording.say(sentence) for sentence in said]

    def sentences_before(self, block: int) -> list[str]:
        """Return the sentences about a block's own bonuses, where the consent page left them out."""
        own = self.blocks[block - 1]
        said = self._bonuses(round(own.score_bonus_cents), self.best_bonus_cents if own.has_best_bonus else 0)
        return [self.wording.say(sentence) for sentence in said] if self.bonuses_vary else []

    def score_bonus(self, scores: Sequence[float]) -> int:
        """Return the bonus in cents, given the score of each block."""
        earned = (b.score_bonus_cents * min(1, max(0, score)) for b, score in zip(self.blocks, scores, strict=False))
        return round(sum(earned))

    def share_of_study(self, minutes: float) -> float:
        """Return so many minutes as a share of the expected time of their sequence."""
        return minutes / sum(block.minutes for block in self.blocks)

    def share_of_reward(self, minutes: float) -> int:
        """Return the part of the reward that so many minutes earn, rounded up to a cent."""
        return math.ceil(round(self.reward_cents * self.share_of_study(minutes), 6))

    def show(self, cents: int) -> str:
        return show(cents, self.currency)

    def _bonuses(self, score_cents: int, best_cents: int) -> list[Phrase]:
        said = []
        if score_cents:
            most = self.show(score_cents)
            said.append(phrase("You also get a bonus of up to {amount}, in proportion to accuracy.", amount=most))
        if best_cents:
            said.append(phrase(self.best_bonus_offer, amount=self.show(best_cents)))
            said.append(phrase("A tie goes to whoever finished first."))
        if best_cents and not self.excluded_can_win:
            said.append(phrase("Work that our checks leave out of the study cannot win it."))
        return said


def score_bonus_cents(study: Study, sequence: BlockSequence) -> int:
    """Return the largest score bonus of a sequence, which is the mean of its scored blocks' bonuses."""
    return math.ceil(fmean(study.payment_of(block).score_bonus_cents for block in sequence.scored))


def best_bonus_cents(study: Study, sequence: BlockSequence) -> int:
    """Return a sequence's best-score bonus, which is the largest of its scored blocks' bonuses."""
    return max(study.payment_of(block).best_bonus_cents for block in sequence.scored)


def largest_score_bonus_cents(study: Study) -> int:
    """Return the largest score bonus of any sequence."""
    return max(score_bonus_cents(study, sequence) for sequence in study.sequences)


def pay_terms_of(
    study: Study,
    batch: BatchRow | None = None,
    *,
    pilot: bool = False,
    sequence: str | None = None,
    has_id: bool = True,
) -> PayTerms:
    """Return the terms that a design's settings promise, with the reward of the batch that someone came through.

    Pilot participants compete for no best-score bonus.
    """
    pay = study.payment
    policy = policy_for(study.recruitment)
    sequences = study.sequences
    possible = [each for each in sequences if each.name == sequence] or sequences
    on_offer = (study.payment_of(block) for each in sequences for block in each.scored)
    reward, currency = (batch.reward_cents, batch.currency) if batch else (pay.reward_cents, policy.currency)
    compensation = min(pay.compensation_cents, reward)
    return PayTerms(
        currency=currency,
        reward_cents=reward,
        score_bonus_cents=max(score_bonus_cents(study, each) for each in possible),
        best_bonus_cents=0 if pilot else max(best_bonus_cents(study, each) for each in possible),
        excluded_can_win=pay.excluded_can_win,
        compensation_cents=compensation,
        is_open_link=policy.is_open_link,
        needs_work=not has_id,
        turned_away_cents=compensation if policy.identifies_people else 0,
        hourly_floor_cents=max(policy.hourly_floor_cents, pay.min_hourly_cents),
        expected_minutes=study.expected_minutes,
        best_bonus_offer=study.task.best_bonus_offer,
        wording=study.pages.wording,
        blocks=tuple(_block_terms(study, max(possible, key=lambda each: len(each.blocks)))),
        has_pass_mark=any(block.pass_mark for each in sequences for block in each.blocks),
        screens_out_for=tuple(study.screen_out_rules),
        bonuses_vary=len({(each.score_bonus_cents, 0 if pilot else each.best_bonus_cents) for each in on_offer}) > 1,
    )


def _block_terms(study: Study, sequence: BlockSequence) -> Iterator[BlockTerms]:
    for block, minutes in zip(sequence.blocks, study.minutes_by_block(sequence), strict=True):
        pay = study.payment_of(block)
        if block.practice:
            yield BlockTerms(minutes, 0, has_best_bonus=False)
        else:
            yield BlockTerms(minutes, pay.score_bonus_cents / len(sequence.scored), pay.best_bonus_cents > 0)
