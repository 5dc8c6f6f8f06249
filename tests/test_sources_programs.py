"""Files from Excel, SAS and Stata."""

from datetime import date, datetime

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from reading import opened, read
from riskset.config.study import Followup
from riskset.errors import ConfigError, DataError
from riskset.sources import open_source

HEADER = ["id", "exit", "status"]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)
                    if "#DIV/0!" in row:
                        sheet.write_formula(number, 1 + row.index("#DIV/0!"), "=1/0", None, "#DIV/0!")
        return tmp_path / "book.xlsx"

    return workbook


def test_a_sheet_keeps_every_digit_and_date(workbook):
    rows = [
        [],
        ["Export"],
        [*HEADER, "x"],
        ["007", date(2020, 2, 1), "lost", 1 / 3],
        [],
        [7, date(2020, 3, 1), 1, 2e-12],
    ]
    types, found = read(workbook(data=rows), {"id": "id", "exit": "time", "status": "status", "x": "value"})
    assert types == ["VARCHAR", "DATE", "VARCHAR", "DOUBLE"]
    assert found == [
        ("007", date(2020, 2, 1), "lost", pytest.approx(1 / 3, rel=1e-15)),
        ("7", date(2020, 3, 1), "1", 2e-12),
    ]


@pytest.mark.parametrize("cell", ["soon", "#DIV/0!"])
def test_a_bad_cell_is_named_by_its_row(workbook, cell):
    path = workbook(data=[[], HEADER, [1, 2.5, "two\nlines"], [], [2, cell, "lost"]])
    with pytest.raises(DataError, match=f"row 5 of sheet 'data' of book.xlsx, column 'exit' has '{cell}'"):
        read(path)


def test_the_sheet_with_the_columns_is_chosen_or_asked_for(workbook):
    assert read(workbook(notes=[["About id"]], empty=[], data=[HEADER, [1, 2, "lost"]]))[1] == [(1, 2, "lost")]
    path = workbook(old=[HEADER, [1, 2, "lost"]], new=[HEADER, [3, 4, "done"]])
    assert read(path, sheet="New")[1] == [(3, 4, "done")]
    with pytest.raises(ConfigError, match="old, new"):
        read(path)
    with pytest.raises(ConfigError, match="no sheet 'newer'"):
        read(path, sheet="newer")


def test_stata_dates_labels_and_floats(tmp_path):
    frame = pd.DataFrame(
        {
            "id": [1.0, 2.0],
            "exit": pd.Series([0.3, 2], dtype="float32"),
            "day": pd.to_datetime(["2020-01-31", None]),
            "moment": pd.to_datetime(["1959-12-31 13:05:00", None]),
            "site": pd.Categorical(["north", "south"]),
            "visits": [3, 99],
        }
    )
    dates, labels = {"day": "td", "moment": "tc"}, {"visits": {99: "many"}}
    frame.to_stata(tmp_path / "a.dta", write_index=False, convert_dates=dates, value_labels=labels, version=118)
    roles = {"id": "id", "exit": "time", "day": "time", "moment": "time", "site": "value", "visits": "value"}
    assert read(tmp_path / "a.dta", roles)[1] == [
        (1, 0.3, date(2020, 1, 31), datetime(1959, 12, 31, 13, 5), "north", 3),
        (2, 2.0, None, None, "south", 99),
    ]


def test_stata_s_special_missing_values_are_missing(tmp_path):
    frame = pd.DataFrame({"x": [1.5, "a"]})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"x": ["a"]})
    assert read(tmp_path / "a.dta", {"x": "value"})[1] == [(1.5,), (None,)]


@pytest.mark.parametrize(("listed", "expected"), [("Lost", ["lost", "done"]), (1, [1, 2])])
def test_a_labelled_status_is_read_as_the_config_lists_it(tmp_path, listed, expected):
    frame = pd.DataFrame({"status": [1, 2]})
    frame.to_stata(tmp_path / "a.dta", value_labels={"status": {1: "lost", 2: "done"}})
    spec = Followup(source=tmp_path / "a.dta", id="id", exit="exit", status="status", censored=listed)
    with opened(spec.source) as other:
        open_source(other.db, spec, "followup").load("loaded", {"status": "status"})
        assert [row[0] for row in other.db.connection.sql("FROM loaded").fetchall()] == expected


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_files(tmp_path, version):
    frame = pd.DataFrame({"ID": [1.0, 2.0], "DAY": [21945.0, None], "MOMENT": [86460.0, 0.0], "SEX": ["F", ""]})
    formats = {"DAY": "YYMMDD10.", "MOMENT": "DATETIME20."}
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", file_format_version=version, variable_format=formats)
    assert read(tmp_path / "a.xpt", {"ID": "id", "DAY": "time", "MOMENT": "time", "SEX": "value"})[1] == [
        (1, date(2020, 1, 31), datetime(1960, 1, 2, 0, 1), "F"),
        (2, None, datetime(1960, 1, 1), None),
    ]


