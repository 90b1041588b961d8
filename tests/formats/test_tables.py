import csv
import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from jurat.errors import InputError
from jurat.formats.files.zstandard import zstd
from jurat.formats.tables import read_rows, write_rows

NAMES = ("id", "input")
CLEAN = [
    {"id": "007", "input": "N/A"},
    {"id": "2", "input": 'a|b, "c"; 한국어\n我喜欢 żółć'},
    {"id": "3", "input": "x" * 200_000},
]


def as_csv(rows=CLEAN, header=NAMES, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(
        [header, *([row["id"], row["input"]] for row in rows)]
    )
    return text.getvalue()


def as_lines(rows=CLEAN):
    return "".join(json.dumps(row) + "\n" for row in rows)


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.cells for row in read_rows(path, **{"names": NAMES, **options})]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(rows):
                sheet.write_row(number, 0, cells)
    return path


SAVED = {
    "plain.csv": as_csv(),
    "bom.csv": "\ufeff" + as_csv(quoting=csv.QUOTE_ALL),
    "crlf.csv": as_csv().replace("\n", "\r\n"),
    "cr.csv": as_csv().replace("\n", "\r"),
    "semicolons.csv": as_csv(delimiter=";"),
    "pipes.csv": as_csv(delimiter="|"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "tabs.txt": as_csv(delimiter="\t"),
    "hint.csv": "sep=;\n" + as_csv(delimiter=";"),
    "header.CSV": as_csv(header=(" ID ", "Input ")),
    "title.csv": "Cases, March, final\nExported by Ola\n\n" + as_csv(delimiter=";"),
    "empty_rows.csv": "\n,\n" + as_csv().replace("\n2,", "\n\n , \n2,") + ",\n\n",
    "empty_columns.csv": as_csv(lineterminator=",,\n", quoting=csv.QUOTE_ALL),
    "joined.csv": as_csv(CLEAN[:1]) + as_csv(CLEAN[1:]),
    "packed.csv.gz": gzip.compress(as_csv().encode()),
    "lines.jsonl": "\ufeff\n" + as_lines().replace("\n", "\r\n\r\n"),
    "keys.jsonl": as_lines().replace('"id"', '" ID "'),
    "lines.json": as_lines(),
    "list.json": json.dumps(CLEAN, indent=2),
    "list.jsonl": json.dumps(CLEAN),
    "wrapped.json": json.dumps({"version": 1, "cases": CLEAN}),
    "packed.jsonl.zst": zstd.compress(as_lines().encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    assert read(tmp_path / name, SAVED[name]) == CLEAN


def test_spaces_after_separators_are_dropped_only_if_the_header_has_them(tmp_path):
    assert read(tmp_path / "a.csv", 'id, input\n1, "a, b"\n') == [{"id": "1", "input": "a, b"}]
    assert read(tmp_path / "a.csv", "id,input\n1,  indented\n") == [{"id": "1", "input": "  indented"}]


def test_a_single_column_keeps_its_commas(tmp_path):
    assert read(tmp_path / "a.csv", "input\nHello, world; hi\n") == [{"input": "Hello, world; hi"}]


def test_rows_know_the_line_they_start_on(tmp_path):
    (tmp_path / "a.csv").write_text('title\nid,input\n1,"a\nb"\n\n2,c\n')
    assert [row.line for row in read_rows(tmp_path / "a.csv", names=NAMES)] == [3, 6]


def test_a_workbook_gives_text_from_the_sheet_that_fits(tmp_path):
    rows = [["Cases"], [], ["", "ID", "Input"], ["", "007", 0.5, "a note"], [], ["", 7, True]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["read", "me"]], Cases=rows, Old=[NAMES, ["1", "old"]])
    assert read(path) == [{"id": "007", "input": "0.5"}, {"id": "7", "input": "true"}]
    assert [row.line for row in read_rows(path, names=NAMES)] == [4, 6]
    assert read(path, sheet="old") == [{"id": "1", "input": "old"}]
    with pytest.raises(InputError, match="Did you mean 'Cases'"):
        read(path, sheet="Case")


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("C3", ["id", "1", "2", "3"])
        sheet.write("D3", "slice")
        sheet.merge_range("D4:D5", "refunds")
    rows = read_rows(tmp_path / "a.xlsx", names=NAMES)
    assert [(row.line, row.text("slice")) for row in rows] == [(4, "refunds"), (5, "refunds"), (6, "")]


def test_yaml_keeps_what_was_typed(tmp_path):
    text = "- {id: 007, input: 1.10, day: 2026-01-02, country: no, args: {n: 5}}\n- just text\n"
    assert read(tmp_path / "a.yaml", text) == [
        {"id": "007", "input": "1.10", "day": "2026-01-02", "country": "no", "args": {"n": 5}},
        {"input": "just text"},
    ]


@pytest.mark.slow
def test_parquet(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({"ID": ["007"], "input": [["a"]], "score": [float("nan")]})
    parquet.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [{"id": "007", "input": ["a"], "score": None}]


def test_python_s_nan_and_half_an_emoji_are_read(tmp_path):
    assert read(tmp_path / "a.jsonl", '{"id": NaN, "input": "cut \\ud83d"}') == [
        {"id": None, "input": "cut \ufffd"}
    ]


@pytest.mark.parametrize(("encoding", "text"), [("gb18030", "退款"), ("cp949", "환불"), ("cp1250", "żółć")])
def test_other_encodings_need_naming(tmp_path, encoding, text):
    content = ("id,input\n" + "1,a\n" * 5000 + f"2,{text}\n").encode(encoding)
    with pytest.raises(InputError, match=r"a.csv:5002: .*--encoding"):
        read(tmp_path / "a.csv", content)
    assert read(tmp_path / "a.csv", encoding=encoding)[-1]["input"] == text


def test_columns_map_headers_and_paths(tmp_path):
    assert (
        read(tmp_path / "a.csv", "标题\n编号,问题\n1,你好\n", columns={"input": "问题"})[0]["input"] == "你好"
    )
    line = '{"request": {"messages": [{"content": "a"}, {"content": "b"}]}}'
    assert (
        read(tmp_path / "a.jsonl", line, columns={"input": "request.messages.-1.content"})[0]["input"] == "b"
    )


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "id,input\n1,a\n2,b,c\n", {}, "a.csv:3: this row has 3 cells and the header has 2"),
        ("a.csv", 'id,input\n1,"a\n2,b\n', {}, "a.csv:2: a cell opens with a quote"),
        ("a.csv", "id,id\n1,2\n", {}, "two columns are named 'id'"),
        ("a.csv", "id,text\n1,2\n", {"required": ["input"]}, "a.csv:1: .*--column input=YOURS"),
        ("a.csv", "id,text\n1,2\n", {"columns": {"input": "txet"}}, "Did you mean 'text'"),
        ("a.jsonl", '{"text": 1}', {"columns": {"input": "txet"}}, "Did you mean 'text'"),
        ("a.csv", "\n \n", {}, "the file is empty"),
        ("a.csv", "id\n", {"encoding": "utf-9"}, "no encoding 'utf-9'"),
        ("a.csv", "id\n1\n".encode("utf-16"), {}, "--encoding"),
        ("a.jsonl", '{"id": 1}\n\n{"id": 2', {}, "a.jsonl:3: this is not valid JSON"),
        ("a.json", '[\n{"id": 1}\n{"id": 2}]', {}, "a.json:3: this is not valid JSON"),
        ("a.jsonl", '{"id": 1}\n42', {}, "a.jsonl:2: a row must be an object"),
        ("a.jsonl.gz", gzip.compress(as_lines().encode())[:-20], {}, "cannot be unpacked"),
        ("a.jsonl.zst", zstd.compress(as_lines().encode())[:-5], {}, "cannot be unpacked"),
        ("a.xlsx", "id,input\n", {}, "cannot be read as a workbook"),
        ("a.xls", "x", {}, "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_place_and_cause(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content, **options)


FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@team", "\t=1", " =1", "<r>&</r>", "{=SUM(1)}", "http://example.com"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_no_text_becomes_a_formula_in_csv(tmp_path, name):
    write_rows(tmp_path / name, ["input", "=h"], [{"input": text, "=h": -1.5} for text in FORMULAS])
    rows = read(tmp_path / name)
    assert [row["input"] for row in rows] == [f"'{text}" for text in FORMULAS[:6]] + FORMULAS[6:]
    assert rows[0]["'=h"] == "-1.5"


def test_no_text_becomes_a_formula_or_a_link_in_a_workbook(tmp_path):
    write_rows(
        tmp_path / "a.xlsx", ["input"], [{"input": text} for text in [*FORMULAS, "a\0\x1bb", "x" * 40_000]]
    )
    *texts, long = (row["input"] for row in read(tmp_path / "a.xlsx"))
    assert texts == [*FORMULAS, "a\0\x1bb"]
    assert long.endswith("[cut: too long for a cell]")
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield {"id": 1}
        raise InputError("stop")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError):
        write_rows(tmp_path / "a.csv", ["id"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


CELLS = st.text("ab ,;|\t\n\"'\\{#한ż0", max_size=8)
ROWS = st.lists(
    st.fixed_dictionaries({"id": st.from_regex(r"0[0-9]{1,3}", fullmatch=True), "input": CELLS}),
    min_size=1,
    max_size=5,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from(["", "\ufeff", "A title\n\n"]), st.booleans())
def test_any_table_survives_any_dialect(tmp_path_factory, rows, separator, start, windows):
    text = start + as_csv(rows, delimiter=separator)
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    assert read(path, text.replace("\n", "\r\n") if windows else text) == rows


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None, max_examples=20)
@given(ROWS, st.sampled_from(["written.jsonl", "written.xlsx"]))
def test_what_is_written_reads_back(tmp_path_factory, rows, name):
    write_rows(tmp_path_factory.getbasetemp() / name, NAMES, rows)
    assert read(tmp_path_factory.getbasetemp() / name) == rows


@pytest.mark.parametrize(("name", "text"), [("a.json", "[{}]"), ("a.jsonl", "{}"), ("a.yaml", "- {}")])
def test_a_lone_row_that_holds_a_list_of_objects_is_one_row(tmp_path, name, text):
    (tmp_path / name).write_text(text.format('{"vars": {"q": "Hi"}, "checks": [{"type": "equals"}]}'))
    assert [row.cells["input"] for row in read_rows(tmp_path / name, columns={"input": "vars.q"})] == ["Hi"]
