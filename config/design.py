"""The `[design]` table of the study file: the blocks that a participant does, and their order."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from crowdtrial.config.section import Section

MAX_BLOCKS = 50
MAX_SEQUENCES = 1000


class TaskOverrides(Section):
    minutes: float | None = Field(None, gt=0, le=240)
    """A time limit in place of `task.minutes`."""
    task: dict[str, JsonValue] = Field(default_factory=dict)
    """Other keys of `[task]`, with the values that they have here. They can also be written without `task.`."""

    @property
    def overrides(self) -> dict[str, Any]:
        return self.task | ({} if self.minutes is None else {"minutes": self.minutes})


class Block(TaskOverrides):
    """One trial of a sequence."""

    condition: str = ""
    """The condition's name. It can be left out if there is only one."""
    corpus: str | None = None
    """The name of one of `[corpora]`. It can be left out if there is only one."""
    practice: bool = False
    """A practice block is paid for, but counts for no bonus and is not analysed."""
    pass_mark: float | None = Field(None, gt=0, le=1)
    """The least score in a practice block. Whoever is under it is screened out, paid for their time, and replaced."""
    instructions: str = ""
    """Markdown shown before this block, after the condition's."""

    @model_validator(mode="after")
    def _only_practice_is_passed(self) -> Self:
        if self.pass_mark is not None and not self.practice:
            raise ValueError("pass_mark needs practice = true, since leaving out low scores would bias the results")
        return self


class PracticeBlock(Block):
    """A practice block that comes first in every sequence."""

    condition: str = ""
    """The condition's name. By default, that of the block which follows."""
    corpus: str | None = None
    """The name of one of `[corpora]`, which is then kept for practice. By default, that of the block which follows."""
    practice: Literal[True] = True
    """Always true."""


class BlockSequence(Section):
    """The blocks that one group of participants does, in order."""

    name: str = Field(min_length=1)
    """The sequence's name in tables and figures. Participants never see it."""
    blocks: tuple[Block, ...] = Field(min_length=1, max_length=MAX_BLOCKS)
    participants: int | None = Field(None, ge=1, le=100_000)
    """This sequence's quota, when it differs from `recruitment.per_condition`."""

    @property
    def scored(self) -> list[Block]:
        return [block for block in self.blocks if not block.practice]

    @model_validator(mode="after")
    def _ends_with_a_scored_block(self) -> Self:
        if self.blocks[-1].practice:
            raise ValueError("its last block is practice; put practice before a block that is scored")
        return self


class DesignSettings(Section):
    """Without this table, each person does one trial. See [designs](designs.md)."""

    within: tuple[Literal["conditions", "corpora"], ...] = ()
    """What everyone meets each of, in balanced orders: `conditions`, `corpora` or both."""
    pause_seconds: float = Field(0, ge=0, le=600)
    """The least rest between two blocks. No clock runs until a participant starts the next, whatever this is."""
    practice: PracticeBlock | None = None
    sequences: tuple[BlockSequence, ...] = Field((), max_length=MAX_SEQUENCES)

    @model_validator(mode="after")
    def _one_way_or_the_other(self) -> Self:
        if self.within and self.sequences:
            raise ValueError("within makes the sequences, so give either it or [[design.sequences]]")
        return self


def sequences_of(design: DesignSettings, quotas: Mapping[str, int | None], corpora: list[str]) -> list[BlockSequence]:
    """Return the sequences, each block with its condition and any named corpus. `quotas` are the conditions' own."""
    practice = design.practice
    scored = [name for name in corpora if not practice or name != practice.corpus] or corpora
    sequences = []
    for sequence in design.sequences:
        blocks = tuple(_with_only_choices(block, list(quotas), scored) for block in sequence.blocks)
        sequences.append(sequence.model_copy(update={"blocks": blocks}))
    if not sequences:
        sequences = list(_crossed(design, quotas, scored))
    if not practice:
        return sequences
    return [each.model_copy(update={"blocks": (_before(each.blocks[0], practice), *each.blocks)}) for each in sequences]


def balanced_orders(count: int) -> list[list[int]]:
    """Return a Williams (1949) square, in which each is equally often in each place and right after each other.

    An odd count needs twice as many rows.
    """
    first = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(count)]
    rows = [[(each + shift) % count for each in first] for shift in range(count)]
    return rows + [row[::-1] for row in rows] if count % 2 and count > 1 else rows


def _crossed(design: DesignSettings, quotas: Mapping[str, int | None], corpora: list[str]) -> Iterator[BlockSequence]:
    """Yield sequences in which every order of conditions meets every corpus in every place, so none is confounded."""
    conditions = list(quotas)
    orders = _orders(len(conditions), "conditions" in design.within)
    corpus_orders = _orders(len(corpora) or 1, "corpora" in design.within)
    # The two halves of an odd square are Latin squares themselves, so the conditions' orders can take turns with them.
    halves = len(corpus_orders) // (len(corpora) or 1) if "conditions" in design.within else 1
    size = len(corpus_orders) // halves
    length = max(len(orders[0]), len(corpus_orders[0]))
    if length > MAX_BLOCKS or len(orders) * size > MAX_SEQUENCES:
        raise ValueError(f"a design has at most {MAX_SEQUENCES} sequences of {MAX_BLOCKS} blocks; this one needs more")
    for number, order in enumerate(orders):
        for corpus_order in corpus_orders[number % halves * size :][:size]:
            blocks = tuple(
                _plain_block(
                    condition=conditions[order[place % len(order)]],
                    corpus=corpora[corpus_order[place % len(corpus_order)]] if corpora else None,
                )
                for place in range(length)
            )
            name = "+".join(f"{b.condition}/{b.corpus}" if len(corpora) > 1 else b.condition for b in blocks)
            yield BlockSequence(name=name, blocks=blocks, participants=quotas[blocks[0].condition])


def _plain_block(condition: str, corpus: str | None) -> Block:
    """Return a block that no file describes. It takes no default, so it stays the same in every version."""
    return Block(
        condition=condition, corpus=corpus, minutes=None, task={}, practice=False, pass_mark=None, instructions=""
    )


def _orders(count: int, within: bool) -> list[list[int]]:
    return balanced_orders(min(count, MAX_BLOCKS + 1)) if within else [[each] for each in range(count)]


def _with_only_choices(block: Block, conditions: list[str], corpora: list[str]) -> Block:
    """Name the block's condition and corpus, where it leaves one out and the study has only one."""
    condition = block.condition or (conditions[0] if len(conditions) == 1 else "")
    corpus = block.corpus or (corpora[0] if len(corpora) == 1 else None)
    return block.model_copy(update={"condition": condition, "corpus": corpus})


def _before(following: Block, practice: Block) -> Block:
    """Return the practice block, with the condition and corpus of the following one where it names none."""
    names = {"condition": practice.condition or following.condition, "corpus": practice.corpus or following.corpus}
    return Block.model_validate(practice.model_dump() | names)
