"""A rubric on the labelling page: a control for each part, and a total that the server computes."""

import pytest
from playwright.sync_api import expect
from support.label_page import (
    after_a_look,
    open_with_stopped_clock,
    opened_batch,
    served,
    stored_labels,
)
from support.labelling import write_project

from jurat.labels.batch import Answer, Rater

pytestmark = pytest.mark.browser

RUBRIC = {
    "dimensions": {
        "right": {
            "description": "Whether it is <b>true</b>.",
            "range": [1, 3],
            "anchors": {1: "Wrong.", 2: "Partly right:\none slip.", 3: "正确。"},
        },
        "clear": {"range": [0, 10], "anchors": {"0-4": "Muddled.", "5-10": "Plain."}},
        "brief": {"range": [0, 20], "anchors": {"0-9": "Long.", "10-20": "Short."}},
    },
    "hard_fails": {"rude": "It insults the user."},
    "caps": {"unsourced": {"when": "It names no source.", "at_most": 15}},
    "notes": ["Judge the content."],
}


@pytest.fixture
def project(jurat):
    write_project(cases=4, metric={"type": "rubric", "python": "judges:three", "rubric": RUBRIC})
    jurat("run")


def saved():
    return [(label.value, dict(label.parts)) for label in stored_labels()]


def parts(right, clear, brief, hard_fail=0, cap=0):
    return {"right": right, "clear": clear, "brief": brief, "hard_fail": hard_fail, "cap.unsourced": cap}


def test_by_keyboard_alone(project, page):
    total = page.locator("#total")
    with served() as address:
        open_with_stopped_clock(page, address)
        for words in (
            "Whether it is <b>true</b>.",
            "正确。",
            "one slip.",
            "Muddled.",
            "It insults the user.",
        ):
            expect(page.locator("#parts").get_by_text(words).first).to_be_visible()
        page.keyboard.type("4")
        expect(page.locator("#notice")).to_have_text("right goes from 1 to 3.")
        page.keyboard.type("3\n")
        expect(page.locator("#notice")).to_contain_text("Not saved yet: give clear")
        page.keyboard.type("1021\n")
        expect(page.locator("#notice")).to_contain_text("give brief a whole number from 0 to 20")
        page.keyboard.type("12")
        expect(total).to_have_text("Total 25 of 33")
        page.keyboard.press("a")
        expect(total).to_have_text("Total 15 of 33")
        page.keyboard.type("\n\n")
        after_a_look(page)
        expect(page.locator("#status")).to_have_text("Saved: 15")
        expect(total).to_have_text("0 of 3 graded")
        assert saved() == [(15, parts(3, 10, 12, cap=1))]

        page.keyboard.press("u")
        after_a_look(page)
        expect(total).to_have_text("Total 15 of 33")
        page.keyboard.type("a2")
        page.keyboard.press("Backspace")
        page.keyboard.type("1\n")
        after_a_look(page)
        page.keyboard.type("21\n0\n")
        after_a_look(page)
        page.keyboard.type("h\n")
        after_a_look(page)
    assert saved() == [(23, parts(1, 10, 12)), (3, parts(2, 1, 0)), (1, {"hard_fail": 1, "cap.unsourced": 0})]


def test_on_a_phone_a_dispute_shows_each_raters_parts_and_is_settled_by_touch(project, page):
    with opened_batch() as batch, batch.book.writing():
        key = next(iter(batch.items))
        batch.save(Rater("ana"), {key: Answer(31, "", tuple(parts(3, 9, 19).items()))})
        batch.save(Rater("bo"), {key: Answer(1, "Rude.", tuple(parts(2, 2, 19, hard_fail=1).items()))})
    page.set_viewport_size({"width": 390, "height": 844})
    with served("cy", settle=True) as address:
        open_with_stopped_clock(page, address)
        assert page.locator("#votes li").all_text_contents() == [
            "ana: 31 (right 3, clear 9, brief 19)",
            "bo: 1 (right 2, clear 2, brief 19, Hard fail) “Rude.”",
        ]
        expect(page.locator(".anchor", has_text="正确。").locator(".chosen-by")).to_have_text(["ana"])
        page.locator("#parts").get_by_text("正确。").first.click()
        page.get_by_role("group", name="clear").get_by_label("7").click()
        page.get_by_role("spinbutton", name="brief").fill("19")
        expect(page.locator("#total")).to_have_text("Total 29 of 33")
        for part in ("#outputs h2", "#total"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#notice")).to_contain_text("tick any of these that holds")
        expect(page.get_by_role("checkbox").last).to_be_in_viewport()
        page.get_by_role("button", name="Save").dblclick()
        after_a_look(page)
        expect(page.locator("#pause")).to_contain_text("Nothing more to settle")
    with opened_batch() as batch:
        settled = batch.ratings()[key].settled
    assert (settled.value, dict(settled.parts)) == (29, parts(3, 7, 19))


def test_the_server_checks_the_parts_and_still_takes_a_total_alone(project, page):
    with served() as address:

        def post(**body):
            handle = page.request.get(f"{address}state").json()["step"]["handle"]
            return page.request.post(f"{address}answer", data={"handle": handle, **body})

        for body, message in [
            ({}, "not a label"),
            ({"parts": {"right": 3}}, "no value for 'clear'"),
            ({"parts": parts(4, 1, 1)}, "'right' takes a whole number from 1 to 3"),
            ({"parts": parts(2.5, 1, 1)}, "'right' takes a whole number"),
            ({"parts": parts(2, 1, 1, hard_fail=2)}, "'hard_fail' takes a whole number from 0 to 1"),
            ({"parts": parts(2, 1, 1) | {"tone": 1}}, "no part 'tone'"),
            ({"parts": parts(2, 1, 1), "value": 30}, "not the total"),
        ]:
            refused = post(**body)
            assert (refused.status, message in refused.text()) == (400, True)
        assert (post(parts=parts(2, 1, 1)).status, post(value=7).status) == (200, 200)
    assert saved() == [(4, parts(2, 1, 1)), (7, {})]
