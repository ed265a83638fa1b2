"""CI's sample of the soak tests leaves out no sweep, and repeats."""

SWEEPS = """
import pytest

@pytest.mark.soak(sample=3)
@pytest.mark.parametrize("case", range(50))
def test_wide(case): pass

@pytest.mark.parametrize("case", [0, *(pytest.param(case, marks=pytest.mark.soak) for case in range(1, 9))])
def test_partly_quick(case): pass

@pytest.mark.soak
def test_single(): pass
"""


def test_a_sample_has_cases_of_every_sweep_and_depends_only_on_its_seed(pytester):
    pytester.makeini("[pytest]\nmarkers = soak")
    pytester.makepyfile(SWEEPS)

    def collected(*options):
        recorded = pytester.inline_run("--collect-only", "-p", "tests.support.sampling", "-m", "soak", *options)
        return [item.name for item in recorded.getcall("pytest_collection_finish").session.items]

    sample = collected("--sample=1")
    assert [name.partition("[")[0] for name in sample] == [*["test_wide"] * 3, "test_partly_quick", "test_single"]
    assert collected("--sample=1") == sample != collected("--sample=2")
    assert len(collected()) == 59
