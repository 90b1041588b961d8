"""All that a rater is shown. Nothing else about a case or an output may reach the page or a sheet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NotRequired, TypedDict, cast

from jurat.display.chat import turns
from jurat.display.plain_text import input_as_text, output_as_text, value_as_text
from jurat.display.transcript import calls_of, entries, is_plain, passages_as_text, trajectory_as_text
from jurat.display.view import ShownCase, ShownOutput, add_layouts, shown_case, shown_outputs
from jurat.errors import InputError, unknown
from jurat.labels.batch import Batch
from jurat.metrics.base import FOR_RATERS
from jurat.records import Case, MetricInfo, Reply
from jurat.store.labels import ContentKey


class ShownTurn(TypedDict):
    role: str
    text: str


class BlindView(ShownCase):
    """An item without its verdict, system, case id or slice. The page receives it as JSON."""

    conversation: list[ShownTurn]
    """Each of the case's messages as plain text."""
    outputs: list[str]
    """Each output as plain text, with the tool calls that are not part of a trajectory."""
    lead_ups: NotRequired[list[ShownOutput]]
    """Each output in its parts, where any has passages, a trajectory, tool calls or Markdown."""


def shown(batch: Batch, key: ContentKey, columns: Sequence[str] = ()) -> BlindView:
    """An item's texts. A case's other columns may hold old verdicts, so only `columns` are shown."""
    case, replies = batch.cases[batch.items[key]], batch.replies(key)
    asked = shown_case(case, columns)
    outputs = shown_outputs(replies, last_reply_only=_only_the_last_reply_counts(batch.info))
    add_layouts(asked, *outputs)
    plain = all(map(is_plain, replies))
    texts = [_output_text(reply, plain) if reply.tool_calls else reply.text for reply in replies]
    view = cast(BlindView, {**asked, "conversation": _conversation(case), "outputs": texts})
    if not plain or any(output["calls"] or "layouts" in output for output in outputs):
        view["lead_ups"] = outputs
    return view


def shown_as_cells(batch: Batch, key: ContentKey, columns: Sequence[str] = ()) -> dict[str, str]:
    """The same as plain text, by the name of a sheet's column."""
    case, replies = batch.cases[batch.items[key]], batch.replies(key)
    plain = all(map(is_plain, replies))
    cells = {
        "input": input_as_text(case),
        "context": case.context,
        "reference": "\n".join(case.references),
        **{f"case {name}": value_as_text(case.columns.get(name)) for name in columns},
    }
    for side, reply in zip(("_a", "_b") if batch.info.kind == "pairwise" else ("",), replies, strict=True):
        cells[f"passages{side}"] = passages_as_text(reply.context)
        cells[f"trajectory{side}"] = "" if plain else trajectory_as_text(entries(reply))
        cells[f"output{side}"] = _output_text(reply, plain)
    return cells


def check_columns(batch: Batch, columns: Sequence[str]) -> None:
    known = dict.fromkeys(name for case in batch.cases.values() for name in case.columns)
    for name in columns:
        if name not in known:
            raise InputError(unknown("further column", name, known))


def _only_the_last_reply_counts(info: MetricInfo) -> bool:
    """The criterion says so where earlier replies count too. Those must then not be folded away."""
    return bool(info.criterion) and not any(note in info.criterion for note in FOR_RATERS.values())


def _output_text(reply: Reply, plain: bool) -> str:
    return output_as_text(reply.text, calls_of(reply) if plain else ())


def _conversation(case: Case) -> list[ShownTurn]:
    found = []
    for message in case.messages:
        own = turns(Case(case.id, "", (message,)))
        only_text = len(own) == 1 and own[0].kind not in ("step", "attachment")
        text = own[0].text if only_text else trajectory_as_text(own)
        found.append(ShownTurn(role=str(message.get("role", "")), text=text))
    return found
