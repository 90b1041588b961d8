"""The calls that `jurat run --stop-early` saves, as a loopback endpoint counts them.

    python benchmarks/stop_early.py [RUNS]

Each run has 2,000 cases, two systems and a judge: 8,000 calls in full. Its verdict is set against that of the
same run taken to its end.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.endpoint import Endpoint
from support.projects import answers, judged_pair, numbered, start, write_project

CASES = 2000
SETTINGS = {"no change": (0.05, 0.05), "10-point drop": (0.10, 0.0), "20-point drop": (0.20, 0.0)}


def one_run(broken: float, fixed: float, seed: int) -> tuple[float, bool]:
    draws = random.Random(seed)
    wrong = draws.choices(["new", "old", None], [broken, fixed, 1 - broken - fixed], k=CASES)
    script = answers(lambda system, number: wrong[number] == system)
    with Endpoint(script, keep=False) as endpoint, tempfile.TemporaryDirectory() as folder:
        config = write_project(numbered(CASES), Path(folder), **judged_pair(endpoint, seed=seed))
        early = json.loads(start("run", config, "--json", "--stop-early").communicate()[0])
        made = endpoint.count
        full = json.loads(start("run", config, "--json").communicate()[0])
    return 1 - made / (4 * CASES), early["verdict"] == full["verdict"]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 20
    for name, rates in SETTINGS.items():
        saved, agreed = zip(*(one_run(*rates, seed) for seed in range(runs)), strict=True)
        print(f"{name}: {fmean(saved):.1%} of calls saved; same verdict in {sum(agreed)} of {runs}")
