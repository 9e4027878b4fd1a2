"""Data files as people save them give the values of the clean file, or a message that names the cause."""

import datetime

import numpy as np
import openpyxl
import pandas
import pytest
import sympy

from symbpinn.language import parse, read_columns
from symbpinn.language.sheets import grids, sources
from symbpinn.model import markers
from symbpinn.model.errors import SpecError
from symbpinn.model.problem import Link

HEAD = "time t in [0, 99]; field T; param N = 10; unknown k; T' = k\n"
CLEAN = "t,T\n0,20.5\n1.5,-1250\n2,0.125\n"
VALUES = {"t": [0, 1.5, 2], "T": [20.5, -1250, 0.125]}
t, T = markers.symbol("t"), markers.function("T")(markers.symbol("t"))


@pytest.fixture
def read(tmp_path):
    def read(content, mapping="", name="d.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse(f'{HEAD}data "{name}"{mapping}', folder=tmp_path).data[0]

    return read


def columns(data):
    return {name: values.tolist() for name, values in data.sheet.columns.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "# " + CLEAN.replace(",", "   "),
        CLEAN.replace("\n", ",\n") + ",,\n \n",
        CLEAN.replace("\n1.5", "\n\n  \n# a remark, too\n1.5"),
        CLEAN.replace("-", "−"),
        "Cooling of t and T, run 3\n\nlogger,7\n" + CLEAN,
        "```csv\n" + CLEAN + "```\n",
        "sep=;\nt;T\n0;20,5\n1,5;-1250\n2;0,125\n",
        "t;T\n0;20,5\n1,5;-1.250\n2;0,125\n",
        "t\tT\n0\t20,5\n1,5\t-1\u00a0250\n2\t1,25e-1\n",
        '"t","T"\n"0","20.5"\n"1.5","-1,250"\n"2",".125"\n',
        't,T\n0,"20,5"\n"1,5",-1250\n2,"0,125"\n',
        ',T,note,t\n1,20.5,"a, b\nc",0\n2,-1250,NA,1.5\n3,0.125,,2\n',
        CLEAN + "Total,-1229.375\n\nSource: the logger,\n",
        "t,T,note\n0,20.5,a\0\n1.5,-1250,b\n2,0.125,c\n",
        "t,T,°C\n0,20.5,x\n1.5,-1250\n2,0.125,z\n".encode("cp1252"),
    ],
)
def test_variants_of_one_file(read, content):
    assert columns(read(content)) == VALUES


def test_case_and_gaps_in_headers_do_not_matter_but_are_reported(read):
    data = read(" Day ,In Bed\n1,2\n", ": t = day, T = in_bed")
    assert columns(data) == {"day": [1], "in_bed": [2]}
    assert "\"In Bed\" of 'd.csv' is read as 'in_bed'" in data.sheet.notes[1]


def test_missing_cells_repeated_times_and_row_numbers(read):
    data = read("title\nt,T\n3,1\n\n1,\n1,NA\n2,#N/A\n1,5\n")
    np.testing.assert_equal(data.sheet.columns["T"], [1, np.nan, np.nan, np.nan, 5])
    assert data.sheet.rows.tolist() == [3, 5, 6, 7, 8]
    assert read("title\n" + CLEAN).sheet.rows.tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("t,T\n1,1.250\n", 1.25),
        ("t;T\n1;1,250\n", 1.25),
        ("t;T\n0.5;1.250\n", 1.25),
        ("t;T\n0,5;1.250\n", 1250),
    ],
)
def test_three_digits_after_a_mark_follow_the_rest_of_the_file(read, content, value):
    assert columns(read(content))["T"] == [value]


@pytest.mark.parametrize("other", ["", ",a"])
def test_every_float_survives(tmp_path, other):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    (tmp_path / "p.csv").write_text("x,y,z\n" + "".join(f"{v!r},0{other or ',0'}\n" for v in values.tolist()))
    sheet = read_columns(tmp_path / "p.csv", ["x", "t"])
    assert list(sheet.columns) == ["x"]
    np.testing.assert_array_equal(sheet.columns["x"], values)


@pytest.mark.parametrize(
    "dates",
    [
        ("2020-03-02", "2020-02-27", "2020-03-02 12:00"),
        ("2020/3/2", "2020/2/27", "2020-03-02T14:00:00+02:00"),
        ("02/03/2020", "27/02/2020", "02/03/2020 12:00"),
        ("3/2/20", "2/27/20", "3/2/20 12:00 PM"),
        ("2.3.2020", "27.2.2020", "2.3.2020 12:00"),
        ("2 March 2020", "27-Feb-20", '"Mar 2, 2020 12:00"'),
    ],
)
def test_dates_count_days_from_the_earliest(read, dates):
    data = read("t,T\n" + "".join(f"{date},1\n" for date in dates))
    assert columns(data)["t"] == [4, 0, 4.5]
    assert "days from 2020-02-27" in data.sheet.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        't,T\n1,412\n2,"1,029"\n3,"1,230"\n',
        "t;T\n1;412\n2;1.029\n3;1.230\n",
        't,T,people\n1,412,"1,000,000"\n2,"1,029",\n3,1230,\n',
    ],
)
def test_counts_that_pass_a_thousand(read, content):
    assert columns(read(content))["T"] == [412, 1029, 1230]


