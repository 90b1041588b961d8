"""How much sooner a run with a CPU-bound Python metric ends on a Ray cluster than in one process.

    python benchmarks/cluster.py [--cases 300] [--nodes 2]

The nodes have one CPU each and share this machine, so it needs a free core for each. They run in a network
namespace that has only loopback. The times are those of the whole command, with joining the cluster.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.cluster import private_cluster, why_no_cluster
from support.outcomes import outcome
from support.projects import numbered, write_project

APP = """
def answer(input):
    return input

def costly(output):
    state = int(output.split()[-1])
    for _ in range(1_000_000):
        state = (state * 1_103_515_245 + 12_345) % 2_147_483_647
    return state % 2 == 0
"""


def seconds(cluster, folder, *flags):
    started = time.perf_counter()
    run = cluster.start("-m", "jurat", "run", "--no-cache", *flags, folder=folder)
    _, said = run.communicate()
    if run.returncode:
        sys.exit(said)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--nodes", type=int, default=2)
    asked = parser.parse_args()
    if reason := why_no_cluster():
        sys.exit(f"Cannot start a cluster: {reason}.")
    with tempfile.TemporaryDirectory() as name, private_cluster() as cluster:
        folder = Path(name)
        (folder / "app.py").write_text(APP)
        metrics = {"costly": {"type": "python", "function": "app:costly"}}
        write_project(
            numbered(asked.cases), folder, systems={"bot": {"python": "app:answer"}}, metrics=metrics
        )
        local = seconds(cluster, folder)
        print(f"{'no cluster':<12}{local:7.1f} s", flush=True)
        for nodes in range(1, asked.nodes + 1):
            if nodes > 1:
                cluster.add_node()
            took = seconds(cluster, folder, "--ray", cluster.address)
            if outcome(folder) != outcome(folder, 1):
                sys.exit("The scores differ from those of the local run.")
            print(
                f"{f'{nodes} node(s)':<12}{took:7.1f} s  {local / took:.2f} times as fast, equal scores",
                flush=True,
            )


if __name__ == "__main__":
    main()
