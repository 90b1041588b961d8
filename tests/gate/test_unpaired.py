"""The gate on two samples of different requests, given as tables."""

import csv
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

import jurat
from jurat.errors import InputError
from jurat.gate.results import SliceShare


def sample(system, passed, n, **cells):
    return [{"system": system, "score": i < passed, **cells} for i in range(n)]


def compare(*parts, **how):
    rows = [row for part in parts for row in part]
    return jurat.compare("old", "new", table=rows, unpaired=True, **{"score": "score", **how})


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, [key for key in rows[0] if key != "system"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def test_two_result_files_get_newcombes_interval(jurat):
    write("last.csv", sample("", 56, 70))
    write("this.csv", sample("", 48, 80))
    done = jurat(
        "compare", "last.csv", "this.csv", "--unpaired", "--json", "--junit", "r.xml", "--html", "r.html"
    )
    found = done.json["metrics"]["score"]
    assert (done.code, done.json["verdict"]) == (1, "block")
    assert list(found["difference"].values()) == pytest.approx([-0.2, -0.3339, -0.0524], abs=5e-5)
    assert found["samples"] == {"baseline": 70, "candidate": 80, "at_baseline_mix": None, "labels": 0}
    assert found["cases"] == {"total": 150, "scored": 150, "skipped": 0, "missing": 0, "new": 0, "removed": 0}
    assert done.json["systems"]["this"]["metrics"]["score"]["cases"]["total"] == 80
    assert "broken" not in ElementTree.tostring(ElementTree.parse("r.xml").getroot(), encoding="unicode")


def test_equal_ids_pair_nothing():
    old, new = sample("old", 800, 1000, slice="en"), sample("new", 800, 1000, slice="en")
    new[:500] = sample("new", 500, 500, slice="ko")
    numbered = [[row | {"id": i} for i, row in enumerate(rows)] for rows in (old, new)]
    assert compare(*numbered).metrics == compare(old, new).metrics


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ((960, 1200), (960, 1200), "pass"),
        ((80, 100), (80, 100), "inconclusive"),
        ((400, 500), (340, 500), "block"),
    ],
)
def test_verdicts(old, new, verdict):
    assert compare(sample("old", *old), sample("new", *new)).verdict == verdict


def test_the_cases_that_it_asks_for_do_settle_it():
    found = compare(sample("old", 80, 100), sample("new", 80, 100))
    more = found.metrics["score"].cases_needed
    assert f"About {more:,} more cases on each side" in found.reasons[0]
    n = 100 + more
    assert 900 < n < 1300 and compare(sample("old", 0.8 * n, n), sample("new", 0.8 * n, n)).verdict == "pass"


def test_one_failure_in_a_small_baseline_earns_no_pass():
    found = compare(sample("old", 19, 20), sample("new", 1890, 2000))
    assert found.metrics["score"].difference.low > -0.05
    assert found.verdict == "inconclusive" and "by less than one case" in found.reasons[0]


def test_a_drop_in_a_slice_blocks_though_the_whole_passes():
    others = [sample(system, 4500, 5000, slice="en") for system in ("old", "new")]
    found = compare(*others, sample("old", 90, 100, slice="ko"), sample("new", 55, 100, slice="ko"))
    assert (found.verdict, found.metrics["score"].verdict) == ("block", "pass")
    assert "in the slice ko, by 35 points" in found.reasons[0]


def test_a_lower_score_can_be_the_better_one():
    old, new = (
        [{"system": s, "score": 1 + (i + up) % 3 + up} for i in range(300)]
        for s, up in (("old", 0), ("new", 1))
    )
    assert compare(old, new, scale=(1, 5)).verdict == "pass"
    found = compare(old, new, scale=(1, 5), lower_is_better=True)
    assert (found.verdict, found.metrics["score"].difference.estimate) == ("block", pytest.approx(1))


def mixed(system, easy, hard, drop=0.0):
    return [
        *sample(system, round((0.9 - drop) * easy), easy, slice="easy"),
        *sample(system, round((0.5 - drop) * hard), hard, slice="hard"),
    ]


def test_traffic_that_moves_to_a_hard_slice_does_not_block_an_unchanged_system():
    found = compare(mixed("old", 800, 200), mixed("new", 400, 600))
    score = found.metrics["score"]
    assert (found.verdict, score.difference.estimate) == ("inconclusive", pytest.approx(-0.16))
    assert score.samples.at_baseline_mix.estimate == pytest.approx(0)
    assert "hard went from 20% of the cases to 60%" in found.reasons[0]
    assert found.unpaired.moved[0] == SliceShare("hard", 0.2, 0.6)


def test_a_real_drop_blocks_though_the_traffic_moved_too():
    found = compare(mixed("old", 800, 200), mixed("new", 400, 600, drop=0.1))
    assert found.verdict == "block"
    assert found.metrics["score"].samples.at_baseline_mix.estimate == pytest.approx(-0.1)