def test_percentages_are_fractions(read):
    data = read("t;T\n1;12,5 %\n2;\n3;50%\n")
    np.testing.assert_equal(data.sheet.columns["T"], [0.125, np.nan, 0.5])
    assert "fractions" in data.sheet.notes[0]


@pytest.mark.parametrize(
    ("header", "periods", "days", "origin"),
    [
        ("month", ("2020-01", "2020-03"), 60, "2020-01-01"),
        ("when", ("2020-W52", "2021W01"), 14, "2020-12-21"),
        ("year_week", ("2020-01", "2020-03"), 14, "2019-12-30"),
    ],
)
def test_months_and_weeks_stand_for_their_first_days(read, header, periods, days, origin):
    data = read(f"{header},T\n{periods[0]},1\n{periods[1]},2\n", f": t = {header}, T = T")
    assert columns(data)[header] == [0, days]
    assert origin in data.sheet.notes[0]


def test_the_dates_of_several_files_line_up():
    sheets = {"a": {"t": ["2020-01-05"], "T": [1]}, "b": {"t": ["2020-01-01", "2020-01-09"], "F": [1, 2]}}
    first, second = parse(HEAD + 'data "a"; table F(t) from "b"', sheets=sheets).data
    assert (columns(first)["t"], columns(second)["t"]) == ([4], [0, 8])


@pytest.mark.parametrize(
    ("content", "mapping", "words"),
    [
        ("t,T\n03/04/2020,1\n05/04/2020,2\n", "", "row 2 .* day or the month first"),
        ("t,T\n13/04/2020,1\n04/13/2020,2\n", "", "row 3 .* not a date"),
        ("t,T\n2020-02-28,1\n2020-02-30,2\n", "", "row 3 .* not a date"),
        ("t,T\n20-03-14,1\n", "", "row 2 .* not a number"),
        ("t,T\n1,2020-02-28\n", "", "mapped to time"),
        ("t,T\n1,2\n2,about 3\n", "", "row 3 of 'd.csv' has 'about 3' under \"T\""),
        ("t,T\n1,inf\n", "", "row 2 .* not a number"),
        ("t,T\n1,1e999\n", "", "row 2 .* float64"),
        ("t,T\ns,K\n1,2\n", "", "row 2 .* not a number"),
        ("t;T\n1;1.250\n", "", "could be 1.250 or 1250"),
        ("t;T\n1;1,250\n2;980\n", "", "could be 1.250 or 1250"),
        ('t,T\n1,"1,250"\n', "", "could be 1.250 or 1250"),
        ("t;T\n1;1.5\n2;2,5\n", "", "row 3 .* decimal comma"),
        ("t,T\n1,20,5\n2,19,5\n", "", "row 2 .* more cells"),
        ("t,T,note\n1,20,a\n2,19,5,b\n", "", "row 3 .* more cells"),
        ('t,T\n1,"2\n3,4\n', "", "row 2 .* quote"),
        ("t T x\n1 2 3\n2 3\n", "", "row 3 .* one cell for each"),
        ("t,T,T\n1,2,3\n", "", "columns 2 and 3"),
        ("day,T\n1,2\n", "", 'coordinate \'t\'; its columns are "day", "T"'),
        ("t,temp\n1,2\n", "", "no column named like a field"),
        ("t,temp\n1,2\n", ": t = t, T = tmp", 'did you mean "temp"'),
        ("1,2\n3,4\n", "", "no header"),
        ("t,T\n", "", "no rows"),
        ("", "", "empty"),
        (CLEAN.encode("utf-16"), "", "not UTF-8"),
        ("t,Fälle\n1,2\n".encode("cp1252"), ": t = t, T = Fälle", "not UTF-8"),
        ("Time (h),T\n1,2\n", ": t = time, T = T", r'did you mean "Time \(h\)"'),
        ("day,temp\n1,2\n", ": t = day, T = temp +/- 0.1*T", "on the left of '=' only"),
        ("t,T\n1,2%\n2,3\n", "", "row 2 .* not a number"),
        ("t,T\n1,2\nTotal,2\n3,4\n", "", "row 3 .* not a number"),
        ("t,T\n2020-12,1\n2020-13,2\n", "", "row 3 .* not a date"),
        ("t\tT\n1\t412\n2\t1.029\n", "", "could be 1.029 or 1029"),
        ('t,T\n1,412\n2,"1,029"\n', "", "could be 1.029 or 1029"),
        ("t,N\n1,2\n", ": t = t, T = N", "both a param and a column"),
        (CLEAN, ": t = t, T = k*T", "move it to the left"),
        (CLEAN, ": t = t", "observes nothing"),
        (CLEAN, ": t = t +/- 1, T = T", "taken as exact"),
        (CLEAN, ": t = t, t = T, T = T", "twice"),
        (CLEAN, ": 2*t = t, T = T", "neither a coordinate"),
    ],
)
def test_what_cannot_be_read_for_certain_is_named(read, content, mapping, words):
    with pytest.raises(SpecError, match=words) as caught:
        read(content, mapping)
    assert caught.value.diagnostics[0].span.line == 2


