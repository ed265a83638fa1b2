"""Adapts the `reading` preset to a corpus other than Reuters-21578."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import MAX_WORDS
from crowdtrial.study.corpus.words import WordRules, word_rules
from crowdtrial.study.reading.corpus import Article, Split, own_articles, reuters_articles

SAMPLE = 40
SECONDS_PER_ITEM = 38


def adapt_preset(study_file: tomlkit.TOMLDocument, corpus: Path) -> None:
    """Put a sample of the corpus's test documents, and its topics, in the place of the paper's."""
    if reuters_articles(corpus):
        return
    settings: Any = study_file
    settings["corpus"].pop("words", None)
    del settings["task"]["evidence"]["words"]
    corpus_settings = CorpusSettings.model_validate(settings["corpus"].unwrap())
    sample = _sample(own_articles(corpus, corpus_settings), corpus, word_rules(corpus_settings.word_language))
    items = tomlkit.array().multiline(True)
    items.extend(sample)
    settings["title"] = "Decide what texts are about"
    settings["description"] = settings["description"].replace("News stories", "Texts")
    settings["task"]["items"] = items
    settings["task"]["typical_minutes"] = math.ceil(len(sample) * SECONDS_PER_ITEM / 60)
    settings["pages"]["content_warning"] = ""
    settings["corpus"]["credit"] = ""
    del settings["corpus"]["url"], settings["corpus"]["sha256"]
    settings["corpus"]["classes"].clear()
    settings["corpus"]["classes"].update({topic: topic for topic in sorted({item["topic"] for item in sample})})


def _sample(articles: Sequence[Article], corpus: Path, rules: WordRules) -> list[dict[str, str]]:
    """Draw the items. Every other document is asked about one of its own topics, and the rest about another."""
    training = [article.topics for article in articles if article.split is Split.TRAIN]
    topics = {topic for topic in frozenset().union(*training) if not all(topic in about for about in training)}
    test = [a for a in articles if a.split is Split.TEST and 0 < len(rules.shown(a.body)) <= MAX_WORDS]
    if not (topics and test):
        raise UserError(f"{corpus} needs training documents with and without some topic, and test documents to read.")
    rng = np.random.default_rng(0)
    items = []
    for number, index in enumerate(rng.permutation(len(test))[:SAMPLE]):
        own = topics & test[index].topics
        other = topics - test[index].topics
        is_off_topic = number % 2 == 1
        candidates = (other or own) if is_off_topic else (own or other)
        topic = str(rng.choice(sorted(candidates)))
        items.append({"id": test[index].id, "topic": topic, "type": "on topic" if topic in own else "off topic"})
    return sorted(items, key=lambda item: item["id"])
