"""Count how often `item_p` finds an effect in simulated studies, and time the analysis of a real labelling study."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bench.analysis import measure
from devtools.corpora import SHARED
from devtools.item_studies import ItemStudy

STUDIES = 2000
DESIGNS = {
    "No effect on average: 150 people a condition, 10 items": ItemStudy(),
    "  40 items": ItemStudy(items=40),
    "  4 items": ItemStudy(items=4),
    "  10 people a condition": ItemStudy(people=10),
    "  different items in each condition": ItemStudy("between, different items"),
    "  the same 60 people in both, items counterbalanced": ItemStudy("counterbalanced", people=60, items=20),
    "No effect on any item": ItemStudy(spread=0),
    "An effect of 1 logit: 10 items": ItemStudy(effect=1),
    "An effect of 0.5 logits: 10 items": ItemStudy(effect=0.5),
    "  40 items, of 0.5 logits": ItemStudy(effect=0.5, items=40),
}


def main() -> None:
    with TemporaryDirectory() as scratch:
        elapsed, cpu, megabytes = measure(SHARED / "data/studies/deverna2024", Path(scratch) / "report")
    print(f"deverna2024: {elapsed:.1f} s (target: 15), {cpu:.1f} s of CPU, {megabytes:.0f} MB")
    print(f"The share of {STUDIES:,} studies with p < 0.05, by person and by item_p:")
    for name, study in DESIGNS.items():
        by_person, by_item = study.rejections(STUDIES, seed=1)
        print(f"{name:<60}{by_person:>7.1%}{by_item:>7.1%}", flush=True)


if __name__ == "__main__":
    main()
