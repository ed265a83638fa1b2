"""`pytest -m soak --sample SEED` runs a few cases of every soak test, and the same ones each time.

A sweep is a parametrised test. `@pytest.mark.soak(sample=4)` keeps four of its cases; the default is one.
"""

from collections import defaultdict
from hashlib import sha256

import pytest


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, metavar="SEED", help="Run only a seeded sample of each soak test's cases.")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    seed = config.getoption("sample")
    if seed is None:
        return
    sweeps = defaultdict(list)
    for item in items:
        if item.get_closest_marker("soak"):
            sweeps[item.path, item.originalname].append(item)
    left_out = set()
    for cases in sweeps.values():
        size = cases[0].get_closest_marker("soak").kwargs.get("sample", 1)
        # Ranking by a hash keeps a case's place when other cases or tests are added.
        cases.sort(key=lambda case: sha256(f"{seed} {case.name}".encode()).digest())
        left_out.update(cases[size:])
    config.hook.pytest_deselected(items=[item for item in items if item in left_out])
    items[:] = [item for item in items if item not in left_out]
