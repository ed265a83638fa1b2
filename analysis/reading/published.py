"""Results printed in Lee and Corlett (2003), "Sequential sampling models of human text classification"."""

from typing import cast

from crowdtrial.analysis.reading.models import Model
from crowdtrial.config.presets import preset_study
from crowdtrial.config.reading import ReadingStudy

CITATION = "Lee and Corlett (2003), Cognitive Science 27, 159–193"

TABLE_3 = {
    (Model.ACCUMULATOR, 25, 0): (1.4, 1, 30),
    (Model.ACCUMULATOR, 50, 5): (3.4, 1, 102),
    (Model.ACCUMULATOR, 50, 10): (6.0, 1, 114),
    (Model.ACCUMULATOR, 25, 5): (3.3, 1, 80),
    (Model.RANDOM_WALK, 25, 0): (2.0, 1, 292),
    (Model.ACCUMULATOR, 25, 10): (5.8, 1, 83),
    (Model.RANDOM_WALK, 25, 5): (4.5, 1, 666),
    (Model.RANDOM_WALK, 10, 5): (3.8, 1, 297),
    (Model.ACCUMULATOR, 25, 25): (12.8, 3, 147),
    (Model.RANDOM_WALK, 10, 25): (11.9, 2, 97),
    (Model.ACCUMULATOR, 10, 10): (5.5, 1, 64),
    (Model.RANDOM_WALK, 5, 25): (14.0, 1, 441),
    (Model.ACCUMULATOR, 25, 50): (24.0, 3, 186),
    (Model.ACCUMULATOR, 10, 25): (11.9, 2, 97),
    (Model.ACCUMULATOR, 10, 50): (21.6, 2, 140),
    (Model.ACCUMULATOR, 5, 200): (34.7, 1, 207),
}
"""The model and its yes and no thresholds, with the mean, least and most words read."""

RETRIEVAL_SIZE = (3299, 90)
RETRIEVAL = {
    "Test documents": RETRIEVAL_SIZE[0],
    "Topics": RETRIEVAL_SIZE[1],
    "Mean words in a test document": 121,
    "Naive Bayes precision": 0.55,
    "Naive Bayes recall": 0.86,
    "Accumulator 25–0 precision": 1.0,
    "Accumulator 5–200 recall": 1.0,
    "Accumulator 25–10: found in the first 1%": 0.65,
    "Accumulator 25–10: found in the first 10%": 0.95,
    "Random walk 25–5: found in the first 1%": 0.65,
    "The same walk, started at zero": 0.65,
}
"""Section 6. The two values of 1 are the paper's "perfect", and the last four its "about"."""

CONFIDENCE = {
    ("Accumulator", "hit"): "often high",
    ("Accumulator", "miss"): "generally lower",
    ("Accumulator", "false alarm"): "generally lower",
    ("Accumulator", "correct rejection"): "often high",
    ("Random walk", "miss"): "more often high than for a hit",
}
"""Section 6.3, on figures 14 and 15."""

YANG_LIU_NAIVE_BAYES = (0.82, 0.77)
"""Precision and recall on stemmed text without stop words, as section 6.1 quotes them from Yang and Liu (1999)."""

BY_CONDITION = {
    "participants": ("Participants", 41, 41),
    "words_read": ("Mean words read", 18.0, 32.9),
    "confidence": ("Mean confidence", 3.1, 3.1),
    "agreed": ("Documents with 90% agreement", 16, 18),
    "agreed_yes": ("Of these, agreed yes", 11, 10),
    "yes_threshold": ("Accumulator: yes threshold", 25, 46),
    "no_threshold": ("Accumulator: no threshold", 50, 212),
    "accumulator_all": ("Accumulator matches every agreed decision", True, True),
    "random_walk_all": ("Random walk matches every agreed decision", False, False),
    "words_r": ("r with words read", 0.51, 0.65),
    "balance_r": ("r of confidence with balance of evidence", 0.65, 0.34),
    "speed_r": ("r of confidence with the words-read measure", 0.32, 0.17),
    "max_balance_r": ("Highest r with balance of evidence", 0.67, 0.43),
    "max_speed_r": ("Highest r with the words-read measure", 0.41, 0.17),
    "individual_words_r": ("Mean individual r with words read", 0.41, 0.31),
    "individual_balance_r": ("Mean individual r with balance of evidence", 0.59, 0.65),
    "individual_speed_r": ("Mean individual r with the words-read measure", 0.09, -0.03),
}
"""Sections 4 and 5: a description, and the values under speed and under accuracy instructions."""

CONDITIONS = ("speed", "accuracy")
SLOPE, SLOPE_R2 = 1.85, 0.98
SHARE_READ_TO_END = 3 / 4100

DIFFERENCE_BF = {
    "yes": {"1": 12.8, "2": 1 / 4.1, "3": 1 / 6.5, "4": 1 / 6.0, "5": 1 / 5.0},
    "confidence": {"1": 1 / 2.8, "2": 1 / 26.5, "3": 1 / 21.0, "4": 1 / 16.4, "5": 1 / 16.4},
}
"""Section 4.4: Bayes factors for a difference between the conditions, by document type."""

TYPE_CONFIDENCE_BF = {
    ("1", "3"): 12.9,
    ("2", "3"): 152.3,
    ("2", "4"): 3.3,
    ("2", "5"): 1 / 12.9,
    ("3", "5"): 28.6,
    ("4", "5"): 17.0,
}
"""Section 4.4.2: Bayes factors for a difference in confidence between two types."""


def item_names() -> set[str]:
    """Return the items of the paper's Table 1, which the preset holds."""
    return {item.name for item in cast(ReadingStudy, preset_study("reading")).task.items}
