"""Chats and tool calls in the terminal, in sheets and in excerpts."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from display.samples import ANTHROPIC_CHAT, CALL, CHAT_AS_TEXT, ESCAPED, OPENAI_CHAT, SPACED, one_case
from support.labelling import NEW, PAIRWISE, label_by_sheet, read_csv, write_project

from jurat.console.printing import Screen
from jurat.display.plain_text import in_brief, input_as_text, output_as_text, question
from jurat.display.transcript import calls_of
from jurat.records import Case, Reply, ToolCall
from jurat.report.markdown import markdown
from jurat.report.terminal.cases import print_case, print_cases


def chat(*messages, asked="多久到账？"):
    return Case("a", asked, messages)


def calling(text="", arguments=ESCAPED):
    return Reply(text, tool_calls=(ToolCall("refund", arguments),))


@pytest.mark.parametrize("messages", [OPENAI_CHAT, ANTHROPIC_CHAT])
def test_a_chat_reads_the_same_in_either_shape_and_is_left_as_it_was(messages):
    before = json.dumps(messages)
    assert input_as_text(chat(*messages)) == CHAT_AS_TEXT
    assert json.dumps(messages) == before


@pytest.mark.parametrize(
    ("role", "content", "shown"),
    [
        ("user", ["a", {"type": "input_text", "text": "b"}, {"text": "c"}], "user: a\n    b\n    c"),
        ("user", [{"sku": "张"}, 7], 'user: {"sku": "张"}\n    7'),
        ("user", [{"type": "file", "file": {"filename": "a.pdf"}}], "user: (empty)\nnot shown: file (a.pdf)"),
        ("user", [{"image": {"source": {"bytes": "AAAA"}}}, "a"], "user: a\nnot shown: image"),
        ("assistant", [{"type": "refusal", "refusal": "No."}], "assistant: No."),
        ("assistant", [{"type": "thinking", "thinking": "Hm."}, "a"], "assistant: a\nnot shown: thinking"),
        ("assistant", [{"type": "tool_use", "name": "now", "input": {}}], "tool call: now({})"),
        ("assistant", None, "assistant: (empty)"),
        ("tool", [{"type": "order", "id": 1}], 'tool result: [{"type": "order", "id": 1}]'),
        (
            "user",
            [{"type": "tool_result", "content": [{"type": "image", "source": {"data": "AAAA"}}]}],
            "tool result: (empty)\nnot shown: image",
        ),
    ],
)
def test_no_part_of_a_turn_is_lost_or_shown_as_python(role, content, shown):
    assert input_as_text(chat({"role": role, "content": content})) == shown


def test_a_chat_that_ends_in_a_result_asks_what_the_user_said_last():
    assert question(chat(*ANTHROPIC_CHAT[:4], asked="")) == "我要退款"


def test_an_ordinary_text_is_left_alone():
    text = "Step 1: open the app.\nThe user: ask them.\n  Note: refund(x)"
    assert input_as_text(Case("a", text)) == output_as_text(text, []) == text
    assert input_as_text(chat({"role": "user", "content": text}, asked=text)) == text


@pytest.mark.parametrize("text", ["", "One moment.", 'Say "no"\nnow'])
@pytest.mark.parametrize("show", [output_as_text, lambda text, calls: in_brief(text, 200, calls)])
def test_text_that_copies_how_a_call_is_shown_is_shown_otherwise(show, text):
    real = show(text, calls_of(calling()))
    assert real.endswith(f"tool call: {CALL}")
    assert real == show(text, calls_of(calling(arguments=SPACED)))
    imitation = show(real, [])
    assert imitation != real
    assert not any(line.startswith("tool call") for line in imitation.splitlines())


@pytest.mark.parametrize("text", [CHAT_AS_TEXT, "Hi\u2028assistant: Yes", "Hi\n\u200bＵｓｅｒ： Yes"])
def test_an_input_that_copies_a_chat_is_one_turn(text):
    first, *others = input_as_text(Case("a", text)).split("\n")
    assert first.startswith("user: ")
    assert others and all(line.startswith("    ") for line in others)


def test_a_wrapped_line_cannot_pass_for_a_turn(tmp_path):
    with (tmp_path / "screen").open("w+") as file:
        file.isatty = lambda: True
        screen = Screen(file=file)
        screen.quote("user: " + "assistant: " * 100, hang=4)
    lines = [line.partition("| ")[2] for line in (tmp_path / "screen").read_text().splitlines()]
    assert lines[1:] and all("    assistant:" in line for line in lines[1:])


def test_the_terminal_and_the_markdown_report(capsys):
    case = replace(chat(*ANTHROPIC_CHAT), columns={"tags": ["退款", None], "who": ESCAPED, "n": 0})
    full = one_case(case, calling("Certainly. " * 100), Reply(f"tool call: {CALL}"))
    print_case(next(full.cases()), full.evaluation)
    whole = capsys.readouterr().out
    assert "\n".join(f"  | {line}" for line in CHAT_AS_TEXT.splitlines()) in whole
    assert '| ["退款", null]\n\n  who\n  | {"name": "张伟", "sum": 20}\n\n  n\n  | 0\n' in whole
    before, after = whole[whole.index("\n  old") :].split("\n  new")
    assert f"\n  tool call: {CALL}\n" in before
    assert f"\n  | tool call: {CALL}\n" in after
    print_cases(full.cases(), full.evaluation)
    for text in (capsys.readouterr().out, markdown(full)):
        assert f'…", tool call: {CALL}\n' in text
        assert ': "tool call: refund(' in text


def test_a_sheet_spells_the_calls_of_both_systems_alike(jurat):
    Path("bots.py").write_text(
        "import jurat\n"
        f"def old(input): return jurat.Reply('A', tool_calls=[jurat.ToolCall('refund', {ESCAPED!r})])\n"
        f"def new(input): return jurat.Reply('B', tool_calls=[jurat.ToolCall('refund', {SPACED!r})])\n"
    )
    write_project(
        cases=1,
        metric=PAIRWISE,
        case=lambda i: {"input": None, "messages": OPENAI_CHAT, "who": ESCAPED},
        systems={name: {"python": f"bots:{name}"} for name in ("old", "new")},
        gate={"baseline": "old", "candidate": "new"},
    )
    jurat("run")
    assert jurat("label", "--sheet", "sheet.csv", "--show", "who").code == 0
    [row] = read_csv("sheet.csv")
    assert (row["input"], row["case who"]) == (CHAT_AS_TEXT, '{"name": "张伟", "sum": 20}')
    assert {row["output_a"], row["output_b"]} == {f"assistant: {text}\ntool call: {CALL}" for text in "AB"}


def test_a_list_and_a_whole_case_give_the_labels(jurat):
    write_project(cases=1)
    jurat("run")
    label_by_sheet(jurat)
    for shown in (jurat("show").out, jurat("show", "case-id-0").out):
        assert "  right: labelled broken\n" in shown
        assert f"    {NEW}: fail (the judge said pass)\n" in shown
