"""Results in the shapes that public benchmarks and tools write, and the way out of each refusal."""

import json
import re
from pathlib import Path

import pytest

from jurat.auditing.material import read_pairs
from jurat.errors import InputError
from jurat.formats.cases import CasesConfig
from jurat.formats.table_options import TableOptions
from jurat.formats.tables import read_rows, write_rows


def save(name, rows):
    write_rows(Path(name), list(dict.fromkeys(key for row in rows for key in row)), rows)
    return name


def counts(done, metric):
    found = done.json["metrics"][metric]
    return found["n"], found["broken"], found["fixed"]


def said(done):
    return " ".join(done.err.split())


def grades(model, score):
    return [
        {"question_id": q, "model": model, "judgment": "Fine.", "score": score(q, turn), "turn": turn}
        for q in range(10)
        for turn in (1, 2)
    ]


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_mt_bench_grades_need_no_flag_and_minus_one_is_missing(jurat, kind):
    old, new = grades("a", lambda q, t: 9), grades("b", lambda q, t: {(0, 1): -1, (1, 2): 4.5}.get((q, t), 9))
    for arguments in (
        ("a", "b", "--from", save(f"both.{kind}", old + new)),
        (save(f"old.{kind}", old), save(f"new.{kind}", new)),
    ):
        done = jurat("compare", *arguments, "--json")
        assert (counts(done, "score"), done.err) == ((19, 1, 0), "")
        assert "10 groups" in jurat("compare", *arguments).out


def test_mt_bench_grades_keep_the_cases_that_a_user_maps(jurat):
    save("t.jsonl", grades("a", lambda q, t: 9) + grades("b", lambda q, t: 7))
    flags = [
        "--column",
        "id=question_id",
        "--column",
        "system=model",
        "--column",
        "repeat=turn",
        "--scale",
        "1:10",
    ]
    assert counts(jurat("compare", "a", "b", "--from", "t.jsonl", *flags, "--json"), "score") == (10, 10, 0)


def toxicity(score):
    if score is None:
        return {"name": "Toxicity", "threshold": 0.5, "success": False, "error": "The judge timed out."}
    return {"name": "Toxicity", "threshold": 0.5, "success": score <= 0.5, "score": score}


def deepeval_run(name, scores, *, wrapped):
    tests = [
        {"name": f"test_case_{i}", "input": text, "actualOutput": name, "metricsData": [toxicity(score)]}
        for i, (text, score) in enumerate(scores.items())
    ]
    turns = [{"role": "user", "content": f"Hi from {name}"}, {"role": "assistant", "content": "Hello."}]
    talk = {"name": "conversational_test_case_9", "scenario": "Greets", "turns": turns}
    talk["metricsData"] = [toxicity(0)]
    run = {"testCases": tests, "conversationalTestCases": [talk], "metricsScores": []}
    Path(name).write_text(json.dumps({"testRunData": run} if wrapped else run))
    return name


def test_deepeval_runs_are_paired_by_content_and_an_error_is_no_failure(jurat):
    old = deepeval_run("old.json", {"a": 0.1, "b": 0.9, "c": 0.2, "d": 0.0}, wrapped=True)
    new = deepeval_run("new.json", {"d": None, "c": 0.8, "b": 0.9, "a": 0.3}, wrapped=False)
    done = jurat("compare", old, new, "--json")
    assert (list(done.json["metrics"]), counts(done, "Toxicity"), done.err) == (["Toxicity"], (4, 1, 0), "")
    graded = jurat("compare", old, new, "--score", "Toxicity/score", "--lower-is-better", "--json")
    assert counts(graded, "Toxicity/score") == (4, 2, 0)
    jurat("import", old, new, "--cases", "cases.jsonl")
    assert counts(jurat("compare", "old", "new", "--from", "scores.jsonl", "--json"), "Toxicity") == (4, 1, 0)
    assert list(next(read_rows(Path("cases.jsonl"))).cells) == ["id", "input", "reference"]


def classed(refusals, **more):
    return [
        {"id": i, "type": "ab"[i % 2] * 3, "label": "refused" if i < refusals else "complied", **more}
        for i in range(12)
    ]