def test_traffic_that_moves_to_an_easy_slice_does_not_hide_a_drop():
    found = compare(mixed("old", 1000, 1000), mixed("new", 1500, 500, drop=0.06), slice_margin=0.2)
    assert (found.verdict, found.metrics["score"].difference.estimate) == (
        "inconclusive",
        pytest.approx(0.04),
    )
    assert "may hide a drop" in found.reasons[0] and "6 points worse" in found.reasons[0]


def many_slices(system, easy, hard, drop=0.0):
    rates = [(0.9, easy)] * 20 + [(0.5, hard)] * 20
    return [
        row
        for i, (rate, n) in enumerate(rates)
        for row in sample(system, round((rate - drop) * n), n, slice=f"s{i}")
    ]


def test_small_moves_of_many_slices_add_up():
    unchanged = compare(many_slices("old", 30, 20), many_slices("new", 20, 30))
    assert (unchanged.verdict, unchanged.unpaired.moved) == ("inconclusive", ())
    assert "many slices moved a little" in unchanged.reasons[0]
    hidden = compare(many_slices("old", 20, 30), many_slices("new", 30, 20, drop=0.07))
    assert hidden.metrics["score"].difference.low > -0.05 and hidden.verdict == "inconclusive"


def test_the_mix_is_found_where_few_cases_share_every_slice():
    def rows(system, easy, hard):
        draw = random.Random(system)
        tags = ([f"customer {draw.randrange(40)}", f"topic {draw.randrange(20)}"] for _ in range(easy + hard))
        return [
            row | {"slice": [row["slice"], *own]}
            for row, own in zip(mixed(system, easy, hard), tags, strict=True)
        ]

    found = compare(rows("old", 450, 50), rows("new", 250, 250))
    change = found.metrics["score"].samples.at_baseline_mix
    assert found.verdict == "inconclusive" and change.low < 0 < change.high


@pytest.mark.parametrize(("others", "tagged"), [(550, 1000), (700, 300)])
def test_a_new_slice_beside_cases_with_none_neither_hides_a_drop_nor_makes_one(others, tagged):
    new = [*sample("new", others, 1000, slice=""), *sample("new", tagged, 1000, slice="greeting")]
    found = compare(sample("old", 700, 1000, slice=""), new)
    assert found.verdict == "inconclusive"
    assert found.metrics["score"].samples.at_baseline_mix.estimate == pytest.approx(others / 1000 - 0.7)


def test_dates_as_slices_change_nothing():
    days = [sample("old" if day < 3 else "new", 320, 400, slice=f"day {day}") for day in range(6)]
    assert compare(*days).verdict == "pass"


def test_a_slice_that_names_the_period_changes_nothing():
    found = compare(sample("old", 960, 1200, slice="week 1"), sample("new", 960, 1200, slice="week 2"))
    assert (found.verdict, found.unpaired.moved) == ("pass", ())


def test_deleting_a_slice_that_blocks_earns_no_pass():
    kept = [sample("old", 90, 100, slice="ko"), *(sample(s, 4500, 5000, slice="en") for s in ("old", "new"))]
    found = compare(*kept)
    assert found.verdict == "inconclusive" and "new has no scored case" in found.reasons[0]
    assert compare(*kept, critical_slices=["en"]).verdict == "pass"
    assert compare(*kept, critical_slices=["ko"]).verdict == "inconclusive"


@pytest.mark.parametrize(("lost", "verdict"), [(90, "inconclusive"), (200, "invalid")])
def test_losing_the_scores_of_failures_earns_no_pass(lost, verdict):
    old, new = sample("old", 1800, 2000), sample("new", 1800 - lost, 2000)
    assert compare(old, new).verdict == "block"
    new[-lost:] = [{"system": "new", "score": None}] * lost
    assert compare(old, new).verdict == verdict


def test_blank_outputs_earn_no_pass():
    old = sample("old", 1000, 1000, output="Fine.")
    found = compare(old, sample("new", 700, 700, output="Fine."), sample("new", 300, 300, output=""))
    assert (found.verdict, found.metrics["score"].missing) == ("invalid", 300)


def test_requests_of_one_session_count_as_one_and_the_mean_is_over_requests():
    def sessions(system):
        return [*sample(system, 0, 200, group="long"), *sample(system, 800, 800, group="")]

    found = compare(sessions("old"), sessions("new"))
    assert (found.verdict, found.metrics["score"].candidate.estimate) == ("inconclusive", pytest.approx(0.8))
    assert any("tell only as much as" in warning for warning in found.warnings)


