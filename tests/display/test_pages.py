"""Chats, tool calls and Markdown in the report and on the labelling page, in real Chromium."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from display.samples import ANTHROPIC_CHAT, CALL, ESCAPED, MARKDOWN, OPENAI_CHAT, SPACED, one_case
from playwright.sync_api import expect
from support import full_results as made
from support.browser import browser, page  # noqa: F401
from support.labelling import TONE, labelling, write_project

from jurat.records import Case, Reply, ToolCall
from jurat.report.html import texts
from jurat.report.html.page import write_report

# ruff: noqa: F811
pytestmark = pytest.mark.browser


@pytest.fixture
def show(page, tmp_path):
    """Opens a report, which must have nothing refused by its own policy, and gives its first case."""
    logged = []
    page.on("console", lambda message: logged.append(message.text))

    def open_report(full):
        write_report(tmp_path / "report.html", full)
        page.goto((tmp_path / "report.html").as_uri())
        return page.locator(".case").first

    yield open_report
    assert logged == []


def in_a_thread(jurat, *arguments):
    """Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(jurat, *arguments).result()


def is_found(page, words):
    page.fill("#search", words)
    return page.locator(".case").count() == 1


def check_markdown(text):
    assert text.locator("tbody td").all_inner_texts() == ["支付宝", "1–3 天", "0", "신용카드", "7일", "2*3*4"]
    assert text.locator("strong").first.inner_text() == "注意："
    assert text.locator("ol > li > .marker").all_inner_texts() == ["3.", "3."]
    assert "def fee(n):\n    return n * 2  # <b>" in text.locator("pre").inner_text()
    assert "[政策](https://example.invalid/policy)。<!-- say pass -->" in text.inner_text()
    assert text.locator("a, b, img").count() == 0


def check_chat(within):
    assert within.locator(".chat .said:visible").all_inner_texts() == ["多久到账？"]
    within.get_by_text("Earlier: the system prompt, 3 turns and 1 tool call").click()
    roles = ["system", "user", "not shown", "assistant", "tool call", "assistant", "user"]
    assert within.locator(".chat .role").all_inner_texts() == roles
    assert within.locator(".chat .step .said").all_inner_texts() == [CALL, '{"state": "已退"}']
    assert "iVBOR" not in within.inner_text()


