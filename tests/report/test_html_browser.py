# ruff: noqa: F811
import pytest
from support import full_results as made
from support.browser import browser, page  # noqa: F401

import jurat
from jurat.report.html.page import write_report

pytestmark = pytest.mark.browser

FAINTEST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3)
    .map((c) => (c / 255 <= 0.04045 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body :is(a, p, h1, h2, td, th, small, span, ins, del, dt)")]
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture
def show(page, tmp_path):
    """Opens a report, which must ask for nothing else and have nothing refused by its own policy."""
    path, asked, logged = tmp_path / "report.html", set(), []
    page.on("request", lambda request: asked.add(request.url))
    page.on("console", lambda message: logged.append(message.text))

    def open_report(full):
        write_report(path, full)
        page.goto(path.as_uri())

    yield open_report
    assert asked == {path.as_uri()}
    assert logged == []


def listed(page):
    return page.locator(".case > summary strong").all_inner_texts()


@pytest.mark.parametrize("verdict", made.VERDICTS)
def test_the_first_screen_is_enough_and_readable_in_light_and_dark(show, page, verdict):
    show(made.VERDICTS[verdict]())
    assert page.locator("h1").inner_text().startswith(verdict.upper())
    tiles = page.locator(".tiles").bounding_box()
    assert tiles["y"] + tiles["height"] < 800
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(FAINTEST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2


@pytest.mark.parametrize("make", [made.block, made.hostile])
def test_a_phone_never_scrolls_sideways(show, page, make):
    page.set_viewport_size({"width": 360, "height": 740})
    show(make())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".forest").bounding_box()["width"] <= 360


def test_an_interval_that_blocks_lies_beyond_its_margin(show, page):
    show(made.block())
    for name, beyond in (("refunds", True), ("grounded", False)):
        row = page.locator(".forest tr", has_text=name)
        span, margin = row.locator(".span").bounding_box(), row.locator(".mark").bounding_box()
        assert (span["x"] + span["width"] < margin["x"]) == beyond


def test_broken_cases_come_first_side_by_side_with_changes_and_reasons(show, page):
    show(made.block(text=" 😀 退款"))
    first = page.locator(".case").first
    assert first.locator(".badge").first.inner_text() == "broken"
    assert (first.locator("del").inner_text(), first.locator("ins").inner_text()) == ("14", "30")
    old, new = (side.bounding_box() for side in first.locator(".sides > *").all())
    assert old["y"] == new["y"] and old["x"] < new["x"]
    assert "The policy says 14 days." in first.locator(".why").last.inner_text()


def test_marks_stay_in_place_after_characters_beyond_the_basic_plane(show, page):
    full = made.compared({"all": [(1, 0)]}, answers=("😀😀退款期限是十四天。", "😀😀退款期限是九天。"))
    show(full)
    assert page.locator(".case ins").all_inner_texts() == ["九"]


def test_filters_and_search(show, page):
    show(made.block())
    page.locator(".forest tr", has_text="refunds").get_by_role("link", name="10").click()
    assert listed(page) == [f"case-{i:05}" for i in range(20, 30)]
    page.get_by_label("Search").fill("QUESTION 27?")
    assert listed(page) == ["case-00027"]
    page.get_by_label("Search").fill("")
    page.locator("#slice").select_option("other")
    assert page.get_by_role("status").inner_text() == "0 of 200 cases."
    page.locator("#change").select_option("fixed")
    assert len(listed(page)) == 10


def test_the_keyboard_is_enough(show, page):
    show(made.compared({f"slice {i}": [(1, 1)] * 8 for i in range(12)}))
    page.get_by_role("button", name="12 slices").focus()
    page.keyboard.press("Enter")
    assert page.locator(".forest").get_by_text("slice 11").is_visible()
    page.keyboard.press("/")
    page.keyboard.type("case-0001")
    assert len(listed(page)) == 10
    page.locator(".case > summary").nth(8).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator(".case").last.get_by_text("Refunds take 14 days.").first.wait_for()


def test_ten_thousand_cases_are_all_found_and_few_are_drawn(show, page):
    show(made.compared({f"slice {i}": [(1, 1)] * 990 + [(1, 0)] * 10 for i in range(10)}))
    assert page.get_by_role("status").inner_text() == "10,000 of 10,000 cases; the first 50 are shown."
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 100
    page.get_by_label("Search").fill("case-09989")
    assert listed(page) == ["case-09989"]


def test_a_users_text_stays_text(show, page):
    show(made.hostile())
    page.locator(".forest tr", has_text="critical").get_by_role("link", name="12").click()
    assert len(listed(page)) == 12
    assert "</script><img src=x onerror=alert(1)>" in page.locator(".case .sides .text").first.inner_text()
    assert page.locator("img").count() == 0


def test_a_settled_run_shows_its_scope_and_each_cases_tries_with_the_repeats_folded(page, tmp_path):
    def old(input, repeat):
        return "wrong" if int(input) < 10 and (int(input) + repeat) % 3 == 0 else "right"

    def new(input, repeat):
        return "wrong" if int(input) >= 46 else old(input, repeat + 1)

    result = jurat.run(
        cases=[{"id": f"c{i}", "input": str(i), "reference": "right"} for i in range(50)],
        systems={"old": old, "new": new},
        metrics={"right": "exact_match"},
        gate={"baseline": "old", "candidate": "new", "settle": True},
        root=tmp_path,
    )
    result.write(html=tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "these 50 cases only" in page.locator("#scope").inner_text()
    assert listed(page)[:4] == ["c46", "c47", "c48", "c49"]
    first = page.locator(".case").first
    assert first.locator(".tries").inner_text() == "right: passed 4 of 4 before, 0 of 4 now (confirmed)"
    assert first.locator(".sides:visible").count() == 1
    first.get_by_text("Every repeat").click()
    assert first.locator(".sides:visible").count() == 5
    assert "flaky" in page.locator(".case > summary").nth(4).inner_text()