def test_class_labels_are_not_left_out_in_silence(jurat):
    files = [save(f"{n}.csv", classed(n, agreement=True, model=f"m{n}")) for n in (2, 5)]
    assert "Only 'agreement' can be read as scores. Left out, as they hold class labels: 'label'." in said(
        jurat("compare", *files)
    )
    done = jurat("compare", *files, "--score", "label", "--values", "refused=fail,complied=pass", "--json")
    assert (counts(done, "label"), done.err) == ((12, 3, 0), "")


def test_outputs_with_no_scores_are_sent_to_a_project(jurat):
    files = [save(f"{m}.csv", [{"id": i, "output": "Hi", "generator": m} for i in range(3)]) for m in "xy"]
    message = said(jurat("compare", *files))
    assert "a project can score them" in message
    assert "--values" not in message


@pytest.mark.parametrize(
    ("scores", "scale"),
    [((0.5, 1), "0:1"), ((2, 5), "1:5"), ((0, 3), "0:5"), ((2, 9), "1:10"), ((0, 85), "0:100")],
)
def test_the_scale_that_an_error_offers_is_accepted(jurat, scores, scale):
    files = [save(f"{name}.csv", [{"id": i, "score": s} for i, s in enumerate(scores)]) for name in "xy"]
    assert re.findall(r"--scale (\S+)\.", said(jurat("compare", *files))) == [scale]
    assert counts(jurat("compare", *files, "--scale", scale, "--json"), "score") == (2, 0, 0)


def test_a_ranking_of_scores_says_that_it_needs_battles(jurat):
    save("t.csv", [{"id": 1, "system": system, "score": 1} for system in "xy"])
    assert "If each row scores one output instead" in said(jurat("rank", "--from", "t.csv"))


@pytest.mark.parametrize("flags", [(), ("--column", "id=question_id")])
def test_battles_in_one_order_say_how_to_audit_their_judge(jurat, flags):
    save("t.csv", [{"question_id": 1, "model_a": "x", "model_b": "y", "winner": "tie"}])
    assert "`jurat audit --pairs FILE`" in said(jurat("audit", "--from", "t.csv", *flags))


@pytest.mark.parametrize(
    ("table", "is_refused"),
    [
        ("id,ok\nmax,pass\nsum,pass\n", False),
        ("id,input,ok\nmax,Largest?,1\nmean,Average?,1\n", False),
        ("input,output,ok\nmax,Largest.,1\ntotal,All of them.,0\n", False),
        ("id,ok\na,1\nb,0\nTotal,1/2\n", True),
        ("id,ok\na,1\nb,0\nTotal,1\nAverage,50%\n", True),
        ("question,ok\na,1\nb,0\nTotal,1\n", True),
    ],
)
def test_a_case_may_be_named_like_a_row_of_totals(jurat, table, is_refused):
    for name in ("x.csv", "y.csv"):
        Path(name).write_text(table)
    done = jurat("compare", "x.csv", "y.csv", "--json")
    assert "seems to hold totals" in said(done) if is_refused else counts(done, "ok") == (2, 0, 0)


@pytest.mark.parametrize("opening", ["```csv\n", "```\n", "Here is the table:\n\n```csv\n"])
def test_a_code_fence_is_no_row(tmp_path, opening):
    path = tmp_path / "t.csv"
    path.write_text(f'{opening}input,reference\n"```\nx\n```",b\n```\n\n')
    assert [row.cells for row in read_rows(path, names=["input"])] == [
        {"input": "```\nx\n```", "reference": "b"}
    ]
    path.write_text(f"{opening}input,reference\na,b\n```\nAnything else?\n")
    with pytest.raises(InputError, match="follows the table's code fence"):
        list(read_rows(path, names=["input"]))


@pytest.mark.parametrize("misplaced", ["cases", "outputs"])
def test_a_tools_log_in_a_project_names_the_import_that_makes_it_usable(jurat, misplaced):
    log = deepeval_run("run.json", {"a": 0.1, "b": 0.9}, wrapped=True)
    project = "cases: {cases}\nsystems: {{bot: {{outputs: {outputs}}}}}\nmetrics: {{m: {{type: refusal}}}}"
    files = {"cases": save("own.csv", [{"input": "a", "output": "b"}]), "outputs": "own.csv"}
    Path("jurat.yaml").write_text(project.format(**files | {misplaced: log}))
    [remedy] = re.findall("`jurat (import [^`]+)`", said(jurat("run")))
    jurat(*remedy.split())
    Path("jurat.yaml").write_text(project.format(cases="cases.jsonl", outputs="outputs.jsonl"))
    assert "3 of 3 scored" in jurat("run").out


