"""On a phone, a rater sees what was asked, and is led to each reply that lies below the pane's edge."""

from pathlib import Path

import pytest
from display.samples import OPENAI_CHAT
from playwright.sync_api import expect
from support.browser import browser, page  # noqa: F401
from support.label_page import open_with_stopped_clock, reply_drawn, served, stored_labels
from support.labelling import NEW, OLD, PAIRWISE, rubric, write_project

# ruff: noqa: F811
pytestmark = pytest.mark.browser

PHONE = {"width": 390, "height": 700}

AGENTS = """
import jurat

def agent(text):
    calls = [{"id": str(n), "function": {"name": "find", "arguments": "{}"}} for n in range(12)]
    return jurat.Reply(text + "\\nMore." * 40, messages=[{"role": "assistant", "tool_calls": calls}])

def old(input): return agent("Old.")
def new(input): return agent("New.")
"""


def test_the_turn_being_answered_is_in_view_beside_a_rubric(jurat, page):
    chat = [{"role": "system", "content": "**Be brief.**"}, *OPENAI_CHAT[1:]]
    write_project(
        cases=1, metric=rubric(5) | {"rubric": "policy_qa"}, case=lambda i: {"input": None, "messages": chat}
    )
    jurat("run")
    page.set_viewport_size(PHONE)
    with served() as address:
        open_with_stopped_clock(page, address)
        for part in ("#case .earlier > summary", "#case .chat > .user > .text"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        expect(page.locator("#below")).to_be_hidden()


def test_a_button_leads_to_each_reply_and_output_below_and_gives_no_label(jurat, page):
    Path("agents.py").write_text(AGENTS)
    systems = {OLD: {"python": "agents:old"}, NEW: {"python": "agents:new"}}
    write_project(cases=2, metric=PAIRWISE, systems=systems)
    jurat("run")
    page.set_viewport_size(PHONE)
    with served() as address:
        open_with_stopped_clock(page, address)
        for name, place in [("Reply", 0), ("Output B", 0), ("Reply", 1)]:
            heading = page.get_by_role("heading", name=name).nth(place)
            expect(heading).not_to_be_in_viewport()
            page.get_by_role("button", name=f"{name} ↓").click()
            expect(heading).to_be_in_viewport(ratio=0.99)
        expect(page.locator("#below")).to_be_hidden()
        assert stored_labels() == []
        page.keyboard.press("t")
        expect(page.locator("#below")).to_have_text("Reply ↓")


def test_after_a_tap_the_next_output_does_not_look_labelled(jurat, browser):
    write_project(cases=2)
    jurat("run")
    with browser.new_context(viewport=PHONE, is_mobile=True, has_touch=True) as phone, served() as address:
        tab = phone.new_page()
        open_with_stopped_clock(tab, address)
        tab.get_by_role("button", name="Pass").tap()
        reply_drawn(tab)
        tab.get_by_role("button", name="Pass").hover()
        expect(tab.get_by_role("button", name="Pass")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
