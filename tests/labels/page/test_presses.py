"""On the labelling page, one press is one label, and the next output opens where it can be read."""

import pytest
from playwright.sync_api import expect
from support.label_page import (
    after_a_look,
    open_with_stopped_clock,
    opened_batch,
    reply_drawn,
    served,
    stored_labels,
)
from support.labelling import PAIRWISE, TONE, rubric, write_project

from jurat.labels.batch import Answer, Rater

pytestmark = pytest.mark.browser


def values():
    return [label.value for label in stored_labels()]


@pytest.mark.parametrize(
    ("metric", "name", "key", "value"),
    [(TONE, "Pass", "p", 1), (TONE, "Skip", "s", None), (PAIRWISE, "Tie", "t", 0), (rubric(5), "4", "4", 4)],
)
def test_a_double_press_gives_one_label_and_says_so(jurat, page, metric, name, key, value):
    write_project(cases=10, metric=metric)
    jurat("run")
    control = page.locator("footer button", has_text=name)
    with served() as address:
        open_with_stopped_clock(page, address)
        box = control.bounding_box()

        def click(count=1):
            page.mouse.move(box["x"] + 9, box["y"] + 9)
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)

        # Two taps, two strokes of a key, and a double click that the system allows 900 ms for.
        doubles = [
            (click, 450, click),
            (lambda: page.keyboard.press(key), 250, lambda: page.keyboard.press(key)),
            (click, 900, lambda: click(2)),
        ]
        for done, (first, gap, second) in enumerate(doubles, 1):
            first()
            reply_drawn(page)
            expect(page.locator("#notice")).to_be_empty()
            page.clock.run_for(gap)
            second()
            expect(page.locator("#notice")).to_contain_text("A press was ignored")
            after_a_look(page)
            expect(page.locator("#count")).to_contain_text(f"{done} of")
    assert values() == [value] * 3


def test_a_slow_server_and_a_quick_rater(jurat, page):
    write_project(cases=10)
    jurat("run")
    held = []
    with served() as address:
        page.route("**/answer", lambda route: held.append(route), times=1)
        open_with_stopped_clock(page, address)
        page.keyboard.press("p")
        page.clock.run_for(5000)
        page.keyboard.press("p")
        expect(page.locator("#notice")).to_contain_text("still being saved")
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()
        reply_drawn(page)
        # The impatient press that arrives just as the next output does.
        page.keyboard.press("p")
        expect(page.locator("#notice")).to_contain_text("so soon after the last")
        for key in "ffpp":
            page.clock.run_for(300)
            page.keyboard.press(key)
            reply_drawn(page)
        assert values() == [1, 0, 0, 1, 1]
        # A slip can be undone at once, but a double press of Undo takes back one label.
        for _ in range(2):
            page.keyboard.press("u")
            reply_drawn(page)
    assert values() == [1, 0, 0, 1]


def test_one_and_zero_are_a_ten(jurat, page):
    write_project(cases=10, metric=rubric(10))
    jurat("run")
    with served() as address:
        open_with_stopped_clock(page, address)
        typed = [("1", 0, "0"), ("1", 950, "0"), ("0",), ("1", "Enter"), ("1", "1", 1000), ("1", "7")]
        for presses in [*typed, ("1", "u", 2000, "2"), ("1", 1000)]:
            page.clock.run_for(1000)
            for each in presses:
                (page.keyboard.press if isinstance(each, str) else page.clock.run_for)(each)
            after_a_look(page)
        page.keyboard.press("0")
        expect(page.locator("#notice")).to_contain_text("If you meant 10, undo it")
    assert values() == [10, 10, 10, 1, 1, 7, 2, 1]


def test_a_double_enter_saves_one_typed_grade_and_does_not_leave_the_last_screen(jurat, page):
    write_project(cases=1, metric=rubric(12))
    jurat("run")
    with served() as address:
        open_with_stopped_clock(page, address)
        for grade in ("10", "3"):
            page.keyboard.type(f"{grade}\n")
            reply_drawn(page)
            page.keyboard.press("Enter")
            expect(page.locator("#notice")).to_contain_text("A press was ignored")
            after_a_look(page)
        expect(page.locator("#pause")).to_contain_text("That was the last one")
    assert values() == [10, 3]


@pytest.mark.parametrize(("metric", "key", "height"), [(TONE, "p", 844), (PAIRWISE, "t", 600)])
def test_on_a_phone_the_next_output_opens_at_its_top_and_messages_fit(jurat, page, metric, key, height):
    long = "\n\n".join(f"Paragraph {n}." for n in range(80))
    write_project(
        cases=4,
        metric=metric | {"criterion": "The answer is right. " * 30},
        case=lambda i: {"context": long},
        texts=lambda i: (f"Old {i}\n\n{long}", f"New {i}\n\n{long}"),
    )
    jurat("run")
    page.set_viewport_size({"width": 390, "height": height})
    down = False
    # A route that is added to an open page can miss the next request.
    page.route("**/answer", lambda route: route.abort() if down else route.continue_())
    with served("a-rater-with-quite-a-long-name") as address:
        open_with_stopped_clock(page, address)
        for _ in range(2):
            page.locator("#outputs > div").last.evaluate("(last) => last.scrollIntoView(false)")
            expect(page.locator("#outputs h2").first).not_to_be_in_viewport()
            page.keyboard.press(key)
            reply_drawn(page)
            page.keyboard.press(key)
            after_a_look(page)
            for part in ("#outputs h2", "#status", "#notice", "#choices", "#others"):
                expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
            assert page.locator("#outputs").bounding_box()["height"] > height / 5
        expect(page.locator("#status")).to_contain_text("Saved")
        for control in page.locator("#choices button").all():
            assert control.evaluate(
                "(b) => b.scrollHeight <= b.clientHeight && b.scrollWidth <= b.clientWidth"
            )
        assert page.locator("#status").evaluate("(status) => status.scrollWidth <= status.clientWidth")
        down = True
        page.keyboard.press(key)
        for part in ("#problem", "#outputs h2", "#choices"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_undo_belongs_to_its_tab_and_ends_when_another_rater_settles_first(jurat, page):
    write_project(cases=6)
    jurat("run")
    with opened_batch() as batch, batch.book.writing():
        keys = list(batch.items)
        batch.save(Rater("ana"), dict.fromkeys(keys, Answer(1.0)))
        batch.save(Rater("bo"), {key: Answer(float(key != keys[0])) for key in keys[:8]})
    with served("bo") as address:
        open_with_stopped_clock(page, address)
        undo = page.get_by_role("button", name="Undo")
        expect(undo).to_be_disabled()
        page.keyboard.press("p")
        after_a_look(page)
        expect(undo).to_be_enabled()
        other = page.context.new_page()
        other.goto(address)
        expect(other.get_by_role("button", name="Undo")).to_be_disabled()
        other.close()

        page.keyboard.press("p")
        after_a_look(page)
        expect(page.locator("#dispute")).to_contain_text("The common round is over")
        expect(undo).to_be_disabled()
        with opened_batch() as batch, batch.book.writing():
            batch.save(Rater("ana"), {keys[0]: Answer(1.0)}, "settled")
        page.keyboard.press("f")
        after_a_look(page)
        expect(page.locator("#notice")).to_contain_text("had just been settled by another rater")
        page.keyboard.press("u")
        expect(page.locator("#notice")).to_contain_text("There is nothing to undo")
    assert sum(label.rater == "bo" for label in stored_labels()) == 10
