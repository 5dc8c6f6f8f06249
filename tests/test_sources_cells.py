"""What the cells of a column are taken for."""

import math
from datetime import date, datetime

import pytest

from reading import read
from riskset.errors import DataError
from riskset.sources.conversion import SAMPLE_ROWS

JANUARY_31, FEBRUARY_1 = date(2020, 1, 31), date(2020, 2, 1)


@pytest.fixture
def column(tmp_path):
    def column(role, cells, delimiter=",", **keys):
        lines = [f"n{delimiter}x", *(f'{n}{delimiter}"{cell}"' for n, cell in enumerate(cells))]
        (tmp_path / "x.csv").write_text("\n".join(lines), encoding="utf-8")
        types, rows = read(tmp_path / "x.csv", {"x": role, "n": "id"}, **keys)
        return types[0], [row[0] for row in rows]

    return column


@pytest.mark.parametrize(
    ("role", "cells", "type_", "values"),
    [
        ("id", ["7", " 8 ", "9223372036854775807", ""], "BIGINT", [7, 8, 2**63 - 1, None]),
        ("id", ["7.0", "8.0"], "BIGINT", [7, 8]),
        ("id", ["007", "7"], "VARCHAR", ["007", "7"]),
        ("id", ["12E3", "12000"], "VARCHAR", ["12E3", "12000"]),
        ("id", ["99999", "1e+05", "1.2e+07"], "BIGINT", [99_999, 100_000, 12_000_000]),
        ("value", ["a", "NULL", " N/A", "#N/A", "Na"], "VARCHAR", ["a", None, None, None, "Na"]),
        ("id", ["+7", "7"], "VARCHAR", ["+7", "7"]),
        ("id", ["9223372036854775808", "1"], "VARCHAR", ["9223372036854775808", "1"]),
        ("time", ["07", "10"], "BIGINT", [7, 10]),
        ("time", ["1", "0.3", "1e2", "NA"], "DOUBLE", [1, 0.3, 100, None]),
        ("status", ["1", " Lost ", "."], "VARCHAR", ["1", "Lost", None]),
        ("value", ["1", "2.0", " NA ", ".", ""], "BIGINT", [1, 2, None, None, None]),
        ("value", ["-.5", "+2", "-Inf"], "DOUBLE", [-0.5, 2, -math.inf]),
        ("value", ["9007199254740993", "1"], "BIGINT", [2**53 + 1, 1]),
        ("value", ["1,234.5", "1,000", "2"], "DOUBLE", [1234.5, 1000, 2]),
        ("value", ["1.234,5", "1.000", "1\u00a0234,5"], "DOUBLE", [1234.5, 1000, 1234.5]),
        ("value", ["1.234", "2"], "DOUBLE", [1.234, 2]),
        ("value", ["02134", "10001"], "VARCHAR", ["02134", "10001"]),
        ("value", ["1_2", "3_4"], "VARCHAR", ["1_2", "3_4"]),
        ("value", ["F", "F"], "VARCHAR", ["F", "F"]),
        ("value", ["0", "1-9", "10+"], "VARCHAR", ["0", "1-9", "10+"]),
        ("value", ["TRUE", "false", "NA"], "BOOLEAN", [True, False, None]),
        ("value", ["20200131", "20200201"], "BIGINT", [20200131, 20200201]),
        ("value", ["", "NA"], "DOUBLE", [None, None]),
        ("value", ["2020-01-31", "", "01feb2020"], "DATE", [JANUARY_31, None, FEBRUARY_1]),
    ],
)
def test_types_and_values(column, role, cells, type_, values):
    assert column(role, cells) == (type_, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-01-31", "2020-2-1"],
        ["2020/01/31", "2020/02/01"],
        ["31/01/2020", "01/02/2020"],
        ["1/31/2020", "2/1/2020"],
        ["31.01.2020", "1.2.2020"],
        ["31JAN2020", "01feb2020"],
        ["31-Jan-2020", "1 February 2020"],
        ["Jan 31, 2020", "February 1, 2020"],
        ["20200131", "20200201"],
    ],
)
def test_spellings_of_dates(column, cells):
    assert column("time", cells) == ("DATE", [JANUARY_31, FEBRUARY_1])


@pytest.mark.parametrize(
    "cell",
    [
        "2020-01-31 13:05",
        "2020-01-31T13:05:00.000Z",
        "2020-01-31 13:05:00 UTC",
        "2020-01-31T13:05:00+02:00",
        "2020-01-31 13:05:00 -0500",
        "2020-01-31T13:05+02",
        "31JAN2020:13:05:00",
        "1/31/2020 1:05 PM",
        "31.01.2020 13:05:00",
    ],
)
def test_spellings_of_timestamps(column, cell):
    assert column("time", [cell, "2020-02-01"]) == ("TIMESTAMP", [datetime(2020, 1, 31, 13, 5), datetime(2020, 2, 1)])