@pytest.mark.parametrize("name", ["a.dta", "a.xpt"])
@pytest.mark.parametrize("n_rows", [100, 101])
def test_a_file_is_read_in_pieces(tmp_path, monkeypatch, name, n_rows):
    monkeypatch.setattr("riskset.sources.statistical.BYTES_PER_PYTHON_CELL", 2_000_000)  # 50 rows a piece
    write = pyreadstat.write_dta if name == "a.dta" else pyreadstat.write_xport
    write(pd.DataFrame({"id": range(n_rows)}), tmp_path / name)
    assert read(tmp_path / name, {"id": "id"})[1] == [(n,) for n in range(n_rows)]


@pytest.mark.parametrize("name", ["a.xlsx", "a.dta", "a.sas7bdat", "a.xpt"])
def test_a_file_of_another_kind_is_a_data_error(tmp_path, name):
    (tmp_path / name).write_text("id,exit,status\n")
    with pytest.raises(DataError, match=f"{name} cannot be read"):
        read(tmp_path / name)


def test_decimal_is_about_text_and_leaves_numeric_cells_alone(workbook):
    path = workbook(data=[["x", "n"], [1.234, 1], ["1.234", 2], ["2,5", 3], [1500, 4]])
    assert read(path, {"x": "value"}, decimal=",")[1] == [(1.234,), (1234,), (2.5,), (1500,)]


@pytest.mark.parametrize("keys", [{}, {"date_format": "%d/%m/%Y"}])
def test_half_converted_dates_are_refused(workbook, keys):
    rows = [["day", "n"], [date(2020, 1, 2), 1], ["31/01/2020", 2]]
    with pytest.raises(DataError, match=r"row 3 of sheet 'data'.*swapped"):
        read(workbook(data=rows), {"day": "time"}, **keys)
    # A date cell with a day above 12 shows that Excel had the order right.
    days = read(workbook(data=[*rows, [date(2020, 1, 13), 3]]), {"day": "time"}, **keys)[1]
    assert days == [(date(2020, 1, 2),), (date(2020, 1, 31),), (date(2020, 1, 13),)]


@pytest.mark.parametrize("name", ["a.sav", "a.zsav"])
def test_spss_dates_labels_and_missing_values(tmp_path, name):
    frame = pd.DataFrame(
        {
            "day": [date(2020, 1, 31), None],
            "moment": [datetime(2020, 1, 31, 13, 5), None],
            "arm": [2.0, 1.0],
            "sex": ["M", "F"],
            "age": [61.5, 999],
        }
    )
    labels = {"arm": {1: "placebo", 2: "active"}, "sex": {"F": "female", "M": "male"}}
    options = {"variable_value_labels": labels, "missing_ranges": {"age": [999]}, "compress": name == "a.zsav"}
    pyreadstat.write_sav(frame, tmp_path / name, **options)
    assert read(tmp_path / name, dict.fromkeys(frame.columns, "value"))[1] == [
        (date(2020, 1, 31), datetime(2020, 1, 31, 13, 5), "active", "male", 61.5),
        (None, None, "placebo", "female", None),
    ]
    for where in ("sex = 'M' AND arm = 2", "sex = 'male' AND arm = 'active'"):
        assert read(tmp_path / name, {"age": "value"}, where=where)[1] == [(61.5,)]


def test_stata_s_leap_seconds_are_taken_out(tmp_path):
    leaps = {datetime(1972, 6, 30, 23, 59, 59): 0, datetime(1972, 7, 1): 1, datetime(2016, 12, 31, 23, 59, 59): 26}
    leaps[datetime(2017, 1, 1)] = 27
    counts = [1000 * ((time - datetime(1960, 1, 1)).total_seconds() + n) for time, n in leaps.items()]
    pyreadstat.write_dta(pd.DataFrame({"x": counts}), tmp_path / "a.dta", variable_format={"x": "%tC"})
    assert read(tmp_path / "a.dta", {"x": "time"})[1] == [(time,) for time in leaps]


def test_sas_date_formats(tmp_path):
    days = dict.fromkeys(["date9.", "YYQR6.", "E8601DA10.", "WEEKU5."], (21945.0, date(2020, 1, 31)))
    cells = days | {"DTMONYY7.": (86400.0, datetime(1960, 1, 2)), "BEST12.": (21945.0, 21945), "TIME8.": (60.0, 60)}
    formats = {f"X{number}": display for number, display in enumerate(cells)}
    frame = pd.DataFrame({name: [cells[display][0]] for name, display in formats.items()})
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format=formats)
    assert read(tmp_path / "a.xpt", dict.fromkeys(formats, "value"))[1] == [tuple(one for _, one in cells.values())]


def test_files_that_code_their_labels_differently_are_read_by_label(tmp_path):
    for name, labels in {"a": {1: "north", 2: "south"}, "b": {1: "south"}}.items():
        pd.DataFrame({"site": [1]}).to_stata(tmp_path / f"{name}.dta", value_labels={"site": labels})
    assert read(tmp_path, {"site": "value"})[1] == [("north",), ("south",)]


@pytest.mark.parametrize(("cells", "is_serial"), [([43831, 43900.5], True), ([30, 43900], False)])
def test_serial_dates_are_recognised(workbook, cells, is_serial):
    with opened(workbook(data=[["exit"], *([cell] for cell in cells)]), ["exit"]) as source:
        source.load("loaded", {"exit": "time"})
        assert ("serial dates" in source.serial_date_hint("loaded")) == is_serial
