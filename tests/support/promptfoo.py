"""Translating a promptfoo config in a test, and reading what came of it."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from jurat.project.file import load_project


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


class Translated:
    """The result of `jurat init --from`. A mapping gets one prompt, provider and test by default."""

    def __init__(self, jurat, config, **files):
        usual = {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [{"vars": {"q": "a"}}]}
        write({"promptfooconfig.yaml": config if isinstance(config, str) else usual | config, **files})
        done = jurat("init", "--from", "promptfooconfig.yaml")
        assert done.code == 0, done.err
        self.screen = " ".join(done.out.split())
        self.text = Path("jurat.yaml").read_text(encoding="utf-8")
        self.config = YAML(typ="safe").load(self.text)
        self.cases = [json.loads(line) for line in Path("cases.jsonl").read_bytes().splitlines()]
        self.project = load_project(Path("jurat.yaml"))

    @property
    def comments(self):
        return " ".join(
            word for line in self.text.splitlines() if line[:1] == "#" for word in line[1:].split()
        )

    def says(self, words):
        """Whether it is on the screen, and kept in the project file."""
        return words in self.screen and words in self.comments

    @property
    def is_whole(self):
        return "NOT TRANSLATED" not in self.screen + self.text

    def sent(self):
        """For each system and case, the contents of the messages."""
        return [
            [[message["content"] for message in system.request(case).messages] for case in self.project.cases]
            for system in self.project.systems.values()
        ]
