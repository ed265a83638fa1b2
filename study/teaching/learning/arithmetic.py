"""Array steps that learners and queries share.

Tables with a column per class are kept in column order, in which NumPy works across classes many times faster.
"""

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.study.teaching.learning.protocol import Floats, Integers

TIE = 1e-8
"""Probabilities or priorities that differ by less than this count as equal."""


def softmax(scores: Floats) -> Floats:
    """Turn each row of scores into probabilities."""
    odds = np.array(scores, dtype=np.float64, order="F")
    odds -= odds.max(axis=1, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def most_probable(probabilities: Floats) -> Integers:
    """Return the most probable class of each row. Ties go to the first class."""
    enough = probabilities.max(axis=1) - TIE
    chosen = np.zeros(len(probabilities), dtype=np.int64)
    passed_over = np.ones(len(probabilities), dtype=bool)
    for column in probabilities.T[:-1]:
        passed_over &= column < enough
        chosen += passed_over
    return chosen


def macro_f1(gold: Integers, chosen: Integers, n_classes: int) -> float:
    """Return the mean F1 over the classes that are the true or the chosen class of some document."""
    right = np.bincount(gold[gold == chosen], minlength=n_classes)
    either = np.bincount(gold, minlength=n_classes) + np.bincount(chosen, minlength=n_classes)
    return float(np.mean(2 * right[either > 0] / either[either > 0]))


def cells_of(matrix: csr_array, rows: Integers, classes: Integers) -> tuple[Integers, Integers, Floats]:
    """Return the class, the column and the value of each stored cell in `rows`, without reading any other row."""
    starts = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - starts
    cells = np.repeat(starts + lengths - np.cumsum(lengths), lengths)
    cells += np.arange(len(cells))
    return np.repeat(classes, lengths), matrix.indices.take(cells).astype(np.int64), matrix.data.take(cells)


def class_sums(matrix: csr_array, rows: Integers, classes: Integers, n_classes: int) -> Floats:
    """Return a row for each class, which is the sum of those of the matrix's `rows` that are in the class."""
    labels, columns, values = cells_of(matrix, rows, classes)
    sums = np.zeros((n_classes, matrix.shape[1]))
    np.add.at(sums.reshape(-1), labels * matrix.shape[1] + columns, values)
    return sums
