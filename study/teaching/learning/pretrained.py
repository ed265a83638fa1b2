"""A classifier that is trained once, on gold labels, to make suggestions about other texts."""

from collections.abc import Mapping, Sequence

import numpy as np

from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.teaching.learning.explaining import Prediction, predict
from crowdtrial.study.teaching.learning.features import Tokeniser, vectorise
from crowdtrial.study.teaching.learning.plugins import failures_named, find_learner
from crowdtrial.study.teaching.learning.protocol import Documents, Lesson, Pool


def suggestions(
    learner: str,
    options: Mapping[str, object],
    training: Sequence[Document],
    texts: Sequence[str],
    classes: Sequence[str],
    terms: Tokeniser,
    words: int = 0,
) -> list[Prediction]:
    """A prediction for each text, with up to `words` words a class. The learner never sees `texts` in training."""
    train, known = find_learner(learner, options), tuple(document.text for document in training)
    features = vectorise(known, texts, terms)
    labels = [classes.index(document.label) for document in training]
    sizes = np.maximum(np.bincount(labels, minlength=len(classes)), 1)
    pool = Pool(known, features.pool, features.vocabulary, tuple(classes), sizes / sizes.sum())
    with failures_named(learner):
        model = train(pool, Lesson.of(enumerate(labels), ()))
        return predict(learner, model, pool, Documents(tuple(texts), features.test), words)
