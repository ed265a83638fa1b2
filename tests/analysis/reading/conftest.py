import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frames():
    """Tables of 20 clear items of 30 words, every other one about its topic, which `ann` answers rightly."""
    names, gold = [f"d{number}:corn" for number in range(20)], np.arange(20) % 2 == 0
    return {
        "participants": pd.DataFrame([{"participant": "ann", "task": "t", "condition": "speed", "status": "complete"}]),
        "items": pd.DataFrame({"item": names, "type": "a", "gold": gold, "log_prior_odds": -1.0}),
        "words": pd.DataFrame(
            {"item": name, "position": position, "evidence": 1.0 if yes else -1.0}
            for name, yes in zip(names, gold, strict=True)
            for position in range(1, 31)
        ),
        "decisions": pd.DataFrame(
            {"participant": "ann", "item": names, "decision": gold, "confidence": 3.0, "words_read": 12}
        ),
    }