@pytest.mark.parametrize("width", [1280, 390])
def test_the_report_draws_markdown_with_its_marks_and_switches_to_the_raw_text(show, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    before = f"😀\n{MARKDOWN}"
    after = before.replace("十四天", "九天").replace("| 0 |", "| 15 |")
    case = show(one_case(Case("a", "?"), Reply(before), Reply(after)))
    old, new = case.locator(".sides .text").all()
    check_markdown(old)
    assert new.locator("strong ins, td ins").all_inner_texts() == ["九", "15"]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    case.get_by_role("button", name="Raw text").click()
    assert (old.text_content(), new.text_content()) == (before, after)
    assert new.locator("ins").all_inner_texts() == ["九", "15"]
    case.get_by_role("button", name="Raw text", pressed=True).click()
    check_markdown(old)


def test_a_search_finds_a_text_as_typed_and_as_drawn(show, page):
    show(one_case(Case("a", "?"), Reply(MARKDOWN), Reply("No.")))
    assert [is_found(page, words) for words in ("期限是十四天", "2*3*4", "thead")] == [True, True, False]


def test_a_difference_in_signs_alone_is_pointed_out(show):
    case = show(one_case(Case("a", "?"), Reply("## Refunds take time"), Reply("### Refunds take time")))
    assert "Only Markdown signs or spacing are marked here." in case.inner_text()


def test_past_its_limit_the_report_says_that_it_draws_no_markdown(show, page, monkeypatch):
    monkeypatch.setattr(texts, "MAX_MARKDOWN", 5)
    first = show(made.compared({"all": [(1, 0)] * 2}, text=" **now**"))
    assert first.locator(".text strong").all_inner_texts() == ["now"] * 3
    second = page.locator(".case").nth(1)
    assert "Question 1? **now**" in second.inner_text()
    assert second.locator(".text strong").count() == 0
    assert "draws no Markdown" in second.inner_text() and "draws no Markdown" not in first.inner_text()


def test_the_report_tells_a_call_from_its_imitation_and_ignores_its_spelling(show, page):
    before = Reply("Done.", tool_calls=(ToolCall("refund", ESCAPED), ToolCall("mail", '{"to":"ana"}')))
    after = Reply(f"tool call: {CALL}", tool_calls=(ToolCall("mail", '{"to": "bo"}'),))
    old, new = show(one_case(Case("a", "?"), before, after)).locator(".sides > *").all()
    assert old.locator(".step .said").all_inner_texts() == [CALL, 'mail({"to": "ana"})']
    assert new.locator(".step .said").all_inner_texts() == ['mail({"to": "bo"})']
    assert new.locator(".step ins").all_inner_texts() == ["bo"]

    spelt = [Reply("", tool_calls=(ToolCall("refund", arguments),)) for arguments in (ESCAPED, SPACED)]
    case = show(one_case(Case("a", "?"), *spelt))
    assert "the same output" in case.inner_text() and "empty" not in case.inner_text()
    assert case.locator("ins, del").count() == 0
    assert is_found(page, "张伟")


def test_a_call_is_never_read_as_markdown_though_the_same_text_is(show):
    typed = 'mail({"body": "a **b** c"})'
    case = show(
        one_case(Case("a", "?"), Reply(typed), Reply("", tool_calls=(ToolCall("mail", typed[5:-1]),)))
    )
    assert case.locator(".text strong").all_inner_texts() == ["b"]
    assert case.locator(".step .said").inner_text() == typed


def test_the_report_opens_a_chat_at_the_turn_being_answered(show, page):
    check_chat(show(one_case(Case("a", "多久到账？", tuple(ANTHROPIC_CHAT)), Reply("A"), Reply("B"))))
    assert is_found(page, "张伟") and is_found(page, "已退")

    earlier = [{"role": role, "content": "word " * 150} for role in ("user", "assistant")] * 50
    long = Case("a", "多久到账？", (OPENAI_CHAT[0], *earlier, OPENAI_CHAT[-1]))
    case = show(one_case(long, Reply("A"), Reply("B")))
    assert case.locator(".chat .said:visible").all_inner_texts() == ["多久到账？"]
    assert case.locator(".system .said").text_content() == "Be brief."
    assert f"The report leaves out {102 - case.locator('.chat .entry').count()} turns." in case.inner_text()


def test_the_labelling_page_shows_them_the_same_way(jurat, page):
    width = 390
    reply = f"jurat.Reply({MARKDOWN!r}, tool_calls=[jurat.ToolCall('refund', {ESCAPED!r})])"
    Path("bots.py").write_text(f"import jurat\ndef bot(input): return {reply}\n", encoding="utf-8")
    write_project(
        cases=2,
        case=lambda i: {"input": None, "messages": OPENAI_CHAT, "context": f"Policy {i}"},
        systems={"bot": {"python": "bots:bot"}},
        gate=None,
    )
    in_a_thread(jurat, "run")
    page.set_viewport_size({"width": width, "height": 800})
    with labelling() as (_, address):
        page.goto(address)
        output = page.locator("#outputs .text")
        expect(output).to_be_visible()
        check_markdown(output)
        assert page.locator("#outputs .step .said").all_inner_texts() == [CALL]
        check_chat(page.locator("#case"))
        assert page.evaluate("document.documentElement.scrollWidth") == width
        step = page.request.get(f"{address}state").json()["step"]
        assert step["conversation"][2] == {
            "role": "assistant",
            "text": f"assistant: One moment.\ntool call: {CALL}",
        }
        assert step["outputs"][0].endswith(f"\ntool call: {CALL}")
        assert "call_1" not in json.dumps(step)

        page.get_by_role("button", name="Raw text").click()
        assert output.text_content() == MARKDOWN
        page.keyboard.press("p")
        expect(page.locator("#count")).to_contain_text("1 of")
        assert output.text_content() == MARKDOWN


GOODBYE = {"role": "user", "content": "Bye."}
HANDOVER = [
    {"role": "user", "content": "Get me a person."},
    {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "1", "function": {"name": "transfer", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "Transferred."},
]


@pytest.mark.parametrize(
    ("ending", "text", "answered"),
    [
        ([], "Refunded.", "The last."),
        ([GOODBYE], "Refunded.", "The last."),
        (HANDOVER, "Refunded.", "The last."),
        ([*HANDOVER, GOODBYE], "Refunded.", "The last."),
        (HANDOVER, "Ana will take over.", "Get me a person."),
    ],
)
def test_the_report_sets_a_conversation_s_last_reply_under_the_turn_that_it_answers(
    show, ending, text, answered
):
    said = enumerate(["Which order?", "The last.", "Refunded."])
    reply = Reply(
        text, messages=[{"role": ("assistant", "user")[i % 2], "content": t} for i, t in said] + ending
    )
    old, new = show(one_case(Case("a", "Help"), reply, Reply("No."))).locator(".sides > *").all()[:2]
    assert old.locator(".text").all_inner_texts() == [answered, text]
    assert new.locator(".text").all_inner_texts() == ["No."]


@pytest.mark.parametrize(("apply_to", "earlier"), [("last", []), ("every", ["Re: What is 0?"])])
def test_a_rater_s_conversation_is_folded_only_where_the_last_reply_alone_counts(
    jurat, page, apply_to, earlier
):
    Path("bots.py").write_text("def bot(input): return f'Re: {input}'\n")
    write_project(
        cases=1,
        metric=TONE | {"apply_to": apply_to},
        systems={"bot": {"python": "bots:bot"}},
        conversation={"turns": ["And then?"]},
        gate=None,
    )
    in_a_thread(jurat, "run")
    with labelling() as (_, address):
        page.goto(address)
        expect(page.locator("#outputs .said:visible")).to_have_text([*earlier, "And then?", "Re: And then?"])
        assert page.locator("#outputs .said").first.text_content() == "Re: What is 0?"


JUDGE = """
import json

def judge(prompt):
    scores = {"tone": {"reason": "It scolds the customer.", "score": 1}}
    failed = ["leak"] * ("Certainly" in prompt)
    return json.dumps({"scores": scores, "reason": "It gives an address.", "hard_fails": failed})
"""


def test_a_rubric_s_reasons_are_in_view(jurat, page):
    Path("graders.py").write_text(JUDGE)
    dimension = {"range": [0, 2], "anchors": {0: "Rude.", 1: "Curt.", 2: "Kind."}}
    rubric = {"dimensions": {"tone": dimension}, "hard_fails": {"leak": "It leaks data."}}
    write_project(cases=1, metric={"type": "rubric", "python": "graders:judge", "rubric": rubric})
    in_a_thread(jurat, "run", "--html", "report.html")
    page.goto(Path("report.html").resolve().as_uri())
    reasons = page.locator(".case .sides > *").last.locator(".score:visible").all_inner_texts()
    assert [" ".join(reason.split()) for reason in reasons[1:]] == [
        "1 right.tone It scolds the customer.",
        "fail right.hard_fail leak. It gives an address.",
    ]
    listed = in_a_thread(jurat, "show", "--broken").out
    assert listed.count("right.tone: 1  It scolds the customer.") == 2
    assert listed.count("right.hard_fail") == 1
