"""The labelling page in real Chromium, against `jurat label` in its own process."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect
from support.label_page import without_waits
from support.labelling import (
    NEW,
    OLD,
    PAIRWISE,
    TONE,
    label_by_sheet,
    labelling,
    rubric,
    truth,
    write_project,
)

pytestmark = pytest.mark.browser


def press(page, key, done):
    """Press a key, and wait until the page has drawn the server's answer."""
    page.keyboard.press(key)
    expect(page.locator("#count")).to_contain_text(re.compile(f"^{done} of"))


def outputs(page):
    return page.locator("#outputs .text").all_text_contents()


def start(page, address):
    without_waits(page)
    page.goto(address)
    expect(page.locator("#outputs .text").first).to_be_visible()


def label_all(page):
    """Returns how many labels had been given at each break."""
    done, total = map(int, page.inner_text("#count").split(" of "))
    breaks = []
    for given in range(done, total):
        if page.is_visible("#pause"):
            breaks.append(given)
            page.keyboard.press("p")
            page.keyboard.press("Enter")
        press(page, truth(outputs(page)[0])[0], given + 1)
    return breaks


def test_from_the_first_key_to_the_corrected_verdict_and_blind_throughout(jurat, page):
    write_project()
    assert jurat("run", "--json").json["verdict"] == "pass"
    received = []
    page.on("response", lambda reply: received.append((reply.url, str(reply.headers), reply.text())))
    with labelling("--rater", "ana") as (process, address):
        start(page, address)
        expect(page.locator("#criterion")).to_have_text("The answer is right.")
        first = outputs(page)
        page.keyboard.press("n")
        page.keyboard.type("surely false")
        page.keyboard.press("Enter")
        press(page, "s", 1)
        press(page, "u", 0)
        assert (outputs(page), page.input_value("#note")) == (first, "surely false")
        assert [n // 5 for n in label_all(page)] in ([5], [5, 10])
        expect(page.locator("#pause")).to_contain_text(
            "We showed you 1 of them twice, and you gave the same label to 1"
        )
        page.keyboard.press("Enter")
        expect(page.locator("#pause")).to_contain_text("Your labels are saved")
        printed, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "52 of 52 labelled" in printed
    assert "BLOCK" in printed
    assert jurat("run").code == 1

    assert all(url.startswith(address) for url, _, _ in received)
    for secret in (OLD, NEW, "case-id", "slice-name", "OLD-VERDICT", "JUDGE-REASON", "changed:", "same:"):
        assert secret not in str(received)
    steps = [
        step for url, _, text in received if url.endswith("answer") and (step := json.loads(text)["step"])
    ]
    assert {key for step in steps for key in step} == {
        *("handle", "note", "input", "conversation", "context", "references", "columns", "outputs")
    }


def test_what_the_page_receives_does_not_depend_on_the_judge_or_on_which_system_is_which(jurat, page):
    def received(**project):
        write_project(cases=8, broken=4, changed=8, **project)
        jurat("run")
        states = []

        def keep(reply):
            if reply.url.endswith(("state", "answer")):
                states.append(re.sub(r'"handle": "\w+"|"rater": "\w+"', "", reply.text()))

        page.on("response", keep)
        with labelling("--rater", f"r{len(project)}") as (_, address):
            start(page, address)
            label_all(page)
            page.wait_for_timeout(100)
        page.remove_listener("response", keep)
        return states

    plain = received()
    swapped = {"baseline": NEW, "candidate": OLD}
    assert len(plain) == 17
    assert received(metric=TONE | {"python": "judges:never"}, gate=swapped) == plain


def test_keys_work_under_an_input_method_and_a_held_key_counts_once(jurat, page):
    write_project(cases=4)
    jurat("run")
    with labelling("--json") as (process, address):
        start(page, address)
        keyboard = page.context.new_cdp_session(page)

        def key(**event):
            keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **event})

        key(key="Process", code="KeyP", windowsVirtualKeyCode=229)
        expect(page.locator("#status")).to_have_text("Saved: Pass")
        key(key="ㄹ", code="KeyF")
        expect(page.locator("#status")).to_have_text("Saved: Fail")
        key(key="f", code="KeyF", autoRepeat=True)
        key(key="ㅜ", code="KeyN")
        keyboard.send("Input.imeSetComposition", {"text": "bu dui", "selectionStart": 6, "selectionEnd": 6})
        key(key="Enter", code="Enter", windowsVirtualKeyCode=229)
        keyboard.send("Input.insertText", {"text": "不对"})
        expect(page.locator("#note")).to_be_focused()
        expect(page.locator("#note")).to_have_value("不对")
        page.keyboard.press("Escape")
        press(page, "F", 3)

        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate(timeout=60)
        page.keyboard.press("p")
        expect(page.locator("#problem")).to_contain_text("not saved")
    assert (process.returncode, json.loads(printed)["labelled"]) == (130, 3)


def test_pairs_with_a_conversation_and_text_that_looks_like_code(jurat, page):
    hostile = "</script><img src=x onerror=alert(1)> <b>粗体</b>"
    turns = [
        {"role": "user", "content": "안녕"},
        {"role": "assistant", "content": hostile},
        {"role": "user", "content": "Dalej?"},
    ]
    write_project(
        cases=10,
        metric=PAIRWISE,
        case=lambda i: {
            "input": None,
            "messages": turns,
            "context": f"Policy {i}",
            "reference": ["One", "Two"],
        },
        texts=lambda i: (f"{hostile} (correct)", "(wrong)"),
    )
    jurat("run")
    with labelling() as (_, address):
        start(page, address)
        assert page.locator("#case .text").all_text_contents()[:5] == [
            "안녕",
            hostile,
            "Dalej?",
            "One",
            "Two",
        ]
        assert sorted(outputs(page)) == ["(wrong)", f"{hostile} (correct)"]
        assert page.locator("img, b").count() == 0
        press(page, "t", 1)
        for given in range(1, 10):
            press(page, "a" if truth(outputs(page)[0]) == "pass" else "b", given + 1)
    found = jurat("run", "--json").json["metrics"]["right"]["corrected"]
    assert found["difference"]["estimate"] == pytest.approx(-0.9)


@pytest.mark.parametrize(
    ("high", "keys", "saved"), [(5, ["9", "4"], "4"), (12, [*"13", "Enter", "Backspace", "1", "Enter"], "11")]
)
def test_grades_by_key_or_typed(jurat, page, high, keys, saved):
    write_project(cases=4, metric=rubric(high))
    jurat("run")
    with labelling() as (_, address):
        start(page, address)
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#status")).to_have_text(f"Saved: {saved}")
        expect(page.locator("#count")).to_have_text("1 of 8")


def test_two_raters_settle_a_disagreement(jurat, page):
    write_project(cases=20, broken=1, changed=1)
    jurat("run")
    label_by_sheet(jurat, "--identical", 0)
    label_by_sheet(jurat, rater=("--rater", "bo"), label=lambda row: "pass")
    with labelling("--settle", "--rater", "cy") as (_, address):
        start(page, address)
        assert page.locator("#votes li").all_text_contents() == ["ana: Fail", "bo: Pass"]
        page.keyboard.press("f")
        expect(page.locator("#pause")).to_contain_text("Nothing more to settle")
    assert jurat("run", "--json").json["metrics"]["right"]["corrected"]["difference"]["estimate"] == -1 / 20
