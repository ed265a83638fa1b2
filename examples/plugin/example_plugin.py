"""A learner and a query strategy for crowdtrial. pyproject.toml gives them their names."""

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.linear_model import LogisticRegression

from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.protocol import Floats, Lesson, Pool

REPEATS = 10


def logistic(pool: Pool, lesson: Lesson) -> LinearModel:
    """Fit a logistic regression on word counts. A labelled word is a document that repeats that word."""
    n_classes = len(pool.classes)
    n_words = len(pool.vocabulary)
    n_labelled = len(lesson.words)
    words = csr_array((np.full(n_labelled, REPEATS), (np.arange(n_labelled), lesson.words)), (n_labelled, n_words))
    # An empty document of each class lets it train before every class has a label, and on no label at all.
    rows = vstack([pool.counts[lesson.documents], words, csr_array((n_classes, n_words))], format="csr")
    classes = np.concatenate([lesson.document_classes, lesson.word_classes, np.arange(n_classes)])
    used = np.union1d(rows.indices, [0])  # The other words would get no weight, and only slow the fit.
    fitted = LogisticRegression(fit_intercept=False, class_weight="balanced").fit(rows[:, used], classes)
    weights = np.zeros((n_classes, n_words))
    weights[-len(fitted.coef_) :, used] = fitted.coef_  # With two classes, scikit-learn weights only the second.
    return LinearModel(weights, bias=np.log(pool.shares))


def margin(pool: Pool, lesson: Lesson, probabilities: Floats, rng: np.random.Generator) -> Floats:
    """Ask first about the documents whose two likeliest classes are closest. Near ties go at random."""
    ranked = np.sort(probabilities, axis=1)
    return ranked[:, -2] - ranked[:, -1] + rng.uniform(0, 1e-3, len(pool))
