"""Jurat's cost per case beside a bare aiohttp client and pydantic-evals, as whole processes in one run.

    python benchmarks/speed [cpu] [latency] [scale] [large] [help] [--peer PYTHON]

Each case has one generation, one check and one judge call, with 64 calls in flight. `--peer` names a Python
that has `pydantic-evals` and `pydantic-ai-slim[openai]`; without it those rows are left out.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
CONCURRENCY = 64
JURAT = [sys.executable, "-m", "jurat"]


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float
    calls: int = 0
    most_in_flight: int = 0

    def __str__(self) -> str:
        calls = f", {self.calls} calls" + (
            f", {self.most_in_flight} in flight" if self.most_in_flight > 1 else ""
        )
        return f"{self.cpu:.2f} s CPU, {self.wall:.2f} s wall, {self.megabytes:.0f} MB{calls}"


def measure(*command: object) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def middle(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]


class Job:
    def __init__(self, folder: Path, port: int, cases: int) -> None:
        self.folder, self.address = folder, f"http://127.0.0.1:{port}"
        rows = ({"id": f"c{i}", "input": f"How long does refund {i} take?"} for i in range(cases))
        (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        # One model for both roles, so that Jurat has as many calls in flight as the others.
        model = {"model": "openai/stand-in", "base_url": f"{self.address}/v1"}
        metrics = {
            "cites": {"type": "contains", "value": "policy"},
            "answers": {"type": "judge", "criterion": "It answers the question.", **model},
        }
        project = {
            "cases": "cases.jsonl",
            "concurrency": CONCURRENCY,
            "systems": {"bot": model},
            "metrics": metrics,
        }
        (folder / "jurat.yaml").write_text(json.dumps({**project, "gate": {"must_pass": list(metrics)}}))

    def client(self, python: str, script: str) -> Cost:
        return self._counted(
            python, HERE / script, f"{self.address}/v1", self.folder / "cases.jsonl", CONCURRENCY
        )

    def jurat(self, *flags: object, cached: bool = False) -> Cost:
        if not cached:
            shutil.rmtree(self.folder / ".jurat", ignore_errors=True)
        return self._counted(*JURAT, "run", self.folder / "jurat.yaml", *flags)

    def _counted(self, *command: object) -> Cost:
        cost = measure(*command)
        with urllib.request.urlopen(self.address) as response:
            counts = json.load(response)
        cost.calls, cost.most_in_flight = counts["calls"], counts["most_in_flight"]
        return cost


@contextmanager
def job(cases: int, delay: float = 0, chars: int = 200) -> Iterator[Job]:
    command = [sys.executable, HERE / "endpoint.py", str(delay), str(chars)]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield Job(Path(folder), int(server.stdout.readline()), cases)
        finally:
            server.terminate()


def cpu(peer: str | None) -> None:
    with job(5000) as work:
        rounds = [
            (work.client(sys.executable, "bare_client.py"), work.jurat(), work.jurat(cached=True))
            for _ in range(5)
        ]
        bare, fresh, cached = (middle(list(costs)) for costs in zip(*rounds, strict=True))
        print(f"5,000 cases, median of 5\n  bare client  {bare}")
        print(f"  Jurat        {fresh}: {fresh.cpu / bare.cpu:.2f} times the bare client's CPU (target 3)")
        print(f"  cached       {cached}: {cached.cpu / bare.cpu:.2f} times (target 1.5)")
        if peer:
            other = work.client(peer, "peer.py")
            print(f"  pydantic-evals, once  {other}: Jurat takes 1/{other.cpu / fresh.cpu:.1f} (target 1/10)")


def latency(peer: str | None) -> None:
    with job(5000, delay=0.1) as work:
        bare, ours = work.client(sys.executable, "bare_client.py"), work.jurat()
        print(f"5,000 cases at 100 ms\n  bare client  {bare}")
        print(f"  Jurat        {ours}: {ours.wall / bare.wall - 1:+.1%} wall time (target +15%)")


def scale(peer: str | None) -> None:
    print("Growth (target: linear, and 300 MB at 50,000)")
    for cases in (5000, 15_000, 50_000):
        with job(cases) as work:
            cost = work.jurat()
            print(f"  {cases:>6,} cases  {cost}: {1000 * cost.cpu / cases:.2f} ms a case")


def large(peer: str | None) -> None:
    with job(5000, chars=200_000) as work:
        print(f"5,000 outputs of 200 kB (target 400 MB)\n  run                {work.jurat()}")
        print(f"  cached, with HTML  {work.jurat('--html', work.folder / 'report.html', cached=True)}")


def help_(peer: str | None) -> None:
    ours = median(measure(*JURAT, "--help").wall for _ in range(9))
    print(f"jurat --help, median of 9: {ours:.3f} s")
    if peer:
        other = median(measure(peer, "-c", "import pydantic_evals").wall for _ in range(9))
        print(f"  import pydantic_evals: {other:.3f} s, so {ours / other:.2f} of that (target 0.25)")


if __name__ == "__main__":
    parts = {"cpu": cpu, "latency": latency, "scale": scale, "large": large, "help": help_}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.peer)
