"""The cases of a translated project, to which the prompts and the metrics add the columns that they need."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from jurat.errors import InputError, unknown
from jurat.formats.case_rows import CASE_COLUMNS
from jurat.formats.files.json_file import decoded
from jurat.formats.rows import cell_text, fold
from jurat.formats.shapes import map_texts
from jurat.records import digest
from jurat.templates import render
from jurat.text import excerpt
from jurat.transfer.promptfoo import nunjucks
from jurat.transfer.promptfoo.environment import Environment
from jurat.transfer.promptfoo.nodes import Node
from jurat.transfer.promptfoo.tests import Test

_RESERVED = (*CASE_COLUMNS, "metadata", "repeat", "params", "provider")


class Names:
    """Hands out names that differ from each other by more than case or underscores."""

    def __init__(self, taken: Collection[str] = ()) -> None:
        self._taken = set(map(fold, taken))
        self._tried: dict[str, int] = {}

    def new(self, wanted: str, mark: str = "_") -> str:
        name = wanted
        while fold(name) in self._taken:
            self._tried[wanted] = self._tried.get(wanted, 1) + 1
            name = f"{wanted}{mark}{self._tried[wanted]}"
        self._taken.add(fold(name))
        return name


def identifier(text: str) -> str:
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", text)).strip("_")


class Columns:
    def __init__(self, tests: Sequence[Test], env: Environment, own_code: bool) -> None:
        """A script or an endpoint gets the filled prompt as `input`, so with `own_code` no variable can."""
        self.tests, self.env = tests, env
        self._names, self.own_code = Names(_RESERVED), own_code
        self._sent: set[str] = set()
        self._added: dict[str, str] = {}
        self.of_variable: dict[str, str] = {}
        """The column that holds each of promptfoo's variables."""
        self.rows: list[dict[str, Any]] = [{} for _ in tests]
        for name in dict.fromkeys(name for test in tests for name in test.vars):
            column = self._column(name)
            for row, test in zip(self.rows, tests, strict=True):
                if name in test.vars:
                    row[column] = test.vars[name]

    def _column(self, name: str) -> str:
        """A variable keeps its name, unless Jurat would read a column of that name as something else."""
        if name not in self.of_variable:
            values = [test.vars.get(name) for test in self.tests if name != "context" or name in test.vars]
            is_text = all(isinstance(value, str) and not isinstance(decoded(value), list) for value in values)
            reserved = fold(name) in _RESERVED or re.fullmatch(r"reference\d+", fold(name))
            if is_text and (name == "context" or (name == "input" and not self.own_code)):
                self.of_variable[name] = name
            elif reserved or keyword.iskeyword(name) or not name.isidentifier() or name != identifier(name):
                self.of_variable[name] = self._names.new(f"var_{identifier(name)}")
            else:
                self.of_variable[name] = self._names.new(name)
        return self.of_variable[name]

    def add(self, name: str, values: Mapping[int, Any]) -> str:
        """A new column, with a value for some rows. Returns the template that reads it."""
        column = self._names.new(name)
        for i, value in values.items():
            self.rows[i][column] = value
        return f"{{{{ {column} }}}}"

    def add_variable(self, name: str, sources: Sequence[str]) -> str:
        """A new variable, filled from each test's own template. Returns the template that reads it."""
        if name in self._added:
            return self._added[name]
        column = self._names.new(name)
        self.of_variable[column], self._added[name] = column, f"{{{{ {column} }}}}"
        for row, test, source in zip(self.rows, self.tests, sources, strict=True):
            row[column] = test.vars[column] = nunjucks.rendered(source, test.vars, self.env)
        return self._added[name]

    def keep_chats(self, chats: Sequence[Any]) -> None:
        """Give each case its whole chat. An `input` beside it would be sent as one more turn."""
        if self.of_variable.get("input") == "input":
            self.of_variable["input"] = self._names.new("var_input")
        for row, chat in zip(self.rows, chats, strict=True):
            row["messages"] = chat
            if "input" in row:
                row[self.of_variable["input"]] = row.pop("input")

    def send(self, source: str) -> None:
        """Note that the variables of this template reach a system. A case that lacks one gets a null."""
        for name in sorted(nunjucks.names_in(source, self.env)):
            self._sent.add(name)
            column = self._column(name)
            for row in self.rows:
                row.setdefault(column, None)

    def note_unknown(self, source: str, node: Node, where: str) -> None:
        """Point out a name that no test has, which is often misspelt."""
        known = self._in_tests()
        for name in sorted(nunjucks.names_in(source, self.env) - known):
            text = (
                f"A name in this {where} is empty in every case. {unknown('variable', name, sorted(known))}"
            )
            self.env.notes.differences.add(node, text)

    def template(self, source: str, texts: Sequence[str] | None = None) -> tuple[str, bool]:
        """A Jinja template that gives each case promptfoo's text, and whether that took new columns.

        It is the same template where that prints the same. Otherwise the tags that differ are filled now
        or, failing that, the whole text is.
        """
        texts = self.texts(source) if texts is None else texts
        self.send(source)
        same = nunjucks.as_jinja(source, self.env, self.of_variable)
        if self._prints(same, texts, self.rows):
            return same, False
        tags = dict.fromkeys(tag[0] for tag in nunjucks.TAG.finditer(source) if tag["printed"])
        filled = {
            tag: self.texts(tag) for tag in tags if nunjucks.names_in(tag, self.env) <= self._in_tests()
        }
        filled = {
            tag: own
            for tag, own in filled.items()
            if not self._prints(nunjucks.as_jinja(tag, self.env, self.of_variable), own, self.rows)
        }
        trial = {tag: f"{{{{ _{n} }}}}" for n, tag in enumerate(filled)}
        rows = [
            row | {f"_{n}": own[i] for n, own in enumerate(filled.values())}
            for i, row in enumerate(self.rows)
        ]
        if not self._prints(self._with_tags(source, trial), texts, rows):
            return self.add("prompt_text", dict(enumerate(texts))), True
        added = {
            tag: self.add(
                f"{min(nunjucks.names_in(tag, self.env), default='some')}_text", dict(enumerate(own))
            )
            for tag, own in filled.items()
        }
        return self._with_tags(source, added), True

    def texts(self, source: str) -> list[str]:
        return [nunjucks.rendered(source, test.vars, self.env) for test in self.tests]

    def _in_tests(self) -> set[str]:
        return {name for test in self.tests for name in test.vars}

    def _with_tags(self, source: str, replaced: Mapping[str, str]) -> str:
        swapped = nunjucks.TAG.sub(lambda tag: replaced.get(tag[0], tag[0]), source)
        return nunjucks.as_jinja(swapped, self.env, self.of_variable)

    @staticmethod
    def _prints(template: str, texts: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> bool:
        try:
            return all(render(template, row) == text for row, text in zip(rows, texts, strict=True))
        except InputError:
            return False

    def is_constant(self, keys: Mapping[str, Any]) -> bool:
        """Whether a system's prompt is the same for cases whose inputs differ, which a run refuses."""
        inputs = {
            row.get("input") or self._input(test) for test, row in zip(self.tests, self.rows, strict=True)
        }
        prompts = {digest(map_texts(keys, partial(render, variables=row))) for row in self.rows}
        return bool(keys) and len(prompts) == 1 < len(inputs)

    def cases(self) -> list[dict[str, Any]]:
        """An id comes from the description or the variables, so that a new test renames no other."""
        ids, cases = Names(), []
        for test, row in zip(self.tests, self.rows, strict=True):
            own = digest(test.vars)[:8]
            expanded = any(isinstance(node.value, list) for node in test.written_vars.values())
            described = excerpt(test["description"].text, 60)
            name = f"{described} {own}".strip() if expanded or not described else described
            case = {
                "id": ids.new(name, " #"),
                **({} if "messages" in row else {"input": self._input(test)}),
                **row,
            }
            cases.append(case | ({"metadata": test.metadata} if test.metadata else {}))
        return cases

    def _input(self, test: Test) -> str:
        """What judges and raters see as the question: the variables that a prompt or a request uses."""
        shown = {n: cell_text(value) for n, value in test.vars.items() if n in self._sent}
        if self.own_code and not shown:
            # The user's own code may read any of them.
            shown = {name: cell_text(value) for name, value in test.vars.items()}
        if self.of_variable.get("context") == "context" and len(shown) > 1:
            shown.pop("context", None)
        if len(shown) == 1 and not isinstance(decoded(*shown.values()), list):
            return next(iter(shown.values()))
        return "\n".join(f"{name}: {value}" for name, value in shown.items())
