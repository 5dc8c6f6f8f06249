"""The layout of text files: the same table, however it was saved, or an error that names the line."""

import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskset
from reading import COHORT, fingerprint, opened, read
from riskset.errors import ConfigError, DataError
from riskset.sources import open_source

PLAIN = "id,exit,status\n1,0.5,lost\n2,12,décédé\n"
TABLE = (["BIGINT", "DOUBLE", "VARCHAR"], [(1, 0.5, "lost"), (2, 12.0, "décédé")])


@pytest.fixture
def save(tmp_path):
    def save(content, name="cohort.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("cohort.csv", content)
    return buffer.getvalue()


SAVED = {
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("lost\n", "lost\r\n"),
    "doubled carriage returns": PLAIN.replace("\n", "\r\r\n"),
    "no last line end": PLAIN.strip(),
    "european": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "spaces after commas": PLAIN.replace(",", ", "),
    "trailing commas": PLAIN.replace("\n", ",\n"),
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "title": "Export, of 2 people, by id, today\n\n,,\n" + PLAIN,
    "title with the names": "Each id with exit and status\n" + PLAIN,
    "name of two lines": 'x,"unused\nname",id,exit,status\n,,1,0.5,lost\n,,2,12,décédé\n',
    "title of two lines": '"Export\nof today",,\r\n' + PLAIN.replace("\n", "\r\n"),
    "empty rows": PLAIN.replace("lost\n", "lost\n\n,,\n , ,\n") + ",,\n\n",
    "short empty rows": PLAIN.replace("lost\n", "lost\n   \n,\n"),
    "write.csv": '"","id","exit","status"\n"a",1,0.5,"lost"\n"b",2,12,"décédé"\n',
    "write.table": '"id" "exit" "status"\n"a" 1 0.5 "lost"\n"b" 2 12 "décédé"\n',
    "write.table with tabs": '"id"\t"exit"\t"status"\n"a"\t1\t0.5\t"lost"\n"b"\t2\t12\t"décédé"\n',
    "unused column twice": "x,id,exit,status,x\n#,1,0.5,lost,\n,2,12,décédé,\n",
    "separate accents": PLAIN.replace("é", "e\u0301"),
    "cp1252": PLAIN.encode("cp1252"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + PLAIN).encode("utf-16-be"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_change_nothing(save, way):
    assert read(save(SAVED[way])) == TABLE


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zip", zipped),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_compressed_files_are_read_whole_or_refused(save, suffix, compress):
    packed = compress(PLAIN.encode())
    assert read(save(packed, f"cohort.csv.{suffix}")) == TABLE
    with pytest.raises(DataError, match="cannot be read"):
        read(save(packed[:-9], f"cohort.csv.{suffix}"))


def test_another_encoding_can_be_named(save):
    path = save("id,exit,status\n1,2,выбыл\n".encode("cp1251"))
    assert read(path, encoding="cp1251")[1] == [(1, 2, "выбыл")]
    with pytest.raises(DataError, match="not utf-8 text"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "3,1,5,lost\n", "line 4 of cohort.csv has too many cells"),
        ("id,exit,status\n1,1,5,lost\n2,2,5,lost\n", "line 2 of cohort.csv has too many cells"),
        (PLAIN + "\n3,1\n", "line 5 of cohort.csv has too few cells"),
        (PLAIN + "(2 rows)\n", "line 4 of cohort.csv has too few cells"),
        (PLAIN + '3,1,"lost\n4,1,lost\n', "line 4 of cohort.csv has a quote"),
        (PLAIN + PLAIN, "line 4 of cohort.csv, column 'exit' has 'exit'"),
        ("id,exit,status,Exit\n1,2,lost,3\n", "2 columns named 'exit'"),
        pytest.param(PLAIN + "x" * 3_000_000, "line 4 of cohort.csv is over 2 MB", id="endless line"),
        pytest.param(PLAIN + "\n" * 3_000_000 + "3,1,lost\n", "over 2 MB", id="endless gap"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (bytes(range(256)), "is not text"),
    ],
)
def test_a_broken_file_is_refused_with_the_place(save, content, message):
    with pytest.raises(DataError, match=message):
        read(save(content))


def test_a_header_alone_gives_no_rows(save):
    assert read(save("id,exit,status\n"))[1] == []


def test_a_row_is_kept_when_only_unneeded_cells_are_filled(save):
    for line_end in ("\n", "\r\n"):
        assert read(save(f"id,exit,status,note\n1,2,lost,{line_end},,,total\n"))[1] == [(1, 2, "lost"), (None,) * 3]


def test_places_count_the_lines_that_an_editor_shows(save):
    save('Title\n\nid,exit,status\n1,1,"two\nlines"\n\n,,\n2,1,lost\n', "a.csv")
    with opened(save("id,exit,status\n3,1,lost\n", "b.csv").parent, COHORT) as source:
        source.load("loaded", COHORT)
        assert [source.place(row) for row in (1, 2, 3)] == ["line 4 of a.csv", "line 8 of a.csv", "line 2 of b.csv"]


def test_the_header_is_found_without_any_hint(save):
    with opened(save("Export,,,\nMade by:,me,,\n,,,\n ID ,exit,status,x\n1,2,lost,\n2,3,lost,1\n")) as source:
        assert source.columns == ["ID", "exit", "status", "x"]


def test_files_are_matched_by_column_name(save, tmp_path):
    save("id,exit,status\n1,0.5,lost\n", "parts/1.csv")
    save("STATUS;extra;id;exit\ndécédé;x;2;12\n", "parts/2.csv")
    save("not data", "parts/_notes.csv")
    assert read(tmp_path / "parts") == TABLE
    assert read("parts/[12].csv", folder=tmp_path) == TABLE
    assert read(["parts/1.csv", "parts/2.csv"], folder=tmp_path) == TABLE
    with pytest.raises(DataError, match=r"1\.csv has no column 'extra'"):
        read(tmp_path / "parts", {"extra": "value"})


def test_brackets_and_quotes_in_a_path_are_no_pattern(save, tmp_path):
    save("id,exit,status\n9,9,wrong\n", "it's 1/a1.csv")
    path = save(PLAIN, "it's [1]/a[1].csv")
    assert read(path) == TABLE
    assert read("*.csv", folder=path.parent) == TABLE


def test_a_missing_file_is_a_data_error_with_a_suggestion(save, tmp_path):
    save(PLAIN)
    with pytest.raises(DataError, match=r"Did you mean 'cohort\.csv'"):
        read(tmp_path / "cohrot.csv")


def test_a_file_is_read_again_only_with_other_settings(save):
    with opened(save(PLAIN), COHORT) as source:
        db, other = source.db, source.spec.model_copy(update={"missing_values": ["12"]})
        for name, spec in {"a": source.spec, "b": source.spec, "c": other}.items():
            open_source(db, spec, name, COHORT).load(name, {"exit": "time"})
        tables = db.connection.sql("SELECT table_name FROM duckdb_tables() WHERE NOT temporary ORDER BY 1")
        assert tables.fetchall() == [("a",), ("c",)]
        assert db.connection.sql("FROM b").fetchall() == [(0.5,), (12,)]
        assert db.connection.sql("FROM c").fetchall() == [(0.5,), (None,)]


def test_an_empty_column_beside_dates_in_an_exit_holds_dates(save):
    path = save("id,start,seen,death,status\n1,2020-01-01,2020-01-20,,lost\n2,2020-01-01,2020-02-20,,done\n")
    followup = {"source": path, "id": "id", "origin": "start", "exit": "least(seen, death)", "status": "status"}
    config = {"followup": {**followup, "censored": "lost", "other": "done"}, "intervals": {"width": "1 month"}}
    assert [row["at_risk"] for row in riskset.run(config).rows("intervals")] == [2, 1]


def test_the_fingerprint_follows_the_content(save):
    first = fingerprint(save(PLAIN))
    assert fingerprint(save(PLAIN)) == first != fingerprint(save(PLAIN.replace("12", "13")))


def test_reading_imports_no_heavy_library(save):
    script = (
        "import sys; sys.path[:0] = sys.argv[2:]; from reading import read; read(sys.argv[1]);"
        "print({'pandas', 'pyarrow', 'clevercsv'} & set(sys.modules))"
    )
    path = save("id,exit,status\n1,2,lost\n")
    assert subprocess.check_output([sys.executable, "-c", script, path, *sys.path], text=True).strip() == "set()"


@settings(max_examples=40)
@given(
    notes=st.lists(st.text('ab ,;\t"\n#|', max_size=6), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path, notes, delimiter, line_end, quoting):
    with (tmp_path / "notes.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
        writer.writerows([("note", "id"), *((note, number) for number, note in enumerate(notes))])
    rows = read(tmp_path / "notes.csv", {"note": "value", "id": "id"})[1]
    assert rows == [(note.strip() or None, number) for number, note in enumerate(notes)]


@pytest.mark.parametrize(
    "content",
    [
        "id;exit;status;weight, kg\n1;0,5;lost;70,5\n2;12;décédé;80,5\n",
        "id|exit|status|full name\n1|0.5|lost|A B\n2|12|décédé|C D\n",
        "id,exit,status,a,b\n1,0.5,lost,E11|I10|J45,C|D|E\n2,12,décédé,I10|J45|E11,D|E|F\n",
        "The id, exit and status of all\n" + "A long title\n" * 30 + PLAIN.replace(",", "\t"),
        PLAIN.replace("lost\n", "lost\n" + (" " * 1000 + ",,\n") * 5000).replace("décédé\n", "décédé\r\n"),
    ],
    ids=["comma in a name", "space in a name", "lists in cells", "names in the title", "a late line end"],
)
def test_the_separator_is_that_of_the_table(save, content):
    assert read(save(content)) == TABLE


def test_a_separator_can_be_named(save):
    assert read(save(PLAIN.replace(",", "^")), delimiter="^") == TABLE


@pytest.mark.parametrize("content", ["1,12,1\n2,5,0\n", "a-1,2020-01-31,lost\na-2,2020-02-01,done\n", "1;0,5;lost\n"])
def test_a_file_without_a_header_is_told_so(save, content):
    with pytest.raises(ConfigError, match="has no header"):
        read(save(content))


def test_a_late_byte_of_another_encoding_is_named(save):
    with pytest.raises(DataError, match=r"line 50002 of cohort\.csv is not utf-8"):
        read(save(b"id,exit,status,note\n" + (b"1,2,lost," + b"x" * 80 + b"\n") * 50_000 + b"2,3,d\xe9c,\n"))


def test_folders_give_columns_that_the_files_lack(save, tmp_path):
    save("id,status\n1,done\n", "study=1/status=lost/site=a%20b/x.csv")
    save("id,status\n2,done\n", "study=1/status=died/site=__HIVE_DEFAULT_PARTITION__/x.csv")
    roles = {"id": "id", "status": "status", "site": "value"}
    assert read(tmp_path / "study=1", roles)[1] == [(2, "done", None), (1, "done", "a b")]
    with opened(tmp_path / "study=1") as source:
        assert source.columns == ["id", "status", "site"]


def test_an_accent_far_down_a_file_that_starts_in_ascii_is_read_as_utf_8(tmp_path, monkeypatch):
    monkeypatch.setattr("riskset.sources.decoding.BLOCK_BYTES", 400)
    rows = [f"{k},1,{'lost' if k % 2 else 'done'},{'Zürich' if k > 90 else 'Bern'}" for k in range(99)]
    (tmp_path / "cohort.csv").write_text("\n".join(["id,exit,status,town", *rows]), encoding="utf-8")
    followup = {"source": tmp_path / "cohort.csv", "id": "id", "exit": "exit", "status": "status"}
    config = {"followup": followup | {"censored": ["lost"], "other": ["done"]}, "intervals": {"width": 1}}
    assert set(riskset.run(config | {"model": {"formula": "town"}}).risk_set.town) == {"Bern", "Zürich"}
