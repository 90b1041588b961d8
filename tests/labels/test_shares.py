"""Several raters: each one's own count, and a draw that is shared out among them."""

import shutil
from pathlib import Path

import pytest
from support.label_page import opened_batch
from support.labelling import label_by_sheet, read_csv, truth, write_project

from jurat.labels.assignment import Assignment, Share
from jurat.labels.batch import Answer, Rater
from jurat.labels.page.session import LabellingSession
from jurat.report.terminal.labelling import print_page, print_progress

RATERS = ("ana", "bo", "cy")


@pytest.fixture
def project(jurat):
    """80 items, on 40 changed cases. The judge misses that 20 of them broke."""
    write_project(cases=40, broken=20, changed=40, labels="labels.jsonl")
    jurat("run")


def sharing(number):
    return ("--rater", RATERS[number - 1], "--share", f"{number}/3")


def result(jurat):
    return jurat("run", "--json").json["metrics"]["right"]


def give(batch, rater, keys):
    with batch.book.writing():
        labels = {key: Answer(float(truth(batch.replies(key)[0].text) == "pass")) for key in keys}
        batch.save(rater, labels)


def label_next(session, steps=1):
    """Returns whether there was a step."""
    for _ in range(steps):
        if step := session.state()["step"]:
            assert session.answer(step["handle"], float(truth(step["outputs"][0]) == "pass"), "")
    return bool(step)


def test_a_second_rater_who_stops_sees_the_count_that_the_page_showed(project, capsys):
    with opened_batch() as batch:
        give(batch, Rater("ana"), batch.items)
        session = LabellingSession(batch, Rater("bo"))
        label_next(session, 3)
        state, progress = session.state(), session.progress()
    assert (state["done"], state["total"]) == (3, 82)
    assert (progress.left, progress.own.done, progress.own.left, progress.finished) == (0, 3, 79, False)
    print_page(progress, "ADDRESS")
    print_progress(progress, None, ["--rater", "bo"], Path("jurat.yaml"))
    printed, before = capsys.readouterr()
    assert "The page counts to 82 for bo: 80 items, and 2 second looks" in before
    assert printed.startswith('"right": bo has done 3 of 82, 79 to go.')
    assert "jurat label --run 1 --metric right --rater bo" in printed


def test_a_second_raters_part_filled_sheet_shows_their_count_and_no_verdict(project, jurat):
    assert "BLOCK" in label_by_sheet(jurat).out
    done = label_by_sheet(jurat, rater=("--rater", "bo"), first=25)
    assert "bo has done 25 of 80, 55 to go" in done.out
    assert "jurat label --from sheet.csv --rater bo" in done.out
    assert "80 of 80" not in done.out
    assert "BLOCK" not in done.out
    found = jurat("label", "--from", "sheet.csv", "--rater", "bo", "--json").json
    assert (found["labelled"], found["left"]) == (80, 0)
    assert found["own"] == {
        "rater": "bo",
        "share": None,
        "items": 80,
        "second_looks": 0,
        "done": 25,
        "left": 55,
    }
    assert "BLOCK" in label_by_sheet(jurat, rater=("--rater", "bo")).out


@pytest.mark.slow
def test_shares_cover_the_draw_keep_a_case_together_and_survive_a_top_up(jurat):
    def shares():
        for number in (1, 2, 3):
            jurat("label", "--sheet", f"{number}.csv", *sharing(number))
        return [[(row["item"], row["input"]) for row in read_csv(f"{number}.csv")] for number in (1, 2, 3)]

    write_project(cases=60, changed=50)
    jurat("run")
    drawn = jurat("label", "--sheet", "all.csv", "--count", 30, "--identical", 7, "--json").json
    first = shares()
    common = set.intersection(*map(set, first))
    assert len(common) in (10, 11)
    assert all(set(own[: len(common)]) == common for own in first)
    rest = [own[len(common) :] for own in first]
    assert len({row for own in rest for row in own}) == sum(map(len, rest)) == drawn["items"] - len(common)
    cases = [{case for _, case in own} for own in rest]
    assert len(set.union(*cases)) == sum(map(len, cases))
    assert max(map(len, cases)) - min(map(len, cases)) <= 1

    jurat("label", "--sheet", "all.csv", "--count", 45)
    for before, after in zip(first, shares(), strict=True):
        assert (after[: len(before)], len(after) - len(before)) == (before, 10)


