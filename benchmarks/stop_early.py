"""The calls that `jurat run --stop-early` saves, as a loopback endpoint counts them.

    python benchmarks/stop_early.py [RUNS]

Each run has 2,000 cases, two systems and a judge: 8,000 calls in full. The first 20 runs of each setting
are also taken to their end, to see whether the verdict is the same.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import fmean, stdev

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.endpoint import Endpoint
from support.projects import answers, judged_pair, numbered, start, write_project

CASES = 2000
TAKEN_TO_THE_END = 20
SETTINGS = {"no change": (0.05, 0.05), "10-point drop": (0.10, 0.0), "20-point drop": (0.20, 0.0)}


def one_run(broken: float, fixed: float, seed: int) -> tuple[float, bool | None]:
    draws = random.Random(seed)
    wrong = draws.choices(["new", "old", None], [broken, fixed, 1 - broken - fixed], k=CASES)
    script = answers(lambda system, number: wrong[number] == system)
    with Endpoint(script, keep=False) as endpoint, tempfile.TemporaryDirectory() as folder:
        config = write_project(numbered(CASES), Path(folder), **judged_pair(endpoint, seed=seed))
        early = json.loads(start("run", config, "--json", "--stop-early").communicate()[0])
        saved = 1 - endpoint.count / (4 * CASES)
        if seed >= TAKEN_TO_THE_END:
            return saved, None
        full = json.loads(start("run", config, "--json").communicate()[0])
    return saved, early["verdict"] == full["verdict"]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    for name, rates in SETTINGS.items():
        saved, agreed = zip(*(one_run(*rates, seed) for seed in range(runs)), strict=True)
        print(
            f"{name}: {fmean(saved):.1%} of the calls saved (standard error {stdev(saved) / runs**0.5:.1%}), "
            f"and another verdict in {agreed.count(False)} of {min(runs, TAKEN_TO_THE_END)}",
            flush=True,
        )
