"""The HTML report at size: `python benchmarks/report.py`. It needs chromium on PATH.

Each project is run on recorded outputs. `jurat report` is then measured in a process of its own, and its page
in Chromium.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

SIZES = [(10_000, 600), (2_500, 200_000)]
"""Cases, and the characters of each of their two outputs."""

WORDS = [
    "refund",
    "policy",
    "days",
    "order",
    "we",
    "can",
    "your",
    "delivery",
    "退款",
    "期限",
    "zwrot",
    "환불",
]

TIME_A_SEARCH = """async (words) => {
  const search = document.getElementById("search");
  const start = performance.now();
  search.value = words;
  search.dispatchEvent(new Event("input"));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - start;
}"""


def write_project(folder: Path, cases: int, characters: int) -> None:
    rng = random.Random(0)

    def text(length: int) -> str:
        start = " ".join(rng.choices(WORDS, k=min(length, 10_000) // 4))
        return (start * (length // len(start) + 1))[:length]

    with (
        (folder / "cases.jsonl").open("w") as asked,
        (folder / "old.jsonl").open("w") as old,
        (folder / "new.jsonl").open("w") as new,
    ):
        for i in range(cases):
            before = text(characters)
            after = before[:200] + text(100) + before[300:] + (" guaranteed" if i % 10 == 0 else "")
            print(json.dumps({"id": f"c{i}", "input": text(150), "slice": f"s{i % 23}"}), file=asked)
            print(json.dumps({"id": f"c{i}", "output": before}), file=old)
            print(json.dumps({"id": f"c{i}", "output": after}), file=new)
    project = {
        "cases": "cases.jsonl",
        "systems": {name: {"outputs": f"{name}.jsonl"} for name in ("old", "new")},
        "metrics": {"said": "not_empty", "short": {"type": "max_chars", "limit": characters}},
        "gate": {"baseline": "old"},
    }
    (folder / "jurat.yaml").write_text(json.dumps(project))


def jurat(folder: Path, *arguments: str) -> tuple[float, float]:
    """The command's CPU seconds and its peak memory in MB."""
    process = subprocess.Popen(
        [sys.executable, "-m", "jurat", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"jurat {arguments[0]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(page: Page, cases: int, characters: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_project(folder, cases, characters)
        jurat(folder, "run")
        cpu, memory = jurat(folder, "report", "--html", "report.html")
        page.goto((folder / "report.html").as_uri())
        opened = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        embedded = page.get_by_role("status").inner_text().split()[0]
        first, *later = (
            page.evaluate(TIME_A_SEARCH, words) for words in ("r", "guaranteed", "c12", "退款 zwrot")
        )
        size = (folder / "report.html").stat().st_size / 1e6
    return (
        f"| {cases:,} | {characters:,} | {embedded} | {size:.0f} MB | {cpu:.1f} s | {memory:.0f} MB "
        f"| {opened / 1000:.1f} s | {first:.0f} ms | {max(later):.0f} ms |"
    )


def main() -> None:
    columns = ["Cases", "Characters in an output", "Cases embedded", "File", "CPU to write", "Peak memory"]
    columns += ["Opens in", "First search", "Later searches"]
    print(f"| {' | '.join(columns)} |\n{'|--:' * len(columns)}|")
    with sync_playwright() as playwright:
        quiet = [
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--no-proxy-server",
        ]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for cases, characters in SIZES:
            print(measure(browser.new_page(), cases, characters), flush=True)


if __name__ == "__main__":
    main()