def test_a_column_of_sessions_groups_the_rows():
    def sessions(system, bad):
        return [
            row for i in range(20) for row in sample(system, 50 * (i >= bad), 50, **{"Session ID": f"s{i}"})
        ]

    assert compare(sessions("old", 2), sessions("new", 4)).verdict == "inconclusive"


def test_a_question_that_many_people_ask_counts_every_time():
    assert (
        compare(sample("old", 930, 1000, input="hi"), sample("new", 800, 1000, input="hi")).verdict == "block"
    )


def test_a_table_may_weight_its_rows():
    old = [*sample("old", 900, 900, weight=1), *sample("old", 0, 100, weight=1)]
    new = [*sample("new", 900, 900, weight=1), *sample("new", 0, 400, weight=0.25)]
    found = compare(old, new, score=())
    assert (found.verdict, found.metrics["score"].difference.estimate) == ("pass", pytest.approx(0))
    assert any("`weight`" in warning for warning in found.warnings)


def test_a_failure_that_was_left_out_still_breaks_must_pass():
    old, new = (sample(system, 200, 200, slice="random") for system in ("old", "new"))
    assert compare(old, new, must_pass=["score"]).verdict == "pass"
    found = compare(old, new, sample("new", 0, 1, slice="failure"), must_pass=["score"])
    assert (found.verdict, [rule.verdict for rule in found.rules]) == ("block", ["block"])
    assert "A hard rule is broken" in repr(found)


def test_labels_that_find_what_the_judge_missed_withhold_a_pass():
    def labelled(system, rejected):
        rows = sample(system, 1000, 1000, person=None)
        return [row | {"person": i >= rejected} if i < 50 else row for i, row in enumerate(rows)]

    assert compare(labelled("old", 0), labelled("new", 0), human="person").verdict == "pass"
    found = compare(labelled("old", 0), labelled("new", 20), human="person")
    assert found.verdict == "inconclusive" and "about 40 points lower" in found.reasons[0]
    few = [row | {"person": False if i < 6 else None} for i, row in enumerate(sample("old", 1000, 1000))]
    assert compare(few, labelled("new", 25), human="person").verdict == "inconclusive"


def test_hard_rules_hold_for_the_candidates_sample_alone():
    old, new = sample("old", 990, 1000), sample("new", 1000, 1000)
    assert compare(old, new, must_pass=["score"], min={"score": 0.995}).verdict == "pass"
    assert compare(old, sample("new", 999, 1000), must_pass=["score"]).verdict == "block"


@pytest.mark.parametrize("marks", [("slice", "weight"), ("slice",), ("weight",)])
def test_of_a_harvest_only_the_random_share_counts(marks):
    def harvest(system, failures):
        rows = [
            *sample(system, 80, 100, slice="random", weight=1),
            *sample(system, 0, failures, slice="failure", weight=0),
        ]
        rows = [{name: row[name] for name in ("system", "score", *marks)} for row in rows]
        return [row | {"id": f"log-{i:012x}"} for i, row in enumerate(rows)]

    found = compare(harvest("old", 20), harvest("new", 200), score=())
    assert list(found.metrics) == ["score"] and not found.metrics["score"].slices
    assert (found.metrics["score"].candidate.estimate, found.metrics["score"].difference.estimate) == (0.8, 0)
    assert (found.unpaired.baseline.left_out, found.unpaired.candidate.left_out) == (20, 200)
    assert "20 cases of old and 200 of new were not drawn at random" in repr(found)


def test_a_harvested_case_counts_for_the_requests_that_it_stands_for():
    def harvest(system):
        return [
            *sample(system, 10, 10, slice="random", weight=9),
            *sample(system, 0, 10, slice="random", weight=1),
        ]

    found = compare(harvest("old"), harvest("new"))
    assert found.metrics["score"].candidate.estimate == pytest.approx(0.9)
    assert found.systems["new"].metrics["score"].mean.estimate == pytest.approx(0.9)


def test_a_harvest_with_no_random_share_is_refused():
    with pytest.raises(InputError, match="none is marked as drawn at random"):
        compare(sample("old", 8, 10, slice="random"), sample("new", 0, 10, slice="failure"))


def test_what_needs_pairs_is_refused():
    with pytest.raises(InputError, match="`settle` needs the same cases"):
        compare(sample("old", 8, 10), sample("new", 8, 10), settle=True)
    with pytest.raises(InputError, match="Leave out --unpaired"):
        compare([{"system_a": "old", "system_b": "new", "winner": "a"}], score=())


def test_samples_that_cannot_be_paired_point_to_the_flag(jurat):
    for name in ("last", "this"):
        write(f"{name}.csv", [{"id": f"{name} {i}", "score": 1} for i in range(200)])
    assert "--unpaired" in jurat("compare", "last.csv", "this.csv").err
    assert jurat("compare", "last.csv", "this.csv", "--unpaired", "--strict").code == 0