@pytest.mark.parametrize(
    ("role", "cells", "keys", "values"),
    [
        ("time", ["01/02/2020", "2020-01-31"], {"date_format": "%d/%m/%Y"}, [FEBRUARY_1, JANUARY_31]),
        ("time", ["02/01/2020 06:00"], {"date_format": "%m/%d/%Y"}, [datetime(2020, 2, 1, 6)]),
        ("time", ["20-01-31"], {"date_format": "%y-%m-%d"}, [JANUARY_31]),
        ("time", ["2020-01-02"], {"date_format": "%Y-%d-%m"}, [FEBRUARY_1]),
        ("value", ["01022020", "31012020"], {"date_format": "%d%m%Y"}, [FEBRUARY_1, JANUARY_31]),
        ("time", ["02/02/2020"], {}, [date(2020, 2, 2)]),
        ("time", ["1900-01-01", "2020-01-31"], {"missing_values": ["1900-01-01"]}, [None, JANUARY_31]),
        ("value", ["1", "-99.0", "?", ""], {"missing_values": [-99, "?"]}, [1, None, None, None]),
        ("time", ["2021-06-30T22:00:00Z"], {"time_zone": "Europe/Berlin"}, [datetime(2021, 7, 1)]),
        ("time", ["2021-06-30 23:00+01:00"], {"time_zone": "Europe/Berlin"}, [datetime(2021, 7, 1)]),
        ("time", ["01/07/2021 00:00+0200"], {"date_format": "%d/%m/%Y %H:%M%z"}, [datetime(2021, 7, 1)]),
        ("value", ["NA", "EU"], {"missing_values": []}, ["NA", "EU"]),
        ("id", ["999", "?"], {"missing_values": [999, "?"]}, [999, None]),
        ("value", ["1", "2", "3+"], {"text_columns": "X"}, ["1", "2", "3+"]),
        ("value", ["1,234", "2"], {"decimal": "."}, [1234, 2]),
        ("value", ["1,234", "2"], {"delimiter": ";"}, [1.234, 2]),
        ("value", ["1.234", "2"], {"delimiter": ";", "decimal": ","}, [1234, 2]),
    ],
)
def test_keys_beside_the_source(column, role, cells, keys, values):
    assert column(role, cells, **keys)[1] == values


@pytest.mark.parametrize(
    ("role", "cells", "keys", "message"),
    [
        ("value", ["1.5", "high", "2"], {}, "line 3 of x.csv, column 'x' has 'high'.*missing_values.*text_columns"),
        ("value", ["1", "2", "3+"], {}, r"'3\+'.*text_columns: \[x\]"),
        ("value", ["1.5", "<5", "<5", "<5", "2.5"], {}, "line 3 .*'<5'"),
        ("value", ["1.5", "05.5"], {}, "line 3 .*starts with a zero"),
        ("value", ["true", "false", "maybe"], {}, "line 4 .*not true or false"),
        ("value", ["1.5", "2,5"], {}, "line 3 .*decimal mark"),
        ("value", ["1,234", "2"], {}, "line 2 .*decimals or thousands"),
        ("value", ["2", "1.234"], {"delimiter": ";"}, "line 3 .*decimals or thousands"),
        ("id", ["123456789012", "1.23457E+11"], {}, "line 3 .*rounded"),
        ("time", ["1", "soon"], {}, "line 3 .*not a number"),
        ("time", ["2020-01-31", "2020-02-30"], {}, "line 3 .*not a valid date"),
        ("time", ["2020-01-31", "2020-02-01", "43861"], {}, "line 4 .*not a date.*serial date"),
        ("time", ["02/02/2020", "01/02/2020"], {}, "line 3 .*date_format.*%d/%m/%Y"),
        ("time", ["31/01/2020", "30/01/2020", "01/31/2020"], {}, "line 4 .*other way round"),
        ("time", ["31-Jan-20"], {}, "century.*%d-%b-%y"),
        ("time", ["01/31/2020"], {"date_format": "%d/%m/%Y"}, "does not fit date_format"),
        ("time", ["31/01/20"], {"date_format": "%d/%m/%Y"}, "century"),
    ],
)
def test_unclear_cells_are_named(column, role, cells, keys, message):
    with pytest.raises(DataError, match=message):
        column(role, cells, **keys)


@pytest.mark.parametrize(
    ("role", "usual", "late", "first", "last"),
    [
        ("id", "7", "007", "7", "007"),
        ("value", "1", "1.5", 1, 1.5),
        ("value", "1", "9007199254740993", 1, 2**53 + 1),
        ("value", "10001", " 02134", "10001", "02134"),
        ("value", "", "word", None, "word"),
        ("value", "NA", "2.5", None, 2.5),
        ("value", "1.234", "1.234,5", 1234, 1234.5),
        ("value", "word", "1", "word", None),
        ("time", "01/02/2020", "31/01/2020", FEBRUARY_1, JANUARY_31),
        ("time", "02/02/2020", "01/31/2020", date(2020, 2, 2), JANUARY_31),
        ("time", "2020-02-01", "2020-02-01 06:00", datetime(2020, 2, 1), datetime(2020, 2, 1, 6)),
        ("value", "1", "oops", None, None),
        ("value", "1", "1_0", None, None),
        ("time", "02/02/2020", "01/02/2020", None, None),
    ],
)
def test_a_late_cell_counts_like_an_early_one(column, role, usual, late, first, last):
    cells = [usual] * (SAMPLE_ROWS + 10) + [late]
    if last is None:
        with pytest.raises(DataError, match=r"in line \d+ of x\.csv, column 'x'"):
            column(role, cells)
    else:
        values = column(role, cells)[1]
        assert (values[0], values[-1], len(values)) == (first, last, len(cells))
