"""What a translation came to, for the screen and for the comments of the project file."""

from __future__ import annotations

from collections.abc import Iterator

from jurat.console.printing import Screen
from jurat.text import count, listing
from jurat.transfer.promptfoo.notes import NoteList
from jurat.transfer.promptfoo.project import TO_FILL_IN, Translation

FILL_IN = (
    f"FILL IN BEFORE YOU RUN. No system could be translated, so jurat.yaml has `python: {TO_FILL_IN}` under "
    "`systems`. Name a function there that returns the output. Its first parameter gets the prompt, and "
    "any others are filled from the case by name. Or replace that line with a `model`, `http` or `command`."
)


def note_lists(found: Translation) -> Iterator[tuple[str, NoteList]]:
    """Each list that has something in it, after its heading."""
    if found.notes.left_out:
        yield "NOT TRANSLATED. A verdict says nothing about these until you add them:", found.notes.left_out
    if found.notes.differences:
        yield "Translated, but worth checking:", found.notes.differences


def about_the_gate(found: Translation) -> str:
    baseline, candidate = found.gate["baseline"], found.gate["candidate"]
    if len(found.systems) == 1:
        return (
            "There is one system, so the gate compares it with its own past. The first `jurat run` only "
            f"scores it, and ends `invalid`. `jurat accept` then writes {baseline}, which later runs are "
            "held to. If its outputs vary, make that first run with `--repeats 30`, so that later ones can "
            "decide."
        )
    pair = (
        f"The gate takes the first system, {baseline}, for the one that you ship, and the second, "
        f"{candidate}, for its replacement. Change `baseline` and `candidate` if that is not so."
    )
    others = " The other systems are scored and do not gate: `jurat compare A B` compares any two."
    return pair + others * (len(found.systems) > 2)


def print_translation(screen: Screen, found: Translation) -> None:
    screen.field("Cases", count(len(found.cases), "case"), width=9)
    screen.field("Systems", listing(found.systems, 8), width=9)
    screen.field("Metrics", listing((metric.name for metric in found.metrics), 8), width=9)
    screen.field("Gate", about_the_gate(found), width=9)
    for heading, notes in note_lists(found):
        screen.line()
        screen.line((heading, "bold"), indent=0)
        for note in notes:
            screen.line(f"- {note.sentence(5)}", hang=2)
    screen.line()
    if found.notes.left_out:
        screen.line(
            "This list is at the top of jurat.yaml too. To translate again, name a new folder.", indent=0
        )
    else:
        screen.line("Nothing was left out.", indent=0)
    if found.is_unfinished:
        screen.line()
        screen.line((FILL_IN, "bold"), indent=0)
