"""Keeps one comment for each project file on a pull request, holding its latest verdict."""

import hashlib
import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

AUTHOR = "github-actions[bot]"
PAGE = 100


def github(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}",
        data=json.dumps(body).encode() if body else None,
        headers={
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}",
            "Content-Type": "application/json",
        },
        method=method,
    )
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def earlier_comment(pull_request: int, marker: str) -> int | None:
    for page in count(1):
        comments = github("GET", f"{pull_request}/comments?per_page={PAGE}&page={page}")
        for comment in comments:
            if (comment["user"] or {}).get("login") == AUTHOR and comment["body"].startswith(marker):
                return int(comment["id"])
        if len(comments) < PAGE:
            break
    return None


def main() -> None:
    pull_request = int(os.environ["JURAT_PULL_REQUEST"])
    marker = f"<!-- jurat {hashlib.sha256(os.fsencode(os.environ['JURAT_CONFIG'])).hexdigest()[:12]} -->"
    summary = (Path(os.environ["JURAT_REPORTS"]) / "summary.md").read_text(encoding="utf-8")
    body = {"body": f"{marker}\n{summary}"}
    try:
        if comment := earlier_comment(pull_request, marker):
            github("PATCH", f"comments/{comment}", body)
        else:
            github("POST", f"{pull_request}/comments", body)
    except OSError as error:
        # The verdict decides the job. A comment that GitHub refuses must not.
        print(
            f"::warning title=Jurat::The comment was not written ({error}). The job needs the permission "
            "`pull-requests: write`, which a pull request from a fork does not get."
        )


if __name__ == "__main__":
    main()