def test_a_mapping_links_expressions_of_the_model_to_expressions_of_columns(read):
    data = read("year,in bed; #2,n\n1901,2,3\n", ": t = year - 1900,\n log(k*T) = “in bed; #2”/N ± 0.5*n")
    year, in_bed, n = map(markers.column, ["year", "in bed; #2", "n"])
    assert data.links == (
        Link(t, year - 1900),
        Link(sympy.log(markers.symbol("k") * T), in_bed / markers.symbol("N"), n / 2),
    )


def test_a_table_may_be_a_function_of_a_field_and_share_its_file():
    text = HEAD + 'table c(T) from "d": T = kelvin, c = heat; table F(s) from "d"'
    first, second = parse(text, sheets={"d": {"kelvin": [1], "heat": [2], "s": [3], "F": [4]}}).data
    assert first.table == markers.function("c")(T)
    assert [link.target for link in first.links] == [T, first.table]
    assert second.table == markers.function("F")(markers.symbol("s"))
    assert columns(first) == columns(second) == {"kelvin": [1], "heat": [2], "s": [3], "F": [4]}


def save_workbook(file, **pages):
    book = openpyxl.Workbook()
    for title, rows in pages.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(file)


def test_workbooks(read, tmp_path):
    days = [datetime.datetime(2020, 3, day) for day in (1, 2, 4)]
    table = [
        ["Run 3"],
        [],
        [None, "t", "T"],
        [None, days[0], 1.125],
        [],
        [None, days[1], "#N/A"],
        [None, days[2], "7"],
    ]
    save_workbook(tmp_path / "d.XLSX", notes=[["about", "this", "file"]], run=table)
    data = read(None, name="d.XLSX")
    np.testing.assert_equal(columns(data), {"t": [0, 1, 3], "T": [1.125, np.nan, 7]})
    assert data.sheet.rows.tolist() == [4, 6, 7]


@pytest.mark.parametrize(
    ("pages", "words"),
    [
        ({"a": [["t", "T"], [1, "#DIV/0!"]]}, "row 2 .*DIV"),
        ({"a": [["t", "T"], [1, 2]], "b": [["t", "T"], [3, 4]]}, "'a' and 'b'"),
        ({"a": [["t", "T"], [1, 412], [2, "1.029"]]}, "could be 1.029 or 1029"),
        ({}, "empty"),
    ],
)
def test_doubtful_workbooks(read, tmp_path, pages, words):
    save_workbook(tmp_path / "d.xlsx", **pages)
    with pytest.raises(SpecError, match=words):
        read(None, name="d.xlsx")


def test_a_damaged_workbook(read):
    with pytest.raises(SpecError, match="not a readable workbook"):
        read(CLEAN, name="d.xlsx")


def test_arrays_frames_and_saved_sheets_stand_in_for_a_file():
    text = HEAD + 'data "d"'
    frame = pandas.DataFrame({"T": [1, None]}, pandas.DatetimeIndex(["2020-01-01", "2020-01-03"], name="t"))
    problem = parse(text, sheets={"d": frame})
    np.testing.assert_equal(columns(problem.data[0]), {"t": [0, 2], "T": [1, np.nan]})
    again = parse(str(problem), sheets={"d": problem.data[0].sheet})
    assert again == problem
    assert again.data[0].sheet.notes == problem.data[0].sheet.notes != ()
    assert columns(parse(text, sheets={"d": VALUES}).data[0]) == VALUES


@pytest.mark.parametrize(
    ("given", "words"), [({"t": [1], "T": [1, 2]}, "equally long"), ({"t": [1], "T": [np.inf]}, "row 1")]
)
def test_bad_arrays(given, words):
    with pytest.raises(SpecError, match=words):
        parse(HEAD + 'data "d"', sheets={"d": given})


@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_ROWS", "rows"), ("MAX_CELLS", "cells"), ("MAX_DATA_BYTES", "larger")]
)
def test_limits_on_data(read, monkeypatch, limit, words):
    monkeypatch.setattr(sources if limit == "MAX_DATA_BYTES" else grids, limit, 2)
    with pytest.raises(SpecError, match=words):
        read(CLEAN.replace(",", ";"))


def test_arrays_for_a_file_that_the_spec_does_not_read_are_refused(tmp_path):
    (tmp_path / "d.csv").write_text(CLEAN)
    with pytest.raises(SpecError, match=r"given for 'd', but the spec reads 'd\.csv'"):
        parse(HEAD + 'data "d.csv"', folder=tmp_path, sheets={"d": VALUES})
