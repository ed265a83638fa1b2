"""Run every speed and memory benchmark, each in a process of its own. They need `../shared`."""

import subprocess
import sys

from devtools.corpora import SHARED

BENCHMARKS = (
    "demos",
    "learner",
    "large_corpus",
    "load",
    "large_study",
    "analysis",
    "labelling",
    "reading",
    "corpora",
)

if not SHARED.is_dir():
    sys.exit("The benchmarks read the real corpora and the reference study from ../shared, which is not there.")
for name in BENCHMARKS:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"bench.{name}"], check=True)
