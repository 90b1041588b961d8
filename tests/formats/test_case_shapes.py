"""Files of one row, tables by column, mapped names, and the shapes of well-known case files."""

import json

import pytest

from jurat.errors import InputError
from jurat.formats.cases import CasesConfig
from jurat.models.systems.config import SystemConfig

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Q"}]
ANSWERED = [*ASKED, {"role": "assistant", "content": "A"}]
CHECKS = [{"type": "equals", "value": "A"}, {"type": "contains", "value": "A"}]


@pytest.fixture
def section(tmp_path):
    def write(content, name="cases.json", **columns):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return CasesConfig(file=tmp_path / name, columns=columns)

    return write


@pytest.mark.parametrize(("listed", "name"), [(1, "a.json"), (0, "a.json"), (0, "a.jsonl"), (1, "a.yaml")])
@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"vars": {"text": "Q"}, "assert": CHECKS}, {"input": "vars.text"}),
        ({"turns": [{"text": "Q"}, {"text": "R"}]}, {"input": "turns.0.text"}),
        ({"questions": ["Q", "R"], "answers": ["A", "B"]}, {"input": "questions.0"}),
        ({"input": "Q", "steps": [{"id": 1, "input": "no", "context": "no"}]}, {}),
        ({"conversations": [{"from": "human", "value": "Q"}]}, {}),
        ({"messages": ASKED, "reference": ["A", "B"]}, {}),
    ],
)
def test_one_case_is_one_case_whatever_it_holds(section, row, columns, listed, name):
    assert [case.input for case in section([row] if listed else row, name, **columns).load()] == ["Q"]


def test_the_error_on_a_list_of_one_names_its_own_columns(section):
    with pytest.raises(InputError, match=r"Choose from 'vars'.*'assert'"):
        section([{"vars": {"text": "Q"}, "assert": CHECKS}]).load()


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ({"id": "suite", "cases": [{"id": 1, "input": "Q"}, {"id": 2, "input": "R"}]}, {}),
        ({"owners": [{"team": "x"}], "cases": [{"input": "Q"}, {"input": "R"}]}, {}),
        ({"tests": [{"vars": {"q": "Q"}}, {"vars": {"q": "R"}}], "tags": CHECKS}, {"input": "vars.q"}),
        ({"question": ["Q", "R"], "contexts": [["x"], ["y", "z"]]}, {"input": "question"}),
        ({"input": {"0": "Q", "1": "R"}, "reference": {"0": "A", "1": None}}, {}),
        ('{"about": {"v": 1}\n, "cases": [{"input": "Q"}, {"input": "R"}]}', {}),
        ('[{"role": "user", "content": "Q"}]\n\n[{"role": "user", "content": "R"}]\n', {}),
    ],
)
def test_a_wrapped_list_and_a_table_by_column(section, content, columns):
    assert [case.input for case in section(content, **columns).load()] == ["Q", "R"]


def test_a_mapped_name_is_read_from_its_column_alone(section):
    row = {"input": "Q", "references": ["A", "B"], "reference_2": "C", "slices": ["s", "t"], "topic": "u"}
    (case,) = section([row], reference="references.0", slice="topic").load()
    assert (case.references, case.slices, case.columns) == (("A",), ("u",), {"reference_2": "C"})
    (case,) = section("input,gold,references\nQ,,B\n", "cases.csv", reference="gold").load()
    assert case.references == ()


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"question": "Q", "answer": "A"}, {"input": "question", "reference": "answer"}),
        ({"turns": ["Q", "R"], "reference": ["A", "B"]}, {"input": "turns.0", "reference": "reference.0"}),
        ({"input": ASKED, "ideal": ["A"]}, {"reference": "ideal"}),
        ({"messages": ANSWERED}, {"reference": "messages.-1.content"}),
        ({"input": "Q", "expected_output": "A", "context": None}, {"reference": "expected_output"}),
        ({"user_input": [{"type": "human", "content": "Q"}], "reference": "A"}, {"input": "user_input"}),
        ({"input": "Q", "answers": {"text": ["A"], "answer_start": [4]}}, {"reference": "answers.text"}),
        ({"input": "Q", "answers": [{"text": "A", "answer_start": 4}]}, {"reference": "answers[*].text"}),
    ],
)
def test_well_known_shapes(section, row, columns):
    config = section(row, "cases.jsonl", **columns)
    (case,) = config.load()
    assert (case.input, case.references) == ("Q", ("A",))
    assert all(message["role"] != "assistant" for message in case.messages)


def test_a_chat_with_no_user_is_refused_with_a_mapping_that_works(section):
    with pytest.raises(InputError, match=r"\{input: input.0.content\}"):
        section([{"input": ASKED[:1]}]).load()
    assert section([{"input": ASKED[:1]}], input="input.0.content").load()[0].input == "Be brief."


def test_records_that_only_look_like_messages_stay_text(section):
    records = [{"type": "system", "text": "Disk full"}]
    assert section([{"input": records}]).load()[0].input == json.dumps(records)


def test_a_list_of_turns_as_the_input_is_pointed_out(section):
    config = section([{"turns": ["Q", "R"]}], input="turns")
    config.load()
    (warning,) = config.warnings()
    assert 'leave `input` unmapped and add `conversation: {turns: "{{ turns }}"}`' in warning


def test_an_instruction_that_is_never_sent_is_pointed_out(section):
    cases = section([{"instruction": "Translate.", "input": "", "output": "A"}]).load()
    assert "`instruction`" in next(SystemConfig(model="openai/x").warnings("bot", cases))
    assert not list(SystemConfig(model="openai/x", prompt="{{ instruction }}").warnings("bot", cases))