def test_uneven_shares_correct_as_one_rater_would_who_had_stopped_at_the_first_gap(jurat):
    """Whatever lies beyond the gap, so neither a quick rater's share nor its labels can shift the figures."""
    write_project(cases=90, broken=30, changed=90)
    jurat("run")
    shutil.copytree(".jurat", "unlabelled")
    with opened_batch() as batch:
        order = list(batch.items)
        dealt = [Assignment(batch, Rater(name), Share(i, 3)).dealt for i, name in enumerate(RATERS, 1)]
        for name, keys in zip(RATERS, (dealt[0], dealt[1][:30], dealt[2][:25]), strict=True):
            give(batch, Rater(name), keys)
        gap, progress = order.index(dealt[2][25]), batch.progress()
    labelled = len(dealt[0]) + 20 + 15
    assert (progress.labelled, progress.skipped, progress.left) == (labelled, 0, 180 - labelled)
    assert progress.ahead == labelled - (gap - 1)
    shared = result(jurat)["corrected"]
    assert (shared["labels"], shared["skipped"], shared["confidence"]) == (gap // 2, 0, 0.99)

    shutil.rmtree(".jurat")
    shutil.copytree("unlabelled", ".jurat")
    with opened_batch() as batch:
        give(batch, Rater("dee"), order[:gap])
    assert result(jurat)["corrected"] == shared


def test_one_finished_share_grants_no_verdict_but_its_bad_news_counts(project, jurat):
    assert result(jurat)["verdict"] == "pass"
    done = label_by_sheet(jurat, rater=sharing(1))
    assert "ana has finished 34 of the 80 items." in done.out
    assert "24 in share 2/3 and 22 in share 3/3" in done.out
    assert "No verdict yet" in done.out
    found = result(jurat)
    assert (found["corrected"]["labels"], found["labelled"]["pairs"]) == (6, 17)
    assert found["verdict"] != "pass"


@pytest.mark.slow
def test_shares_labelled_on_separate_clones_merge_into_the_whole_draw(project, jurat, tmp_path, monkeypatch):
    jurat("label", "--sheet", "all.csv")
    merged = []
    for number, name in enumerate(RATERS, 1):
        shutil.copytree(tmp_path, tmp_path / name, ignore=shutil.ignore_patterns(".jurat", *RATERS))
        monkeypatch.chdir(tmp_path / name)
        jurat("run")
        assert "BLOCK" not in label_by_sheet(jurat, rater=sharing(number)).out
        merged += Path("labels.jsonl").read_text().splitlines(keepends=True)
    monkeypatch.chdir(tmp_path)
    Path("labels.jsonl").write_text("".join(merged))
    found = result(jurat)
    assert (found["verdict"], found["corrected"]["confidence"]) == ("block", 0.95)
    assert found["corrected"]["difference"]["estimate"] == pytest.approx(-0.5)
    with opened_batch() as batch:
        assert [len(rated.votes()) for rated in batch.ratings().values()] == [3] * 10 + [1] * 70


@pytest.mark.slow
def test_clones_that_drew_differently_are_told_so(project, jurat, tmp_path, monkeypatch):
    shutil.copytree(tmp_path, tmp_path / "bo", ignore=shutil.ignore_patterns("bo"))
    label_by_sheet(jurat, "--count", 30, rater=sharing(1))
    monkeypatch.chdir(tmp_path / "bo")
    label_by_sheet(jurat, "--count", 35, rater=sharing(2))
    with Path("labels.jsonl").open("a") as file:
        file.write((tmp_path / "labels.jsonl").read_text())
    assert "drawn more than once" in jurat("label", "--sheet", "cy.csv", *sharing(3)).err


def test_two_pages_at_once_get_through_the_draw_with_only_the_common_round_twice(jurat):
    write_project(cases=14, changed=14)
    jurat("run")
    with opened_batch() as batch:
        pages = [LabellingSession(batch, Rater(RATERS[i]), share=Share(i + 1, 2)) for i in range(2)]
        assert [page.state()["total"] for page in pages] == [20, 18]
        while sum(map(label_next, pages)):
            pass
        assert all(page.progress().finished for page in pages)
        assert [len(rated.votes()) for rated in batch.ratings().values()] == [2] * 10 + [1] * 18


def test_a_share_leaves_out_the_cases_that_another_person_has_finished(project):
    with opened_batch() as batch:
        bo = Assignment(batch, Rater("bo"), Share(2, 3))
        give(batch, Rater("big-model", by_model=True), batch.items)
        assert bo.items(batch.ratings()) == bo.dealt
        give(batch, Rater("ana"), bo.dealt[:15])
        assert bo.items(batch.ratings()) == bo.dealt[:10] + bo.dealt[14:]


@pytest.mark.parametrize("share", ["0/3", "4/3", "2", "half", "1/0", ""])
def test_what_is_no_share_is_refused(jurat, share):
    done = jurat("label", "--share", share, "--rater", "ana")
    assert (done.code, "is not a share. Write --share 2/3" in done.err) == (2, True)


def test_a_share_needs_a_named_rater(jurat):
    assert "Give --rater NAME with --share" in jurat("label", "--share", "1/2").err
