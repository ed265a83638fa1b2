"""The items of a study, joined to their words and to what the training documents make of each word."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.reading.evidence import Lexicon, evidence_by_position, learn_evidence
from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import MAX_ITEMS, MAX_WORDS, ReadingItem, ReadingStudy
from crowdtrial.files.junk_rows import captioned_figures
from crowdtrial.files.tables import read_table_file
from crowdtrial.study.corpus.entries import label_key
from crowdtrial.study.corpus.load import corpus_path
from crowdtrial.study.corpus.words import WordRules, word_rules
from crowdtrial.study.reading.corpus import Article, Split, labelled, load_articles


@dataclass(frozen=True)
class Stimulus:
    """An item with its words. Only `question` and `words` may reach a browser. `evidence` has a value for each word."""

    item: ReadingItem
    topic: str
    """This is the topic as the question words it."""
    question: str
    words: tuple[str, ...]
    evidence: tuple[float, ...]
    log_prior_odds: float
    gold: bool


@dataclass(frozen=True)
class ReadingMaterials:
    """What a task shows and learns from. `positions` is the evidence by position in the training documents."""

    stimuli: tuple[Stimulus, ...]
    training: tuple[str, ...]
    lexicon: Lexicon
    positions: pd.DataFrame
    left_out: dict[str, int]

    @property
    def training_documents(self) -> int:
        return len(self.training)


def load_materials(study: ReadingStudy, folder: Path) -> ReadingMaterials:
    """Load the items, and learn each word's evidence from the training documents that participants do not read."""
    task = study.task
    items: Sequence[ReadingItem] = task.items
    if task.items_file:
        items = read_items(folder / task.items_file, as_written=study.corpus.rows_as_written)
    path = corpus_path(study.corpus, folder)
    rules = word_rules(study.corpus.word_language)
    left_out = Counter[str]()
    articles = {article.id: article for article in load_articles(path, study.corpus, left_out)}
    for item in items:
        _check_document(item, articles.get(item.id), path, rules)
    shown = {item.id for item in items}
    training = labelled((a for a in articles.values() if a.id not in shown), Split.TRAIN, task.evidence.titles)
    topics = {label_key(item.topic) for item in items}
    lexicon = learn_evidence(training, task.evidence, topics, rules.split if rules.language else None)
    wording = {label_key(topic): words for topic, words in study.corpus.classes.items()}
    stimuli = []
    for item in items:
        topic = label_key(item.topic)
        article = articles[item.id]
        name = wording.get(topic) or item.topic
        words = tuple(rules.shown(article.body))
        evidence = tuple(round(sum(lexicon.stream(word, topic)), 6) for word in words)
        question = task.question.replace("{topic}", name)
        gold = topic in article.topics
        stimuli.append(Stimulus(item, name, question, words, evidence, lexicon.prior(topic), gold))
    positions = evidence_by_position(lexicon.strengths(text for text, _ in training))
    return ReadingMaterials(tuple(stimuli), tuple(text for text, _ in training), lexicon, positions, dict(left_out))


def read_items(path: Path, *, as_written: bool = False) -> Sequence[ReadingItem]:
    """Read the table of items that `task.items_file` names.

    If rows are taken `as_written`, one such as `Count,40` is a total whatever the other rows hold.
    """
    frame = read_table_file(path, ("id", "topic"))
    if as_written:
        totals = list(captioned_figures(frame.to_numpy(dtype=object)))
        frame = frame.drop(frame.index[totals])
    if not 0 < len(frame) <= MAX_ITEMS:
        raise UserError(f"{path} lists {len(frame):,} items. List from 1 to {MAX_ITEMS}.")
    items: dict[tuple[str, str], ReadingItem] = {}
    for number, row in frame.iterrows():
        if not (row["id"].strip() and row["topic"].strip()):
            raise UserError(f"{path}, row {number}: an item needs both an id and a topic. Fill them in.")
        item = ReadingItem(id=row["id"], topic=row["topic"], type=" ".join(row.get("type", "").split()) or "all")
        if items.setdefault((item.id, label_key(item.topic)), item) is not item:
            raise UserError(f"{path}, row {number}: the item {item.name} is listed twice. Keep one.")
    return list(items.values())


def _check_document(item: ReadingItem, article: Article | None, path: Path, rules: WordRules) -> None:
    remedy = "Correct task.items, or the table that task.items_file names."
    words = len(rules.shown(article.body)) if article else 0
    if not words:
        raise UserError(f"{path} has no text with the ID {item.id!r}. {remedy}")
    if words > MAX_WORDS:
        raise UserError(f"The document {item.id!r} has {words:,} words, over the limit of {MAX_WORDS:,}. {remedy}")