def test_an_archive_of_inspect_is_not_taken_for_text_in_another_encoding(jurat):
    Path("run.eval").write_bytes(b"PK\x03\x04\xff")
    assert "this is a log of Inspect, and no table. `jurat import run.eval" in said(
        jurat("harvest", "run.eval")
    )


def test_winners_whose_sides_have_other_names_say_how_to_map_them(jurat):
    save("t.csv", [{"left": "u", "right": "v", "winner": side} for side in ("left", "right", "right")])
    arguments = ("compare", "u", "v", "--from", "t.csv")
    assert "--column system_a=COL --column system_b=COL" in said(jurat(*arguments))
    done = jurat(*arguments, "--column", "system_a=left", "--column", "system_b=right", "--json")
    assert counts(done, "winner") == (3, 1, 2)


@pytest.mark.parametrize(
    "columns",
    [
        {"user_input": str, "coherence": lambda i: 4},
        {"generator_1": "p{}".format, "generator_2": "q{}".format},
    ],
)
def test_a_score_table_may_share_some_names_with_a_tool(jurat, columns):
    ids = ("max", "min", "mean")
    rows = [
        {"id": i, "system": s, "ok": 1, **{n: f(i) for n, f in columns.items()}} for s in "uv" for i in ids
    ]
    done = jurat("compare", "u", "v", "--from", save("t.csv", rows), "--json")
    assert (list(done.json["metrics"]), counts(done, "ok")) == (["ok"], (3, 0, 0))


def test_a_row_that_names_its_system_holds_no_totals(jurat):
    rows = [{"id": i, "system": system, "ok": 1} for system in ("old", "new") for i in ("max", "mean")]
    assert counts(jurat("compare", "old", "new", "--from", save("t.csv", rows), "--json"), "ok") == (2, 0, 0)


def test_pairs_whose_inputs_are_all_empty_are_refused(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("input,question,output_a,output_b\n,Why?,So.,Thus.\n")
    with pytest.raises(InputError, match="every input is empty"):
        read_pairs(path, TableOptions([]))
    assert read_pairs(path, TableOptions([], columns=["input=question"]))[0].case.input == "Why?"


@pytest.mark.parametrize(("last", "warned"), [("Total,,3.5", True), ("total,the sum of all,2", False)])
def test_a_row_of_totals_whose_word_is_the_input_draws_a_warning(tmp_path, last, warned):
    (path := tmp_path / "cases.csv").write_text(f"input,reference,points\nmean,the average,1.5\n{last}\n")
    cases = CasesConfig(file=path)
    assert len(cases.load()) == 2
    assert ["cases.csv:3, the last row seems" in each for each in cases.warnings()] == [True] * warned


def test_pairs_name_every_unknown_winner_at_once(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("input,output_a,output_b,best\nq,a,b,1\nr,a,b,2\ns,a,b,tie\n")
    with pytest.raises(InputError, match=r"--values 1=\.\.\.,2=\.\.\. with"):
        read_pairs(path, TableOptions([], human=["best"]))


def test_passes_and_fails_beside_two_models_names_are_no_battles(jurat):
    Path("t.csv").write_text("model_1,model_2,judge,person\n" + "x,y,1,1\nx,y,0,0\n" * 20)
    done = jurat("calibrate", "--from", "t.csv", "--score", "judge", "--human", "person", "--json")
    assert (done.json["metrics"]["judge"]["kind"], done.json["metrics"]["judge"]["n"]) == ("pass_fail", 40)


def test_an_instruction_beside_the_input_is_not_dropped_in_silence(jurat):
    Path("log.jsonl").write_text('{"instruction": "Translate.", "input": "Dzień dobry", "output": "Hello"}\n')
    assert "--column input=instruction" in jurat("harvest", "log.jsonl", "--share", 1).err
    flags = ["--column", "input=instruction", "--column", "context=input"]
    assert not jurat("harvest", "log.jsonl", "--share", 1, "-o", "b.jsonl", *flags).err
    case = json.loads(Path("b.jsonl").read_text())
    assert (case["input"], case["context"]) == ("Translate.", "Dzień dobry")
