"""Find the real corpora beside the checkout, or write a made-up one that needs none of them."""

from pathlib import Path

import numpy as np
import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"
ARCHIVES = {
    "science": SHARED / "data/corpora/20news-bydate-sci.tar.gz",
    "movies": SHARED / "data/corpora/review_polarity.tar.gz",
    "reading": SHARED / "data/corpora/reuters21578.tar.gz",
}
"""The archives are keyed by the preset that uses each."""
TOPICS = ("farming", "sailing", "music")


def write_corpus(path, documents=180):
    """Write a corpus in which each document mixes words of its topic with common ones, in its own proportion."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(documents):
        topic = TOPICS[number % len(TOPICS)]
        share = rng.uniform(0.2, 0.7)
        stems = np.where(rng.random(rng.integers(40, 90)) < share, topic[:4], "common")
        rows.append((f"d{number:03}", " ".join(f"{stem}{rng.integers(25)}" for stem in stems), topic))
    pd.DataFrame(rows, columns=["id", "text", "label"]).to_csv(path, index=False)
    return path
