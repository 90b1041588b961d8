"""A calibration's disagreements show their texts as the report and the labelling page do."""

# ruff: noqa: F811
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from display.samples import CALL, ESCAPED, MARKDOWN, OPENAI_CHAT
from support import full_results as made
from support.browser import browser, page  # noqa: F401
from support.labelling import TONE, label_by_sheet, write_project


def calibrated(jurat):
    """What the terminal lists, where the judge passes every output and every label fails it."""
    text = f"{MARKDOWN}\n\n{made.HOSTILE[:60]}"
    reply = f"jurat.Reply({text!r}, tool_calls=[jurat.ToolCall('refund', {ESCAPED!r})])"
    Path("bots.py").write_text(f"import jurat\ndef bot(input): return {reply}\n", encoding="utf-8")
    write_project(
        cases=8,
        metric=TONE | {"python": "judges:always"},
        case=lambda i: {"input": None, "messages": OPENAI_CHAT, "context": f"Policy {i}"},
        systems={"bot": {"python": "bots:bot"}},
        gate=None,
    )
    jurat("run")
    label_by_sheet(jurat, label=lambda row: "fail")
    return jurat("calibrate", "--disagreements", "--html", "c.html").out


@pytest.mark.browser
def test_in_the_terminal_and_on_the_page(jurat, page):
    with ThreadPoolExecutor(1) as thread:
        listed = " ".join(thread.submit(calibrated, jurat).result().split())
    assert f"assistant: One moment. tool call: {CALL} assistant: Done." in listed
    assert f"Steps: tool call: {CALL}" in listed

    page.goto(Path("c.html").resolve().as_uri())
    page.locator("details:has([data-view])").evaluate_all(
        "folds => folds.forEach((fold) => (fold.open = true))"
    )
    first = page.locator("[data-view]").first
    assert first.locator(".chat .said:visible").all_inner_texts() == ["多久到账？"]
    assert first.locator(".shown-output .step .said").all_inner_texts() == [CALL]
    assert first.locator("td").first.inner_text() == "支付宝"
    assert page.locator("main img").count() == 0
    first.get_by_role("button", name="Raw text").click()
    assert first.locator(".shown-output > .text").text_content().startswith(MARKDOWN)
